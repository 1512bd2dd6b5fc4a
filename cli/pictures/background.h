/* Fills the transparent part of a frame: with a colour, or with a blur of what was there. */
#pragma once

#include <libavutil/frame.h>

typedef struct Background {
    int is_blur;
    uint32_t rgb; /* 0xRRGGBB, unless it is a blur */
} Background;

/* Works in the frame's own format, and leaves opaque pixels exactly as they are. The alpha, which
 * must be straight, is not changed, and is meant to be dropped afterwards. */
int background_put_behind(const Background *background, AVFrame *frame);
