#include "graph/frame_list.h"

#include "base/message.h"

int frame_list_add(FrameList *list, AVFrame *frame)
{
    if (!list->frames &&
        !(list->frames = av_fifo_alloc2(8, sizeof(AVFrame *), AV_FIFO_FLAG_AUTO_GROW)))
        return OUT_OF_MEMORY();
    av_fifo_auto_grow_limit(list->frames, INT_MAX);
    AVFrame *kept = av_frame_alloc();
    if (!kept || av_fifo_write(list->frames, (void *)&kept, 1) < 0) {
        av_frame_free(&kept);
        return OUT_OF_MEMORY();
    }
    av_frame_move_ref(kept, frame);
    return STATUS_OK;
}

const AVFrame *frame_list_peek(const FrameList *list)
{
    AVFrame *first;
    return list->frames && av_fifo_peek(list->frames, (void *)&first, 1, 0) >= 0 ? first : NULL;
}

int frame_list_take(FrameList *list, AVFrame *frame)
{
    AVFrame *first;
    if (!list->frames || av_fifo_read(list->frames, (void *)&first, 1) < 0)
        return 0;
    av_frame_move_ref(frame, first);
    av_frame_free(&first);
    return 1;
}

int frame_list_count(const FrameList *list)
{
    return list->frames ? (int)av_fifo_can_read(list->frames) : 0;
}

void frame_list_clear(FrameList *list)
{
    for (AVFrame *frame; list->frames && av_fifo_read(list->frames, (void *)&frame, 1) >= 0;)
        av_frame_free(&frame);
    av_fifo_freep2(&list->frames);
}
