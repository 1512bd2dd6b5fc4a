/* Spans of time. Times are in AV_TIME_BASE units unless they come with a time base. */
#pragma once

#include <libavcodec/packet.h>
#include <libavutil/avutil.h>

#include "media/config.h"

/* Holds `start` and not `end`; INT64_MIN and INT64_MAX leave a side open. */
typedef struct TimeWindow {
    int64_t start, end;
} TimeWindow;

#define ALL_TIME ((TimeWindow){INT64_MIN, INT64_MAX})

/* What a file's -ss, -t and -to select. */
static inline TimeWindow window_of(const FileOptions *file)
{
    const int has_start = file->start != AV_NOPTS_VALUE;
    TimeWindow window = {has_start ? file->start : INT64_MIN, INT64_MAX};
    if (file->duration != AV_NOPTS_VALUE)
        window.end = (has_start ? file->start : 0) + file->duration;
    else if (file->end != AV_NOPTS_VALUE)
        window.end = file->end;
    return window;
}

/* Leaves INT64_MIN and INT64_MAX as they are. */
static inline int64_t time_scaled(int64_t time, int numerator, int denominator)
{
    return av_rescale_rnd(time, numerator, denominator, AV_ROUND_UP | AV_ROUND_PASS_MINMAX);
}

static inline TimeWindow window_scaled(TimeWindow window, int numerator, int denominator)
{
    return (TimeWindow){time_scaled(window.start, numerator, denominator),
                        time_scaled(window.end, numerator, denominator)};
}

/* What the output's -ss, -t and -to select, on the input's timeline. */
static inline TimeWindow kept_of_input(const OutputConfig *config)
{
    return window_scaled(window_of(&config->file), 1, config->slowdown);
}

/* These two round to the nearest, and leave INT64_MIN and INT64_MAX as they are. */
static inline int64_t time_to_ticks(int64_t time, AVRational base)
{
    return av_rescale_q_rnd(time, AV_TIME_BASE_Q, base, AV_ROUND_NEAR_INF | AV_ROUND_PASS_MINMAX);
}

static inline int64_t ticks_to_time(int64_t ticks, AVRational base)
{
    return av_rescale_q_rnd(ticks, base, AV_TIME_BASE_Q, AV_ROUND_NEAR_INF | AV_ROUND_PASS_MINMAX);
}

/* Adds to a packet's timestamps, which are in its time_base. */
static inline void packet_shift(AVPacket *packet, int64_t time)
{
    const int64_t ticks = time_to_ticks(time, packet->time_base);
    if (packet->pts != AV_NOPTS_VALUE)
        packet->pts = av_sat_add64(packet->pts, ticks);
    if (packet->dts != AV_NOPTS_VALUE)
        packet->dts = av_sat_add64(packet->dts, ticks);
}

static inline void packet_scale(AVPacket *packet, int numerator, int denominator)
{
    packet->pts = time_scaled(packet->pts, numerator, denominator);
    packet->dts = time_scaled(packet->dts, numerator, denominator);
    packet->duration = time_scaled(packet->duration, numerator, denominator);
}

/* Takes what a packet holds, and leaves it empty. Its time_base is set. */
typedef int (*PacketSink)(void *opaque, AVPacket *packet);
