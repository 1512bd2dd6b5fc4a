#include "media/decoder.h"

#include <libavutil/opt.h>

#include "base/message.h"
#include "base/signals.h"
#include "media/colours.h"
#include "media/compat.h"
#include "media/hardware/frames.h"
#include "media/losses.h"
#include "media/settings.h"
#include "media/side_data.h"

static const StreamPlace the_video = {AVMEDIA_TYPE_VIDEO, 0, 0};

static int find_codec(const Decoder *decoder, Settings *settings, const AVCodec **codec)
{
    const enum AVCodecID id = decoder->stream->codecpar->codec_id;
    const char *name = settings_find(settings, "c", &the_video);
    if (name) {
        *codec = avcodec_find_decoder_by_name(name);
        if (!*codec || (*codec)->type != AVMEDIA_TYPE_VIDEO)
            return USAGE("-c: there is no video decoder '%s'; `ffmpeg -decoders` lists them", name);
        return STATUS_OK;
    }
    /* WebM carries alpha beside the picture, where only libvpx looks. */
    const AVDictionaryEntry *alpha = av_dict_get(decoder->stream->metadata, "alpha_mode", NULL, 0);
    if (alpha && !strcmp(alpha->value, "1") && (id == AV_CODEC_ID_VP8 || id == AV_CODEC_ID_VP9))
        *codec = avcodec_find_decoder_by_name(id == AV_CODEC_ID_VP8 ? "libvpx" : "libvpx-vp9");
    if (!*codec && !(*codec = avcodec_find_decoder(id)))
        return FAIL("%s: this FFmpeg cannot decode %s video", decoder->input->name,
                    avcodec_get_name(id));
    return STATUS_OK;
}

static AVRational nominal_rate(const Input *input, AVStream *stream)
{
    const AVRational rate = av_guess_frame_rate(input->file, stream, NULL);
    /* With nothing better to go by, FFmpeg's guess is the clock's tick. */
    if (rate.num > 0 && rate.den > 0 && av_q2d(rate) < 1000)
        return rate;
    const AVRational average = stream->avg_frame_rate;
    return average.num > 0 && average.den > 0 ? average : (AVRational){25, 1};
}

int decoder_open(Decoder *decoder, Input *input, AVStream *stream, int threads)
{
    decoder->input = input;
    decoder->retimes = input->config->file.rate.num && !input->rate_was_applied;
    decoder->rate = decoder->retimes ? input->config->file.rate : nominal_rate(input, stream);
    return decoder_restart(decoder, stream, threads);
}

static int pass_picture(void *opaque, AVFrame *frame);

int decoder_restart(Decoder *decoder, AVStream *stream, int threads)
{
    const Input *input = decoder->input;
    const AVCodec *codec = NULL;
    decoder_close(decoder);
    decoder->stream = stream;
    decoder->frames = decoder->frames_since_base = 0;
    decoder->latest_pts = INT64_MIN;
    decoder->pictures = (PictureDecoder){
        decoder->input, input->config->threads, input->config->removes_previews, pass_picture,
        decoder,        .pts = INT64_MIN};
    TRY(find_codec(decoder, &input->config->file.settings, &codec));
    TRY(hardware_decoding_plan(&decoder->hardware, &input->config->file.settings, &codec));

    AVCodecContext *context = decoder->codec = avcodec_alloc_context3(codec);
    if (!context || !(decoder->frame = av_frame_alloc()) ||
        avcodec_parameters_to_context(context, stream->codecpar) < 0)
        return OUT_OF_MEMORY();
    context->codec_id = codec->id;
    context->pkt_timebase = stream->time_base;
    context->thread_count = threads;
    TRY(hardware_decoding_attach(&decoder->hardware, context));
    /* Each frame thread holds a frame back. */
    if (input->is_live || input->is_still || input->config->keeps_up)
        context->thread_type = FF_THREAD_SLICE;
    TRY(settings_apply(&input->config->file.settings, context, &the_video,
                       AV_OPT_FLAG_DECODING_PARAM));
    const int result = avcodec_open2(context, codec, NULL);
    if (result < 0 && codec != avcodec_find_decoder(codec->id))
        return FAIL(
            "%s: cannot start the %s decoder: %s; the software decoder is -c:v %s, before -i",
            input->name, codec->name, av_err2str(result), avcodec_find_decoder(codec->id)->name);
    if (result < 0)
        return FAIL("%s: cannot start the %s decoder: %s", input->name, codec->name,
                    av_err2str(result));
    return STATUS_OK;
}

