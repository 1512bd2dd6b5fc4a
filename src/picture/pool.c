#include "picture/pool.h"

#include <libavutil/imgutils.h>

#include "base/numbers.h"

/* Of rows, for SIMD code, which may also read this far past a plane. */
enum { ALIGNMENT = 64 };

int frame_pool_init(FramePool *pool, enum AVPixelFormat format, int width, int height,
                    VinferError *error)
{
    *pool = (FramePool){.format = format, .width = width, .height = height};
    ptrdiff_t strides[4];
    const int status = av_image_fill_linesizes(pool->strides, format, width);
    for (int i = 0; i < 4; i++)
        strides[i] = pool->strides[i] = round_up(pool->strides[i], ALIGNMENT);
    if (status < 0 || av_image_fill_plane_sizes(pool->sizes, format, height, strides) < 0)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED, "a frame of %dx%d is too large", width,
                           height);

    pool->bytes = 2 * ALIGNMENT;
    for (int i = 0; i < 4; i++)
        pool->bytes += pool->sizes[i];
    /* Zeroed, as nothing writes the filler in formats such as rgb0. */
    pool->buffers = av_buffer_pool_init(pool->bytes, av_buffer_allocz);
    return pool->buffers ? VINFER_OK : OUT_OF_MEMORY(error);
}

void frame_pool_free(FramePool *pool)
{
    av_buffer_pool_uninit(&pool->buffers);
}

int frame_pool_get(const FramePool *pool, AVFrame **frame, VinferError *error)
{
    AVFrame *made = av_frame_alloc();
    if (made && !(made->buf[0] = av_buffer_pool_get(pool->buffers)))
        av_frame_free(&made);
    *frame = made;
    if (!made)
        return OUT_OF_MEMORY(error);
    made->format = pool->format;
    made->width = pool->width;
    made->height = pool->height;
    uint8_t *data = made->buf[0]->data;
    data += -(uintptr_t)data % ALIGNMENT;
    for (int i = 0; i < 4 && pool->sizes[i]; i++) {
        made->data[i] = data;
        made->linesize[i] = pool->strides[i];
        data += pool->sizes[i];
    }
    return VINFER_OK;
}
