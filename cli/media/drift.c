#include "media/drift.h"

#include <libavcodec/avcodec.h>
#include <libavutil/avstring.h>

#include "base/message.h"
#include "media/container.h"
#include "media/timing.h"

/* About where lips are seen to be out of step. */
static const double tolerance = 0.07;

static double seconds_from(int64_t origin, int64_t ticks, AVRational base)
{
    return (double)ticks * av_q2d(base) - (double)origin / AV_TIME_BASE;
}

static int closes_gaps(const AVOutputFormat *container)
{
    if (!strcmp(container->name, "avi")) /* it fills them with empty frames */
        return 0;
    return has_constant_rate(container) ||
           av_match_name(container->name, "h264,hevc,vvc,mpeg1video,mpeg2video");
}

void drift_see_video(Drift *drift, const AVOutputFormat *container, const AVPacket *packet,
                     AVRational rate, int64_t start)
{
    if (drift->told || !closes_gaps(container) || packet->dts == AV_NOPTS_VALUE || rate.num <= 0)
        return;
    const double period = 1 / av_q2d(rate), limit = FFMAX(tolerance, 1.5 * period);
    if (!drift->packets)
        drift->origin = ticks_to_time(packet->dts, packet->time_base);
    const double late = drift->packets || start == AV_NOPTS_VALUE
                            ? 0
                            : seconds_from(start, packet->pts, packet->time_base);
    const double counted = (double)drift->packets++ * period;
    if (late > limit) {
        warning("%s has no timestamps, so the video, which starts %.2f s after the sound, will "
                "play that much early; skip what comes before it with -ss, or write .mkv or .mp4",
                container->name, late);
    } else if (seconds_from(drift->origin, packet->dts, packet->time_base) - counted > limit) {
        warning("%s has no timestamps, and the video has fewer than %.4g frames a second, so it "
                "will run ahead from about %.1f s on; -fps_mode cfr repeats frames to keep time, "
                "and .mkv or .mp4 needs none",
                container->name, av_q2d(rate), counted);
        drift->told = 1;
    }
}

void drift_see_audio(Drift *drift, const AVOutputFormat *container, const AVPacket *packet,
                     const AVStream *from, int64_t start)
{
    if (drift->told || !has_constant_rate(container) || packet->duration <= 0)
        return;
    const int64_t expected = drift->packets++ ? drift->next : start;
    const double gap =
        expected == AV_NOPTS_VALUE ? 0 : seconds_from(expected, packet->pts, packet->time_base);
    drift->next = ticks_to_time(av_sat_add64(packet->pts, packet->duration), packet->time_base);
    if (gap <= tolerance)
        return;
    const AVCodecParameters *codec = from->codecpar;
    const AVCodec *same = avcodec_find_encoder(codec->codec_id);
    const int can_encode = same && !(same->capabilities & AV_CODEC_CAP_EXPERIMENTAL);
    warning("%s has no timestamps, so the audio of stream %d, which has a gap of %.2f s before "
            "%.1f s, will play that much early; -c:a %s fills the gap with silence",
            container->name, from->index, gap, (double)packet->pts * av_q2d(packet->time_base),
            can_encode ? same->name : "pcm_s16le");
    drift->told = 1;
}
