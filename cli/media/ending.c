#include "media/ending.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>

#include "base/message.h"
#include "media/container.h"

int ending_exchange(Ending *ending, const AVOutputFormat *container, AVPacket *packet)
{
    if (!ending->packets || packet->pts > ending->pts) {
        ending->pts = packet->pts;
        ending->duration = packet->duration;
    }
    if (!ending->packets++ && packet->dts != AV_NOPTS_VALUE)
        ending->delay = av_sat_sub64(packet->pts, packet->dts);
    if (ending->delay <= 0 || !av_match_name(container->name, MP4_FAMILY))
        return STATUS_OK;
    if (!ending->held && !(ending->held = av_packet_alloc()))
        return OUT_OF_MEMORY();
    FFSWAP(AVPacket, *packet, *ending->held);
    return STATUS_OK;
}

/* GIF and APNG give the last frame the delay of the one before, unless an option says otherwise. */
static void set_final_delay(AVFormatContext *file, int64_t duration, AVRational base)
{
    enum { LONGEST = 65535 };
    if (!av_match_name(file->oformat->name, "gif,apng") || duration <= 0 ||
        av_opt_is_set_to_default_by_name(file->priv_data, "final_delay", 0) <= 0)
        return;
    const double seconds = (double)duration * av_q2d(base);
    if (!strcmp(file->oformat->name, "gif"))
        av_opt_set_int(file->priv_data, "final_delay", lrint(FFMIN(seconds * 100, LONGEST)), 0);
    else
        av_opt_set_q(file->priv_data, "final_delay", av_d2q(FFMIN(seconds, LONGEST), LONGEST), 0);
}

AVPacket *ending_finish(Ending *ending, AVFormatContext *file, const AVStream *video)
{
    set_final_delay(file, ending->duration, video->time_base);
    AVPacket *last = ending->held;
    if (!last)
        return NULL;
    /* An MP4 track lasts from its first decoding time to the end of its last packet, which, when
     * frames are reordered, need not hold the last frame. No packet may end after that frame. */
    const int64_t end = av_sat_add64(ending->pts, ending->duration);
    if (av_sat_add64(last->dts, last->duration) >= av_sat_sub64(end, ending->delay))
        return last;
    last->dts = FFMAX(last->dts, av_sat_sub64(last->pts, ending->delay));
    last->duration = av_sat_sub64(end, av_sat_add64(last->dts, ending->delay));
    return last;
}

void ending_free(Ending *ending)
{
    av_packet_free(&ending->held);
}
