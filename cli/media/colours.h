/* What a pixel format holds, and the colour matrix of video that names none. */
#pragma once

#include <libavcodec/codec_id.h>
#include <libavutil/pixfmt.h>

int is_rgb(enum AVPixelFormat format); /* palettes too */
int is_yuv(enum AVPixelFormat format); /* with chroma */
int has_alpha(enum AVPixelFormat format);

/* Whether the format is full range whatever a frame's tag says. */
int implies_full_range(enum AVPixelFormat format);

/* What players assume at this size. */
enum AVColorSpace usual_matrix(int width, int height);

/* Whether two tags name the same coefficients. */
int same_matrix(enum AVColorSpace a, enum AVColorSpace b);

/* Whether the codec's own headers name the matrix. */
int codec_tags_colours(enum AVCodecID codec);
