/* The colour channels of a frame that has alpha, as rows of floats, whatever its pixel format. */
#pragma once

#include <libavutil/frame.h>
#include <libavutil/pixdesc.h>

/* One component of a frame, read and written as rows of floats in the format's own units. */
typedef struct Channel {
    uint8_t *data;
    ptrdiff_t stride;
    int width, height, shift_x, shift_y;
    int step, depth, shift, is_big_endian;
    float full;
} Channel;

/* A colour channel with its alpha, and room for rows of them. */
typedef struct ChannelRows {
    Channel colour, alpha;
    float *values, *opacities, *spare;
    const void *opaque; /* as given to for_each_colour */
} ChannelRows;

int has_float_samples(const AVFrame *frame);
int is_yuv_with_alpha(const AVPixFmtDescriptor *layout);

/* Opacities run from 0 to 1. That of a chroma sample is the mean of the pixels under it. */
void channel_load_rows(ChannelRows *rows, int y);
void channel_store(const Channel *channel, int x, int y, float value);

typedef int (*ChannelWork)(const AVFrame *frame, int index, ChannelRows *rows);

/* Does the work on each colour, if any pixel is less opaque than `limit`, and says whether it did.
 */
int for_each_colour(AVFrame *frame, float limit, ChannelWork work, const void *opaque,
                    int *was_needed);