static void set_time(Decoder *decoder, AVFrame *frame, AVRational time_base)
{
    const AVRational period = av_inv_q(decoder->rate);
    frame->time_base = decoder->retimes ? period : time_base;
    if (!decoder->frames)
        decoder->base_pts = -time_to_ticks(decoder->input->origin, frame->time_base);
    if (!decoder->retimes && frame->best_effort_timestamp != AV_NOPTS_VALUE) {
        decoder->base_pts = frame->best_effort_timestamp;
        decoder->frames_since_base = 0;
    } else {
        frame_set_duration(frame, 0);
    }
    frame->pts = av_sat_add64(decoder->base_pts,
                              av_rescale_q(decoder->frames_since_base++, period, frame->time_base));
    if (frame_duration(frame) <= 0)
        frame_set_duration(frame, FFMAX(av_rescale_q(1, period, frame->time_base), 1));
}

/* MP4 gives durations to packets in decoding order. If frames are reordered, only the track's end
 * tells how long the last one is shown. */
static void extend_last_frame(const Decoder *decoder, AVFrame *frame)
{
    const Input *input = decoder->input;
    AVStream *stream = decoder->stream;
    if (!decoder->is_draining || frame->pts != decoder->latest_pts || decoder->retimes ||
        input->damage || input->stop || signals_caught() ||
        !av_match_name("mov", input->file->iformat->name) || stream->start_time == AV_NOPTS_VALUE ||
        stream->duration == AV_NOPTS_VALUE)
        return;
    const int64_t end = av_sat_sub64(av_sat_add64(stream->start_time, stream->duration),
                                     time_to_ticks(input->origin, stream->time_base));
    /* The duration of fragments counts from 0, and not from the first of them. */
    const AVIndexEntry *first = avformat_index_get_entry(stream, 0);
    const int64_t skipped = first ? FFMAX(first->timestamp, 0) : 0;
    const int64_t rest = av_sat_sub64(av_sat_sub64(end, skipped), frame->pts);
    if (rest / 2 >= frame_duration(frame)) /* less may be the rounding of an edit list */
        frame_set_duration(frame, rest);
}

static void set_field_order(const Decoder *decoder, AVFrame *frame)
{
    const enum AVCodecID id = decoder->codec->codec_id;
    const enum AVFieldOrder order = decoder->stream->codecpar->field_order;
    if (id == AV_CODEC_ID_PNG || id == AV_CODEC_ID_APNG) /* their "interlacing" has no fields */
        frame_set_field_order(frame, AV_FIELD_PROGRESSIVE);
    else if (order > AV_FIELD_PROGRESSIVE && frame_field_order(frame) == AV_FIELD_PROGRESSIVE &&
             id != AV_CODEC_ID_H264 && id != AV_CODEC_ID_MPEG2VIDEO) /* these mark each frame */
        frame_set_field_order(frame, order == AV_FIELD_TT || order == AV_FIELD_TB ? AV_FIELD_TT
                                                                                  : AV_FIELD_BB);
}

/* The guess is made here, once, since the size that it rests on is about to change. */
static void set_matrix(Decoder *decoder, AVFrame *frame)
{
    const int untagged =
        frame->colorspace == AVCOL_SPC_UNSPECIFIED || frame->colorspace == AVCOL_SPC_RESERVED;
    if (!decoder->frames)
        decoder->matrix_was_guessed = untagged || !is_yuv(software_format(frame));
    if (untagged && is_yuv(software_format(frame)))
        frame->colorspace = usual_matrix(frame->width, frame->height);
}

/* A live source is joined between two key frames, and what comes before the next is no damage. */
static int is_joining(const Decoder *decoder)
{
    return !decoder->frames && decoder->input->is_live && decoder->input->config->keeps_up;
}

