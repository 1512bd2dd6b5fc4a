/* A short queue of frames between two threads. */
#pragma once

#include <libavutil/frame.h>
#include <pthread.h>

/* Two frames ride out uneven work; the filters keep their own in flight. Small frames take less
 * time than waking a thread does, so more of those are held. */
enum { QUEUE_LENGTH = 64, QUEUE_PIXELS = 1 << 18 };

typedef struct FrameQueue {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    AVFrame *frames[QUEUE_LENGTH];
    int64_t arrivals[QUEUE_LENGTH];
    int first, count, capacity;
    int ended, abandoned, woken;
    int is_popping, awaits_idle; /* who is waiting in queue_pop and in queue_wait_idle */

    /* For -live; may be set before the first push. A push then never waits: it drops the frames
     * that have waited this long, or that there is no room for, and counts them. */
    int64_t patience;
    struct Summary *summary;
    int holds_input; /* so those have not yet counted as frames_in */
} FrameQueue;

typedef enum QueueEvent { QUEUE_FRAME, QUEUE_WOKEN, QUEUE_ENDED, QUEUE_ABANDONED } QueueEvent;

/* queue_free must follow, even if it fails. */
int queue_init(FrameQueue *queue);
void queue_free(FrameQueue *queue);

/* Waits for room, and leaves the frame empty. Gives 0 if the queue was abandoned. */
int queue_push(FrameQueue *queue, AVFrame *frame);

/* Waits for something to happen. A frame is moved into the empty `frame`. */
QueueEvent queue_pop(FrameQueue *queue, AVFrame *frame);

/* Waits until every frame has been popped, and the other thread has come back for more. */
void queue_wait_idle(FrameQueue *queue);

/* There are no more frames after those in the queue. */
void queue_end(FrameQueue *queue);

/* Nobody wants the frames: both sides stop waiting. */
void queue_abandon(FrameQueue *queue);

/* Makes a pop return, once, although it has no frame. */
void queue_wake(FrameQueue *queue);
