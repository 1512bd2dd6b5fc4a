#include "media/packet_filters.h"

#include <libavutil/mem.h>
#include <string.h>

#include "base/message.h"
#include "media/selection.h"

static int parse(const char *text, AVBSFContext **filter)
{
    const int result = av_bsf_list_parse_str(text, filter);
    if (result == AVERROR(ENOMEM))
        return OUT_OF_MEMORY();
    if (result < 0)
        return USAGE("-bsf: cannot set up '%s': %s; `ffmpeg -bsfs` lists the filters, and "
                     "`ffmpeg -h bsf=NAME` their options",
                     text, av_err2str(result));
    return STATUS_OK;
}

int packet_filters_check(Settings *settings)
{
    for (Setting *setting = settings->items; setting < settings->items + settings->count;
         setting++) {
        if (strcmp(setting->name, "bsf") != 0)
            continue;
        AVBSFContext *filter = NULL;
        TRY(parse(setting->value, &filter));
        av_bsf_free(&filter);
        setting->used = 1;
    }
    return STATUS_OK;
}

static int open_filter(AVBSFContext **slot, const char *text, AVStream *stream)
{
    TRY(parse(text, slot));
    AVBSFContext *filter = *slot;
    if (avcodec_parameters_copy(filter->par_in, stream->codecpar) < 0)
        return OUT_OF_MEMORY();
    filter->time_base_in = stream->time_base;
    const int result = av_bsf_init(filter);
    if (result < 0)
        return FAIL("-bsf: '%s' cannot filter stream %d (%s): %s; say which streams it is for, as "
                    "in -bsf:v or -bsf:a:0",
                    text, stream->index, avcodec_get_name(stream->codecpar->codec_id),
                    av_err2str(result));
    stream->time_base = filter->time_base_out;
    return avcodec_parameters_copy(stream->codecpar, filter->par_out) < 0 ? OUT_OF_MEMORY()
                                                                          : STATUS_OK;
}

int packet_filters_open(PacketFilters *filters, AVFormatContext *file, Settings *settings)
{
    if (!(filters->of_stream = (AVBSFContext **)av_calloc(file->nb_streams + 1, sizeof(void *))))
        return OUT_OF_MEMORY();
    filters->count = file->nb_streams;
    for (unsigned i = 0; i < file->nb_streams; i++) {
        AVStream *stream = file->streams[i];
        StreamPlace place = {stream->codecpar->codec_type, (int)i, 0};
        for (unsigned earlier = 0; earlier < i; earlier++)
            place.index_in_type += file->streams[earlier]->codecpar->codec_type == place.type;
        const char *text = settings_find(settings, "bsf", &place);
        if (text && !is_cover_art(stream) && place.type != AVMEDIA_TYPE_ATTACHMENT)
            TRY(open_filter(&filters->of_stream[i], text, stream));
    }
    return STATUS_OK;
}

/* An empty packet ends the stream. */
static int run_filter(AVBSFContext *filter, int index, AVPacket *packet, PacketSink sink,
                      void *opaque)
{
    int result = av_bsf_send_packet(filter, packet);
    while (result >= 0 && (result = av_bsf_receive_packet(filter, packet)) >= 0) {
        packet->stream_index = index;
        packet->time_base = filter->time_base_out;
        const int status = sink(opaque, packet);
        av_packet_unref(packet);
        TRY(status);
    }
    av_packet_unref(packet);
    if (result == AVERROR(EAGAIN) || result == AVERROR_EOF)
        return STATUS_OK;
    return FAIL("-bsf: %s failed on stream %d: %s", filter->filter->name, index,
                av_err2str(result));
}

int packet_filters_send(PacketFilters *filters, AVPacket *packet, PacketSink sink, void *opaque)
{
    AVBSFContext *filter = filters->of_stream[packet->stream_index];
    if (!filter || (!packet->data && !packet->side_data_elems))
        return sink(opaque, packet);
    av_packet_rescale_ts(packet, packet->time_base, filter->time_base_in);
    packet->time_base = filter->time_base_in;
    return run_filter(filter, packet->stream_index, packet, sink, opaque);
}

int packet_filters_finish(PacketFilters *filters, PacketSink sink, void *opaque)
{
    AVPacket *packet = av_packet_alloc();
    int status = packet ? STATUS_OK : OUT_OF_MEMORY();
    for (unsigned i = 0; status == STATUS_OK && i < filters->count; i++)
        if (filters->of_stream[i])
            status = run_filter(filters->of_stream[i], (int)i, packet, sink, opaque);
    av_packet_free(&packet);
    return status;
}

void packet_filters_close(PacketFilters *filters)
{
    while (filters->count)
        av_bsf_free(&filters->of_stream[--filters->count]);
    av_freep((void *)&filters->of_stream);
}
