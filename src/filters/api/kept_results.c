#include "filters/api/kept_results.h"

#include <string.h>

#include <libavutil/imgutils.h>

static int64_t bytes_of(const AVFrame *frame)
{
    return llabs(av_image_get_buffer_size(frame->format, frame->width, frame->height, 1));
}

static AVFrame *take_at(KeptResults *kept, int at)
{
    AVFrame *frame = kept->items[at].frame;
    kept->bytes -= bytes_of(frame);
    memmove(kept->items + at, kept->items + at + 1, (--kept->count - at) * sizeof *kept->items);
    return frame;
}

static void drop_oldest(KeptResults *kept)
{
    AVFrame *frame = take_at(kept, 0);
    av_frame_free(&frame);
}

AVFrame *kept_results_take(KeptResults *kept, int64_t number)
{
    for (int at = 0; at < kept->count; at++)
        if (kept->items[at].number == number)
            return take_at(kept, at);
    return NULL;
}

void kept_results_add(KeptResults *kept, int64_t number, AVFrame *frame)
{
    AVFrame *twin = kept_results_take(kept, number);
    av_frame_free(&twin);
    while (kept->count &&
           (kept->count == MAX_KEPT_RESULTS || kept->bytes + bytes_of(frame) > kept->room))
        drop_oldest(kept);
    kept->items[kept->count++] = (KeptResult){number, frame};
    kept->bytes += bytes_of(frame);
}

void kept_results_free(KeptResults *kept)
{
    while (kept->count)
        drop_oldest(kept);
}
