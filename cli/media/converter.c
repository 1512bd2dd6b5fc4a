#include "media/converter.h"

#include "base/message.h"
#include "media/encoder.h"

int converter_fail(const Converter *converter, int error)
{
    const int is_audio = converter->codec->type == AVMEDIA_TYPE_AUDIO;
    if (!converter->from)
        return FAIL("cannot encode the sound from -filter_complex with %s: %s; choose an encoder "
                    "with -c:a, or another form with -ar and -ac",
                    converter->codec->name, av_err2str(error));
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
    if (!converter->packet)
        converter->packet = av_packet_alloc();
    return converter->encoder && converter->packet ? STATUS_OK : OUT_OF_MEMORY();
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
    const int result = stream_decoder_open(&converter->decoder, converter->input, converter->from);
    if (result < 0)
        return converter_fail(converter, result);
    if (converter->codec->type != AVMEDIA_TYPE_AUDIO)
        return subtitles_open(converter);
    AVFrame *like = converter->decoder.frame;
    TRY(stream_decoder_describe_sound(&converter->decoder, like));
    TRY(audio_open(converter, like));
    av_frame_unref(like);
    return STATUS_OK;
}

int converter_send(Converter *converter, const AVPacket *packet)
{
    if (!packet->size)
        return STATUS_OK;
    return converter->codec->type == AVMEDIA_TYPE_AUDIO
               ? stream_decoder_send_sound(&converter->decoder, packet, audio_send_frame, converter)
               : subtitles_send(converter, packet);
}

int converter_finish(Converter *converter, int64_t end)
{
    if (!converter->encoder || converter->is_finished)
        return STATUS_OK;
    converter->is_finished = 1;
    return converter->codec->type == AVMEDIA_TYPE_AUDIO ? audio_finish(converter, end) : STATUS_OK;
}

void converter_close(Converter *converter)
{
    stream_decoder_close(&converter->decoder);
    avcodec_free_context(&converter->encoder);
    av_packet_free(&converter->packet);
    av_frame_free(&converter->frame);
    graph_close(&converter->graph);
}