/* `time_base` is that of the frame's timestamp and duration. */
static int pass_frame(Decoder *decoder, AVFrame *frame, AVRational time_base)
{
    if (is_joining(decoder))
        decoder->input->damage = 0;
    if (frame->decode_error_flags || frame->flags & AV_FRAME_FLAG_CORRUPT)
        atomic_fetch_add(&decoder->input->damage, 1);
    const int result = frame_crop_as_stream(frame, decoder->stream);
    if (result < 0)
        return FAIL("%s: cannot crop as it asks: %s", decoder->input->name, av_err2str(result));
    frame->sample_aspect_ratio =
        av_guess_sample_aspect_ratio(decoder->input->file, decoder->stream, frame);
    set_time(decoder, frame, time_base);
    extend_last_frame(decoder, frame);
    set_field_order(decoder, frame);
    set_matrix(decoder, frame);
    decoder->frames++;
    TRY(side_data_to_frame(frame, decoder->stream));
    TRY(losses_mark_frame(frame, decoder->input->file, decoder->stream));
    return decoder->sink(decoder->opaque, frame);
}

static int pass_picture(void *opaque, AVFrame *frame)
{
    Decoder *decoder = opaque;
    if (!frame->time_base.num)
        return pass_frame(decoder, frame, decoder->stream->time_base);
    /* An animation's times did not come through the input, which moves a packet's. */
    frame->best_effort_timestamp -= time_to_ticks(decoder->input->origin, frame->time_base);
    return pass_frame(decoder, frame, frame->time_base);
}

static int note_damage(Decoder *decoder, int error)
{
    if (error == AVERROR(ENOMEM))
        return FAIL("%s: out of memory while decoding", decoder->input->name);
    atomic_fetch_add(&decoder->input->damage, 1);
    return STATUS_OK;
}

static int send_packet(Decoder *decoder, const AVPacket *packet)
{
    if (!is_joining(decoder))
        return avcodec_send_packet(decoder->codec, packet);
    message_mute(1);
    const int result = avcodec_send_packet(decoder->codec, packet);
    message_mute(0);
    return result;
}

static int decode(Decoder *decoder, const AVPacket *packet)
{
    enum { MAX_FAILURES = 256 }; /* more than a decoder can have frames in hand */
    if (packet && !packet->size)
        return STATUS_OK;
    decoder->is_draining = !packet;
    if (packet) {
        int is_decoded;
        decoder->latest_pts = FFMAX(decoder->latest_pts, packet->pts);
        TRY(picture_decoder_send(&decoder->pictures, packet, decoder->frame, &is_decoded));
        if (is_decoded)
            return STATUS_OK;
    }
    int result = send_packet(decoder, packet);
    if (result < 0)
        TRY(note_damage(decoder, result));
    for (int failures = 0; failures < MAX_FAILURES;) {
        result = avcodec_receive_frame(decoder->codec, decoder->frame);
        if (result == AVERROR(EAGAIN) || result == AVERROR_EOF)
            break;
        if (result < 0) {
            failures++;
            TRY(note_damage(decoder, result));
            continue;
        }
        TRY(hardware_decoding_deliver(&decoder->hardware, decoder->codec, decoder->frame));
        TRY(picture_decoder_annotate(&decoder->pictures, decoder->frame));
        TRY(pass_frame(decoder, decoder->frame, decoder->stream->time_base));
    }
    return STATUS_OK;
}

int decoder_send(Decoder *decoder, const AVPacket *packet, FrameSink sink, void *opaque)
{
    decoder->sink = sink;
    decoder->opaque = opaque;
    /* The start of a looped input must not be decoded against the frames at its end. */
    if (packet && decoder->rounds_done != decoder->input->looping.rounds_done) {
        TRY(decode(decoder, NULL));
        avcodec_flush_buffers(decoder->codec);
        decoder->rounds_done = decoder->input->looping.rounds_done;
    }
    return decode(decoder, packet);
}

void decoder_describe(const Decoder *decoder, AVFrame *frame)
{
    const AVCodecParameters *video = decoder->stream->codecpar;
    frame->width = video->width;
    frame->height = video->height;
    frame->format = video->format == AV_PIX_FMT_NONE ? AV_PIX_FMT_YUV420P : video->format;
    frame->time_base = decoder->stream->time_base;
    frame->color_range = video->color_range;
}

void decoder_close(Decoder *decoder)
{
    avcodec_free_context(&decoder->codec);
    av_frame_free(&decoder->frame);
    picture_decoder_close(&decoder->pictures);
}
