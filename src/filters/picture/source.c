#include "filters/picture/source.h"

#include <stdlib.h>

#include "filters/picture/packing.h"

static void free_source(void *opaque, uint8_t *data)
{
    (void)opaque;
    SourceFrame *source = (SourceFrame *)data;
    resident_release(&source->on_device);
    av_frame_free(&source->frame);
    av_frame_free(&source->reduced);
    av_buffer_unref(&source->tensor);
    av_buffer_unref(&source->plan_buffer);
    pthread_mutex_destroy(&source->lock);
    free(source);
}

static int fill_source(SourceFrame *source, AVBufferRef *plan, const AVFrame *frame,
                       VinferError *error)
{
    if (!(source->plan_buffer = av_buffer_ref(plan)))
        return OUT_OF_MEMORY(error);
    source->plan = (const FramePlan *)plan->data;
    if (source->plan->unpacked.buffers) {
        TRY(frame_pool_get(&source->plan->unpacked, &source->frame, error));
        TRY(format_convert(source->frame, frame, error));
        source->frame->colorspace = frame->colorspace;
        source->frame->color_range = frame->color_range;
        source->frame->chroma_location = frame->chroma_location;
    } else if (!(source->frame = av_frame_clone(frame))) {
        return OUT_OF_MEMORY(error);
    }
    source->picture = picture_of(source->frame);
    return VINFER_OK;
}

int source_create(AVBufferRef **buffer, AVBufferRef *plan, const AVFrame *frame, VinferError *error)
{
    SourceFrame *source = calloc(1, sizeof *source);
    *buffer =
        source ? av_buffer_create((uint8_t *)source, sizeof *source, free_source, NULL, 0) : NULL;
    if (!*buffer) {
        free(source);
        return OUT_OF_MEMORY(error);
    }
    pthread_mutex_init(&source->lock, NULL);
    const int status = fill_source(source, plan, frame, error);
    if (status < 0)
        av_buffer_unref(buffer);
    return status;
}

int source_convert(SourceFrame *source, VinferError *error)
{
    const Packing *packing = source->plan->packing;
    pthread_mutex_lock(&source->lock);
    const int status =
        source->is_converted || !packing->convert ? VINFER_OK : packing->convert(source, error);
    source->is_converted = status >= 0;
    pthread_mutex_unlock(&source->lock);
    return status;
}

float *source_take_tensor(SourceFrame *source)
{
    if (!source->tensor)
        source->tensor = av_buffer_pool_get(source->plan->tensors);
    return source->tensor ? (float *)source->tensor->data : NULL;
}
