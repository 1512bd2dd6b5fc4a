#include "media/converter.h"

#include "base/message.h"
#include "media/encoder.h"

int converter_fail(const Converter *converter, int error)
{
    const int is_audio = converter->codec->type == AVMEDIA_TYPE_AUDIO;
    return FAIL("cannot convert stream %d from %s with %s: %s; choose an encoder with %s, or leave "
                "it out with %s",
                converter->from->index, avcodec_get_name(converter->from->codecpar->codec_id),
                converter->codec->name, av_err2str(error), is_audio ? "-c:a" : "-c:s",
                is_audio ? "-an" : "-sn");
}

int converter_new_encoder(Converter *converter)
{
    avcodec_free_context(&converter->encoder);
    converter->encoder = avcodec_alloc_context3(converter->codec);
    return converter->encoder ? STATUS_OK : OUT_OF_MEMORY();
}

int converter_start_encoder(Converter *converter, int *result)
{
    TRY(encoder_apply_settings(converter->encoder, converter->settings, &converter->place));
    if (converter->wants_global_header)
        converter->encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    *result = avcodec_open2(converter->encoder, NULL, NULL);
    return STATUS_OK;
}

int converter_open(Converter *converter)
{
    const AVCodec *codec = avcodec_find_decoder(converter->from->codecpar->codec_id);
    if (!codec)
        return converter_fail(converter, AVERROR_DECODER_NOT_FOUND);
    if (!(converter->decoder = avcodec_alloc_context3(codec)) ||
        !(converter->packet = av_packet_alloc()) ||
        avcodec_parameters_to_context(converter->decoder, converter->from->codecpar) < 0)
        return OUT_OF_MEMORY();
    converter->decoder->pkt_timebase = converter->from->time_base;
    const int result = avcodec_open2(converter->decoder, codec, NULL);
    if (result < 0)
        return converter_fail(converter, result);
    return codec->type == AVMEDIA_TYPE_AUDIO ? audio_open(converter) : subtitles_open(converter);
}

int converter_send(Converter *converter, const AVPacket *packet)
{
    if (!packet->size)
        return STATUS_OK;
    return converter->codec->type == AVMEDIA_TYPE_AUDIO ? audio_send(converter, packet)
                                                        : subtitles_send(converter, packet);
}

int converter_finish(Converter *converter, int64_t end)
{
    return converter->codec->type == AVMEDIA_TYPE_AUDIO ? audio_finish(converter, end) : STATUS_OK;
}

void converter_close(Converter *converter)
{
    avcodec_free_context(&converter->decoder);
    avcodec_free_context(&converter->encoder);
    av_packet_free(&converter->packet);
    av_frame_free(&converter->frame);
    graph_close(&converter->graph);
}
