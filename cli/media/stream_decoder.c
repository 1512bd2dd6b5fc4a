#include "media/stream_decoder.h"

#include "base/message.h"

int stream_decoder_open(StreamDecoder *decoder, Input *input, const AVStream *stream)
{
    *decoder = (StreamDecoder){.input = input, .stream = stream};
    const AVCodec *codec = avcodec_find_decoder(stream->codecpar->codec_id);
    if (!codec)
        return AVERROR_DECODER_NOT_FOUND;
    if (!(decoder->codec = avcodec_alloc_context3(codec)) || !(decoder->frame = av_frame_alloc()) ||
        avcodec_parameters_to_context(decoder->codec, stream->codecpar) < 0)
        return AVERROR(ENOMEM);
    decoder->codec->pkt_timebase = stream->time_base;
    return avcodec_open2(decoder->codec, codec, NULL);
}

static void complete_frame(AVFrame *frame)
{
    frame->time_base = av_make_q(1, frame->sample_rate);
    if (frame->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC)
        av_channel_layout_default(&frame->ch_layout, frame->ch_layout.nb_channels);
}

int stream_decoder_describe_sound(const StreamDecoder *decoder, AVFrame *frame)
{
    const AVCodecContext *codec = decoder->codec;
    if (av_channel_layout_copy(&frame->ch_layout, &codec->ch_layout) < 0)
        return OUT_OF_MEMORY();
    frame->format =
        codec->sample_fmt == AV_SAMPLE_FMT_NONE ? AV_SAMPLE_FMT_FLTP : codec->sample_fmt;
    frame->sample_rate = codec->sample_rate;
    complete_frame(frame);
    return STATUS_OK;
}

/* A container's clock is coarser than the samples': within its error, frames follow each other. */
static void set_time(StreamDecoder *decoder, AVFrame *frame)
{
    const int follows = decoder->sample_rate == frame->sample_rate;
    if (frame->pts != AV_NOPTS_VALUE)
        frame->pts = av_rescale_q(frame->pts, decoder->stream->time_base, frame->time_base);
    else
        frame->pts = follows ? decoder->next : 0;
    if (follows && frame->pts < av_sat_add64(decoder->next, frame->sample_rate / 100))
        frame->pts = decoder->next;
    decoder->sample_rate = frame->sample_rate;
    decoder->next = av_sat_add64(frame->pts, frame->nb_samples);
}

int stream_decoder_send_sound(StreamDecoder *decoder, const AVPacket *packet, FrameSink sink,
                              void *opaque)
{
    AVFrame *frame = decoder->frame;
    if (packet && !packet->size)
        return STATUS_OK;
    int result = avcodec_send_packet(decoder->codec, packet);
    while (result >= 0 && (result = avcodec_receive_frame(decoder->codec, frame)) >= 0) {
        complete_frame(frame);
        set_time(decoder, frame);
        TRY(sink(opaque, frame));
    }
    if (result != AVERROR(EAGAIN) && result != AVERROR_EOF)
        atomic_fetch_add(&decoder->input->damage, 1);
    return STATUS_OK;
}

int stream_decoder_read_cue(StreamDecoder *decoder, const AVPacket *packet, AVSubtitle *cue)
{
    int has_cue = 0;
    if (packet->size &&
        avcodec_decode_subtitle2(decoder->codec, cue, &has_cue, (AVPacket *)packet) < 0)
        atomic_fetch_add(&decoder->input->damage, 1);
    return has_cue;
}

void stream_decoder_close(StreamDecoder *decoder)
{
    avcodec_free_context(&decoder->codec);
    av_frame_free(&decoder->frame);
}
