/* Transparency. Colours are not premultiplied, except in floats, where that is the custom. Each
 * call leaves a frame alone if it has no alpha, or a packing of fewer than 8 bits a channel. */
#pragma once

#include <libavutil/frame.h>

/* Replaces the colour of pixels that cannot be seen with that of the visible ones nearby, so that
 * nothing which mixes neighbours can bring it to light. A palette with transparency becomes RGBA.
 */
int fill_hidden_colour(AVFrame *frame);

/* Shows the picture on white, ahead of a conversion that drops alpha. Sets `was_transparent` if
 * that changed anything. */
int blend_onto_white(AVFrame *frame, int *was_transparent);

/* For a writable frame, fresh from a file that stores its colours multiplied by alpha. */
int unpremultiply(AVFrame *frame);
