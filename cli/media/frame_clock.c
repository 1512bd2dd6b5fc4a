#include "media/frame_clock.h"

#include <libavutil/avutil.h>
#include <string.h>

#include "base/message.h"

int64_t frame_clock_last_pts(const FrameClock *clock)
{
    return clock->count ? clock->frames[clock->count - 1].pts : INT64_MIN;
}

int64_t frame_clock_first_pending_pts(const FrameClock *clock)
{
    for (int i = 0; i < clock->count; i++)
        if (clock->frames[i].is_pending)
            return clock->frames[i].pts;
    return INT64_MAX;
}

int frame_clock_add(FrameClock *clock, int64_t pts, int64_t duration, int64_t *tick)
{
    FrameTime *frames = av_realloc_array(clock->frames, clock->count + 1, sizeof *frames);
    if (!frames)
        return OUT_OF_MEMORY();
    clock->frames = frames;
    *tick = av_rescale_q(pts, clock->stream_base, clock->encoder_base);
    if (clock->count)
        *tick = FFMAX(*tick, av_sat_add64(frames[clock->count - 1].tick, 1));
    frames[clock->count++] = (FrameTime){*tick, pts, duration, 1};
    clock->pending_count++;
    return STATUS_OK;
}

/* The last frame that is not after `tick`, or else the first. */
static int frame_at(const FrameClock *clock, int64_t tick)
{
    int i = 0;
    while (i + 1 < clock->count && clock->frames[i + 1].tick <= tick)
        i++;
    return i;
}

/* A tick of no frame, such as the first decoding times, keeps its distance from the nearest. */
static int64_t stream_time(const FrameClock *clock, int64_t tick)
{
    if (tick == AV_NOPTS_VALUE)
        return tick;
    const FrameTime *frame = &clock->frames[frame_at(clock, tick)];
    return av_sat_add64(frame->pts, av_rescale_q(av_sat_sub64(tick, frame->tick),
                                                 clock->encoder_base, clock->stream_base));
}

void frame_clock_restore(FrameClock *clock, AVPacket *packet)
{
    FrameTime *frame = &clock->frames[frame_at(clock, packet->pts)];
    packet->duration = av_rescale_q(packet->duration, clock->encoder_base, clock->stream_base);
    if (frame->tick == packet->pts && frame->is_pending) {
        packet->duration = frame->duration;
        frame->is_pending = 0;
        clock->pending_count--;
    }
    const int passed = frame_at(clock, packet->dts != AV_NOPTS_VALUE ? packet->dts : packet->pts);
    packet->pts = stream_time(clock, packet->pts);
    packet->dts = stream_time(clock, packet->dts);
    packet->time_base = clock->stream_base;

    for (int i = 0; i < passed; i++) /* an encoder may drop a frame */
        clock->pending_count -= clock->frames[i].is_pending;
    clock->count -= passed;
    memmove(clock->frames, clock->frames + passed, clock->count * sizeof *clock->frames);
}

void frame_clock_free(FrameClock *clock)
{
    av_freep(&clock->frames);
}
