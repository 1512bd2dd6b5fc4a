#include "pipeline/queue.h"

#include <libavutil/time.h>

#include "base/message.h"
#include "graph/stage.h"
#include "graph/summary.h"

int queue_init(FrameQueue *queue)
{
    *queue = (FrameQueue){0};
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    for (int i = 0; i < QUEUE_LENGTH; i++)
        if (!(queue->frames[i] = av_frame_alloc()))
            return OUT_OF_MEMORY();
    return STATUS_OK;
}

void queue_free(FrameQueue *queue)
{
    for (int i = 0; i < QUEUE_LENGTH; i++)
        av_frame_free(&queue->frames[i]);
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
}

static int slot_of(const FrameQueue *queue, int place)
{
    return (queue->first + place) % QUEUE_LENGTH;
}

static void drop(FrameQueue *queue, int place)
{
    av_frame_unref(queue->frames[slot_of(queue, place)]);
    for (queue->count--; place < queue->count; place++) {
        const int to = slot_of(queue, place), from = slot_of(queue, place + 1);
        FFSWAP(AVFrame *, queue->frames[to], queue->frames[from]);
        queue->arrivals[to] = queue->arrivals[from];
    }
    queue->summary->frames_dropped++;
    queue->summary->frames_in += queue->holds_input;
}

/* Leaves `most` pictures at most, and none that is late but for the `spared` newest. Sound is never
 * dropped. */
static void drop_late_frames(FrameQueue *queue, int most, int spared)
{
    const int64_t now = av_gettime_relative();
    for (int place = queue->count - 1, rank = 0; place >= 0; place--) {
        const int slot = slot_of(queue, place);
        if (queue->frames[slot]->width && ++rank > spared &&
            (rank > most || now - queue->arrivals[slot] > queue->patience))
            drop(queue, place);
    }
}

int queue_push(FrameQueue *queue, AVFrame *frame)
{
    const int64_t pixels = FFMAX((int64_t)frame->width * frame->height, 1);
    pthread_mutex_lock(&queue->lock);
    /* A device has few frames to spare. */
    queue->capacity =
        av_clip((int)(QUEUE_PIXELS / pixels), 2, frame->hw_frames_ctx ? 2 : QUEUE_LENGTH);
    if (queue->patience && !queue->abandoned) {
        queue->capacity = QUEUE_LENGTH;
        if (frame->width)
            drop_late_frames(queue, FFMIN(live_capacity(frame), QUEUE_LENGTH) - 1, 0);
    }
    while (queue->count >= queue->capacity && !queue->abandoned)
        pthread_cond_wait(&queue->changed, &queue->lock);
    const int is_wanted = !queue->abandoned;
    if (is_wanted && queue->patience)
        queue->arrivals[slot_of(queue, queue->count)] = av_gettime_relative();
    if (is_wanted)
        av_frame_move_ref(queue->frames[slot_of(queue, queue->count++)], frame);
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->changed);
    av_frame_unref(frame);
    return is_wanted;
}

QueueEvent queue_pop(FrameQueue *queue, AVFrame *frame)
{
    pthread_mutex_lock(&queue->lock);
    queue->is_popping = 1;
    if (queue->awaits_idle)
        pthread_cond_broadcast(&queue->changed);
    while (!queue->count && !queue->ended && !queue->abandoned && !queue->woken)
        pthread_cond_wait(&queue->changed, &queue->lock);
    queue->is_popping = 0;
    if (queue->patience && !queue->abandoned)
        drop_late_frames(queue, QUEUE_LENGTH, 1);
    QueueEvent event = queue->ended ? QUEUE_ENDED : QUEUE_WOKEN;
    if (queue->abandoned) {
        event = QUEUE_ABANDONED;
    } else if (queue->count) {
        event = QUEUE_FRAME;
        av_frame_move_ref(frame, queue->frames[queue->first]);
        queue->first = (queue->first + 1) % QUEUE_LENGTH;
        queue->count--;
    } else {
        queue->woken = 0;
    }
    const int is_worth_filling = queue->count <= queue->capacity / 2;
    pthread_mutex_unlock(&queue->lock);
    if (is_worth_filling)
        pthread_cond_broadcast(&queue->changed);
    return event;
}

void queue_wait_idle(FrameQueue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->awaits_idle = 1;
    while ((queue->count || !queue->is_popping) && !queue->abandoned)
        pthread_cond_wait(&queue->changed, &queue->lock);
    queue->awaits_idle = 0;
    pthread_mutex_unlock(&queue->lock);
}

static void raise_flag(FrameQueue *queue, int *flag)
{
    pthread_mutex_lock(&queue->lock);
    *flag = 1;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->changed);
}

void queue_end(FrameQueue *queue)
{
    raise_flag(queue, &queue->ended);
}

void queue_abandon(FrameQueue *queue)
{
    raise_flag(queue, &queue->abandoned);
}

void queue_wake(FrameQueue *queue)
{
    raise_flag(queue, &queue->woken);
}
