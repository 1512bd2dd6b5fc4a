#include "media/looping.h"

static int compare(Instant a, Instant b)
{
    return av_compare_ts(a.ticks, a.base, b.ticks, b.base);
}

void looping_include(Looping *looping, Instant time)
{
    if (!looping->start.base.num || compare(time, looping->start) < 0)
        looping->start = time;
    if (!looping->end.base.num || compare(time, looping->end) > 0)
        looping->end = time;
}

/* How much later the current round is than the first, in units of `base`. */
static int64_t looping_offset(const Looping *looping, AVRational base)
{
    const Instant start = looping->start, end = looping->end;
    if (!looping->rounds_done || !end.base.num)
        return 0;
    const int64_t length = av_sat_sub64(end.ticks, av_rescale_q(start.ticks, start.base, end.base));
    /* Rounded once, and not once a round, so that no stream drifts. */
    return av_rescale_q(av_rescale(length, looping->rounds_done, 1), end.base, base);
}

void looping_shift(Looping *looping, AVPacket *packet)
{
    const int64_t time = packet->pts != AV_NOPTS_VALUE ? packet->pts : packet->dts;
    looping->has_packets = 1;
    if (time == AV_NOPTS_VALUE)
        return;
    if (!looping->rounds_done) {
        looping_include(looping, (Instant){time, packet->time_base});
        looping_include(looping,
                        (Instant){av_sat_add64(time, packet->duration), packet->time_base});
    }
    const int64_t offset = looping_offset(looping, packet->time_base);
    if (packet->pts != AV_NOPTS_VALUE)
        packet->pts = av_sat_add64(packet->pts, offset);
    if (packet->dts != AV_NOPTS_VALUE)
        packet->dts = av_sat_add64(packet->dts, offset);
}

int looping_rewind(AVFormatContext *file)
{
    /* Without an index or timestamps, a seek by time can land after the first key frame. */
    const int flags = file->iformat->flags;
    const int has_times = file->start_time != AV_NOPTS_VALUE;
    const int is_bare = flags & AVFMT_NOTIMESTAMPS || (flags & AVFMT_GENERIC_INDEX && !has_times);
    if ((flags & AVFMT_TS_DISCONT || is_bare) && !(flags & AVFMT_NO_BYTE_SEEK) && file->pb)
        return avformat_seek_file(file, -1, 0, 0, 0, AVSEEK_FLAG_BYTE);
    const int64_t start = has_times ? file->start_time : 0;
    const int result = avformat_seek_file(file, -1, INT64_MIN, start, start, 0);
    /* FLV goes only to key frames, and its sound may start before the first. */
    return result >= 0 ? result : avformat_seek_file(file, -1, INT64_MIN, start, INT64_MAX, 0);
}
