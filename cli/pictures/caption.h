/* Makes a frame's notes ready for a picture file. */
#pragma once

#include "pictures/picture.h"

/* `frame` must outlive the caption. Free it even after a failure. */
int caption_make(Caption *caption, const AVFrame *frame, const PictureFormat *format);
void caption_free(Caption *caption);

/* The resolution along each side, where a format gives a pixel's shape by their ratio. */
void caption_densities(const Caption *caption, double *larger_if_wide, double *smaller_if_wide);

/* The notes whose loss would change nothing: a resolution that is only a default, and a gamma or
 * chromaticities that viewers assume anyway or that a colour profile overrules. */
int find_trivial_notes(const AVFrame *frame, unsigned *trivial);
