/* Pixel formats. The picture code works on plain ones, whose samples are each a byte, a 16-bit word
 * or a float of the machine's own byte order; others are converted. */
#pragma once

#include <libavutil/frame.h>
#include <libavutil/pixdesc.h>
#include <stdbool.h>

#include "base/error.h"

typedef struct FormatChoice {
    enum AVPixelFormat working; /* plain, and holds all that the frame does */
    enum AVPixelFormat output;  /* the frame's own, unless that could not hold a result */
} FormatChoice;

/* Whether each sample is a whole byte, word or float, in this machine's order. */
bool format_is_plain(const AVPixFmtDescriptor *format);

int format_choose(FormatChoice *choice, enum AVPixelFormat id, VinferError *error);

/* The plain RGB format with the depth and alpha of a plain gray one. */
enum AVPixelFormat format_with_colour(enum AVPixelFormat gray);

/* The nearest plain format that holds all that a plain one does, and alpha; or none. */
enum AVPixelFormat format_with_alpha(enum AVPixelFormat plain);

/* From a frame's format to its working format, or from that to the output format. `to` has its
 * buffers. */
int format_convert(AVFrame *to, const AVFrame *from, VinferError *error);
