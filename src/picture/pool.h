/* Frames of one size and format, whose memory is used again. Getting one is safe from any thread.
 */
#pragma once

#include <libavutil/frame.h>

#include "base/error.h"

typedef struct FramePool {
    AVBufferPool *buffers; /* NULL in a pool that is only zeroed */
    enum AVPixelFormat format;
    int width, height;
    int strides[4];
    size_t sizes[4];
    size_t bytes; /* of one frame */
} FramePool;

int frame_pool_init(FramePool *pool, enum AVPixelFormat format, int width, int height,
                    VinferError *error);

/* Frames may outlive their pool. */
void frame_pool_free(FramePool *pool);

/* The caller owns *frame, which is NULL after a failure. */
int frame_pool_get(const FramePool *pool, AVFrame **frame, VinferError *error);
