#include "media/late_streams.h"

#include <libavutil/avstring.h>

#include "base/message.h"
#include "media/compat.h"

static AVStream *stream_with_id(const AVFormatContext *file, int id)
{
    for (unsigned i = 0; i < file->nb_streams; i++)
        if (file->streams[i]->id == id)
            return file->streams[i];
    return NULL;
}

static int is_described(const AVStream *stream)
{
    const AVCodecParameters *codec = stream->codecpar;
    if (codec->codec_type == AVMEDIA_TYPE_AUDIO)
        return codec->sample_rate > 0 && codec->ch_layout.nb_channels > 0;
    return codec->codec_type != AVMEDIA_TYPE_UNKNOWN;
}

/* NULL if it fails: the input's own reading will then say why. */
static AVFormatContext *open_again(const AVFormatContext *file, int64_t place)
{
    AVFormatContext *again = avformat_alloc_context();
    if (!again)
        return NULL;
    again->interrupt_callback = file->interrupt_callback;
    again->skip_initial_bytes = place;
    avformat_open_input(&again, file->url, file->iformat, NULL);
    return again;
}

static int probe_at(LateStreams *late, const AVFormatContext *file, int id, int64_t place)
{
    LateStream found = {.id = id, .probed = open_again(file, FFMAX(place, 0))};
    if (found.probed && avformat_find_stream_info(found.probed, NULL) >= 0)
        found.stream = stream_with_id(found.probed, id);
    const enum AVMediaType type =
        found.stream ? found.stream->codecpar->codec_type : AVMEDIA_TYPE_UNKNOWN;
    const int is_wanted =
        (type == AVMEDIA_TYPE_AUDIO || type == AVMEDIA_TYPE_SUBTITLE) && is_described(found.stream);
    if (is_wanted) /* a DVD can have 40 streams, and each probe holds megabytes */
        avformat_flush(found.probed);
    if (is_wanted && av_dynarray2_add((void **)&late->items, &late->count, sizeof found,
                                      (const uint8_t *)&found))
        return STATUS_OK;
    avformat_close_input(&found.probed);
    return is_wanted ? OUT_OF_MEMORY() : STATUS_OK;
}

/* Each stream is dropped after its first packet, so the demuxer only steps over the rest. Where
 * there is a length, the first video stays, to tell the time. */
static int skim(LateStreams *late, const AVFormatContext *file, AVFormatContext *skimmed,
                AVPacket *packet, int64_t length)
{
    int clock = -1;
    int64_t start = 0;
    int status = STATUS_OK;
    for (; status == STATUS_OK && av_read_frame(skimmed, packet) >= 0; av_packet_unref(packet)) {
        AVStream *stream = skimmed->streams[packet->stream_index];
        const AVStream *known = stream_with_id(file, stream->id);
        const int64_t time = packet->pts == AV_NOPTS_VALUE
                                 ? start
                                 : av_rescale_q(packet->pts, stream->time_base, AV_TIME_BASE_Q);
        if (clock < 0 && length != INT64_MAX && packet->pts != AV_NOPTS_VALUE && known &&
            known->codecpar->codec_type == AVMEDIA_TYPE_VIDEO) {
            clock = stream->index;
            start = time;
        }
        if (stream->index == clock && time - start > length)
            break;
        if (stream->index == clock || stream->discard == AVDISCARD_ALL)
            continue;
        stream->discard = AVDISCARD_ALL;
        if (!known || !is_described(known))
            status = probe_at(late, file, stream->id, packet->pos);
    }
    return status;
}

int late_streams_find(LateStreams *late, const AVFormatContext *file, int64_t length)
{
    if (!av_match_name(file->iformat->name, "mpeg,mpegts") || !file->pb || !file->pb->seekable)
        return STATUS_OK;
    AVPacket *packet = av_packet_alloc();
    message_mute(1); /* any damage is met again, and told then */
    AVFormatContext *skimmed = open_again(file, 0);
    int status = packet ? STATUS_OK : OUT_OF_MEMORY();
    if (packet && skimmed) {
        skimmed->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;
        status = skim(late, file, skimmed, packet, length);
    }
    avformat_close_input(&skimmed);
    message_mute(0);
    av_packet_free(&packet);
    return status;
}

int late_streams_add(LateStreams *late, AVFormatContext *file)
{
    for (LateStream *item = late->items; item && item < late->items + late->count; item++) {
        AVStream *stream = stream_with_id(file, item->id);
        if (!stream && (stream = avformat_new_stream(file, NULL))) {
            stream->id = LATE_STREAM_ID;
            stream->time_base = item->stream->time_base;
            stream->disposition = item->stream->disposition;
        }
        if (!stream || stream_copy_parameters(stream, item->stream) < 0 ||
            av_dict_copy(&stream->metadata, item->stream->metadata, 0) < 0)
            return OUT_OF_MEMORY();
        item->index = stream->index;
    }
    return STATUS_OK;
}

int late_streams_index_of(const LateStreams *late, const AVStream *made)
{
    for (int i = 0; i < late->count; i++)
        if (late->items[i].id == made->id)
            return late->items[i].index;
    return -1;
}

void late_streams_free(LateStreams *late)
{
    for (int i = 0; i < late->count; i++)
        avformat_close_input(&late->items[i].probed);
    av_freep(&late->items);
    late->count = 0;
}
