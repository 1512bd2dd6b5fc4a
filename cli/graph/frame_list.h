/* Frames that wait, oldest first. One thread at a time. */
#pragma once

#include <libavutil/fifo.h>
#include <libavutil/frame.h>

/* Zeroed, it is empty. */
typedef struct FrameList {
    AVFifo *frames; /* of AVFrame * */
} FrameList;

/* Leaves the frame empty. */
int frame_list_add(FrameList *list, AVFrame *frame);

/* The oldest, or NULL. */
const AVFrame *frame_list_peek(const FrameList *list);

/* Moves the oldest into the empty `frame`, or gives 0 if there is none. */
int frame_list_take(FrameList *list, AVFrame *frame);

int frame_list_count(const FrameList *list);

void frame_list_clear(FrameList *list);
