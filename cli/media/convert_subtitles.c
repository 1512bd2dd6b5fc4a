#include "base/message.h"
#include "media/converter.h"

enum { MAX_CUE_BYTES = 1 << 16 };

static int is_text(enum AVCodecID codec)
{
    return (avcodec_descriptor_get(codec)->props & AV_CODEC_PROP_TEXT_SUB) != 0;
}

int subtitles_open(Converter *converter)
{
    const AVCodecContext *decoder = converter->decoder.codec;
    if (!is_text(decoder->codec_id) || !is_text(converter->codec->id))
        return FAIL("stream %d: only text subtitles can be converted; copy them to a .mkv file, "
                    "or leave them out with -sn",
                    converter->from->index);
    TRY(converter_new_encoder(converter));
    AVCodecContext *encoder = converter->encoder;
    encoder->time_base = (AVRational){1, 1000};
    if (decoder->subtitle_header) {
        if (!(encoder->subtitle_header = av_mallocz(decoder->subtitle_header_size + 1)))
            return OUT_OF_MEMORY();
        memcpy(encoder->subtitle_header, decoder->subtitle_header, decoder->subtitle_header_size);
        encoder->subtitle_header_size = decoder->subtitle_header_size;
    }
    int result;
    TRY(converter_start_encoder(converter, &result));
    return result < 0 ? converter_fail(converter, result) : STATUS_OK;
}

static int encode_cue(Converter *converter, AVSubtitle *cue)
{
    AVPacket *packet = converter->packet;
    const AVRational milliseconds = converter->encoder->time_base;
    const int64_t start = time_to_ticks(cue->pts, milliseconds) + cue->start_display_time;
    cue->end_display_time -= FFMIN(cue->start_display_time, cue->end_display_time);
    cue->start_display_time = 0;
    if (av_new_packet(packet, MAX_CUE_BYTES) < 0)
        return OUT_OF_MEMORY();
    const int size = avcodec_encode_subtitle(converter->encoder, packet->data, packet->size, cue);
    if (size <= 0) {
        av_packet_unref(packet);
        return size < 0 ? converter_fail(converter, size) : STATUS_OK;
    }
    av_shrink_packet(packet, size);
    packet->time_base = milliseconds;
    packet->pts = packet->dts = start;
    packet->duration = cue->end_display_time;
    packet->flags |= AV_PKT_FLAG_KEY;
    return converter->sink(converter->opaque, packet);
}

int subtitles_send(Converter *converter, const AVPacket *packet)
{
    AVSubtitle cue;
    if (!stream_decoder_read_cue(&converter->decoder, packet, &cue))
        return STATUS_OK;
    const int status =
        cue.num_rects && cue.pts != AV_NOPTS_VALUE ? encode_cue(converter, &cue) : STATUS_OK;
    avsubtitle_free(&cue);
    return status;
}
