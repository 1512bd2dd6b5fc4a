#include "media/encoder.h"

#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>

#include "base/message.h"
#include "base/values.h"
#include "media/colours.h"
#include "media/compat.h"
#include "media/container.h"
#include "media/hardware/frames.h"
#include "media/picture_plan.h"
#include "media/playable.h"
#include "media/side_data.h"
#include "media/tuning.h"

int encoder_find(const char *name, enum AVMediaType type, const AVCodec **codec)
{
    const AVCodecDescriptor *kind = avcodec_descriptor_get_by_name(name);
    *codec = avcodec_find_encoder_by_name(name);
    if (!*codec && kind)
        *codec = avcodec_find_encoder(kind->id);
    if (*codec && (*codec)->type == type)
        return STATUS_OK;
    NearestWord nearest = {.wanted = name};
    void *cursor = NULL;
    for (const AVCodec *other; (other = av_codec_iterate(&cursor));)
        if (av_codec_is_encoder(other) && other->type == type)
            nearest_offer(&nearest, other->name);
    return USAGE("-c: this FFmpeg has no %s encoder '%s'%s", av_get_media_type_string(type), name,
                 nearest_hint(&nearest, "",
                              software_encoder_hint(name, "; `ffmpeg -encoders` lists them").text));
}

int encoder_apply_settings(AVCodecContext *codec, Settings *settings, const StreamPlace *place)
{
    const char *quantiser = settings_find(settings, "q", place);
    if (quantiser) {
        double value;
        TRY(parse_number("-q", quantiser, -1, 1000, &value));
        codec->flags |= AV_CODEC_FLAG_QSCALE;
        codec->global_quality = (int)(value * FF_QP2LAMBDA);
    }
    const char *tag = settings_find(settings, "tag", place);
    if (tag && strlen(tag) != 4)
        return USAGE("-tag: '%s' is not four letters, such as hvc1", tag);
    if (tag)
        codec->codec_tag = AV_RL32(tag);
    return settings_apply(settings, codec, place, AV_OPT_FLAG_ENCODING_PARAM);
}

static int find_video_encoder(OutputConfig *config, const AVOutputFormat *container,
                              const AVCodec **codec)
{
    const char *name = settings_find(&config->file.settings, "c", &config->place);
    if (name && !strcmp(name, "copy"))
        return USAGE("-c copy: filtered video must be encoded; name an encoder after it, as in "
                     "-c:v libx264, or leave it out: the other streams are copied anyway");
    if (config->pictures->library && name)
        return USAGE("-c: %s is written by a library of its own; set the quality with -crf",
                     config->pictures->library->name);
    if (config->pictures->library)
        return encoder_find("wrapped_avframe", AVMEDIA_TYPE_VIDEO, codec);
    if (name)
        return encoder_find(name, AVMEDIA_TYPE_VIDEO, codec);
    enum AVCodecID id =
        av_guess_codec(container, NULL, config->file.name, NULL, AVMEDIA_TYPE_VIDEO);
    if (id == AV_CODEC_ID_NONE)
        id = container_inside(container, &config->file)->video_codec;
    if (id == AV_CODEC_ID_NONE)
        return USAGE("%s: the %s format holds no video; name a file such as out.mp4",
                     config->file.name, container->name);
    if (must_be_playable(config, container))
        id = playable_codec(id);
    /* The usual WebP encoder would put every frame into the first file. */
    if (id == AV_CODEC_ID_WEBP && av_strstart(container->name, "image2", NULL) &&
        (*codec = avcodec_find_encoder_by_name("libwebp")))
        return STATUS_OK;
    if (!(*codec = avcodec_find_encoder(id)))
        return FAIL("%s: this FFmpeg has no %s encoder; choose another with -c:v",
                    config->file.name, avcodec_get_name(id));
    return STATUS_OK;
}

static int create_codec(Encoder *encoder, const AVCodec *codec)
{
    OutputConfig *config = encoder->config;
    if (!(encoder->codec = avcodec_alloc_context3(codec)))
        return OUT_OF_MEMORY();
    encoder->codec->thread_count = encoder->conformer.threads;
    losses_prevent(encoder->codec);
    if (must_be_playable(config, encoder->container))
        playable_set_tag(encoder->codec);
    if (config->tune_encoder)
        TRY(tune_encoder(encoder->codec, &config->file.settings, &config->place));
    if (config->keeps_up)
        TRY(tune_for_low_delay(encoder->codec));
    if (config->is_in_folder)
        tune_like_input(encoder->codec, &config->pictures->facts, &config->file.settings);
    return encoder_apply_settings(encoder->codec, &config->file.settings, &config->place);
}

/* Leaves `value` as it is unless the user gave the option. */
static int take_integer(OutputConfig *config, const char *name, int most, int *value)
{
    const char *text = settings_find(&config->file.settings, name, &config->place);
    char option[16];
    double number = *value;
    snprintf(option, sizeof option, "-%s", name);
    if (text)
        TRY(parse_number(option, text, 0, most, &number));
    *value = (int)lrint(number);
    return STATUS_OK;
}

/* The format that gets to see the packets, if they are picture files. */
static const PictureFormat *picture_format(const Encoder *encoder)
{
    const PicturePlan *plan = encoder->config->pictures;
    const char *container = encoder->container->name;
    const int is_still_webp = !strcmp(container, "webp") && plan->input && plan->facts.frames <= 1;
    if (plan->library)
        return plan->library;
    return av_match_name(container, "image2,image2pipe,apng") || plan->writes_loop || is_still_webp
               ? picture_format_for(encoder->codec->codec_id)
               : NULL;
}

static int create_picture_writer(Encoder *encoder)
{
    OutputConfig *config = encoder->config;
    const PicturePlan *plan = config->pictures;
    PictureWriter *writer = &encoder->pictures.writer;
    const PictureFormat *format = encoder->pictures.format = picture_format(encoder);
    encoder->pictures.captions_each = av_strstart(encoder->container->name, "image2", NULL);
    *writer = (PictureWriter){
        .name = config->file.name,
        .threads = encoder->conformer.threads,
        .joins_frames = plan->joins_frames && format && format->finish,
        .plays = -1,
        .crf = -1,
        .speed = -1,
    };
    if (plan->library || plan->writes_loop)
        TRY(take_integer(config, "loop", UINT16_MAX, &writer->plays));
    if (!plan->library)
        return STATUS_OK;
    if (config->tune_encoder)
        tune_picture_writer(writer, format);
    TRY(take_integer(config, "crf", 63, &writer->crf));
    return take_integer(config, "cpu-used", 10, &writer->speed);
}

int encoder_create(Encoder *encoder, OutputConfig *config, const AVOutputFormat *container,
                   int threads, PacketSink sink, void *opaque)
{
    *encoder = (Encoder){
        .config = config,
        .container = container_inside(container, &config->file),
        .pictures = {.sink = sink, .opaque = opaque},
        .conformer = {.scaler_flags = config->scaler_flags,
                      .threads = threads,
                      .blends_alpha = !config->finishes_old_folder},
        .latest_pts = AV_NOPTS_VALUE,
        .end = AV_NOPTS_VALUE,
    };
    encoder->wants_global_header =
        (container->flags | encoder->container->flags) & AVFMT_GLOBALHEADER;
    const AVCodec *codec;
    TRY(find_video_encoder(config, container, &codec));
    if (!(encoder->packet = av_packet_alloc()) || !(encoder->first = av_frame_alloc()))
        return OUT_OF_MEMORY();
    TRY(create_codec(encoder, codec));
    const char *keys = settings_find(&config->file.settings, "force_key_frames", &config->place);
    if (keys && config->is_in_segments)
        return USAGE("-force_key_frames cannot run in segments, each of which starts afresh; use "
                     "-g, or run without -resume");
    TRY(key_frames_open(&encoder->key_frames, keys));
    TRY(hardware_encoding_create(&encoder->hardware, codec));
    TRY(pass_log_open(&encoder->pass_log, encoder->codec, config, &config->place));
    return create_picture_writer(encoder);
}

static void set_timing(Encoder *encoder, const AVFrame *first, AVRational rate)
{
    enum { MPEG4_MAX_CLOCK = 65535 };
    AVCodecContext *codec = encoder->codec;
    const OutputConfig *config = encoder->config;
    const AVRational *rates = encoder_limits(codec->codec).frame_rates;
    if (config->file.rate.num)
        rate = config->file.rate;
    if (rates)
        rate = rates[av_find_nearest_q_idx(rate, rates)];
    codec->framerate = rate;

    /* Ogg has no clock but the one in the codec's headers. */
    encoder->counts_frames = rates || has_constant_rate(encoder->container) ||
                             av_match_name(encoder->container->name, "ogg,ogv") ||
                             (config->fps_mode == FPS_VARIABLE && config->file.rate.num);
    const AVRational base = encoder->counts_frames ? av_inv_q(rate) : first->time_base;
    /* An animated WebP is one packet, and holds the times that the encoder saw. */
    codec->time_base = codec->codec_id == AV_CODEC_ID_WEBP ? base : av_inv_q(rate);
    if (codec->codec_id == AV_CODEC_ID_MPEG4)
        av_reduce(&codec->time_base.num, &codec->time_base.den, rate.den, rate.num,
                  MPEG4_MAX_CLOCK);
    encoder->clock = (FrameClock){.stream_base = base, .encoder_base = codec->time_base};
}

/* `first` is described as if it were in the computer's memory, whatever its hw_frames_ctx says. */
static PictureForm form_for(Encoder *encoder, const AVFrame *first)
{
    const AVCodecContext *codec = encoder->codec;
    OutputConfig *config = encoder->config;
    PictureForm wanted = {0, 0, config->file.pixel_format, codec->color_range, codec->colorspace};
    const PictureFormat *library = config->pictures->library;
    if (library) {
        if (wanted.range == AVCOL_RANGE_UNSPECIFIED && !is_yuv(first->format))
            wanted.range = AVCOL_RANGE_JPEG;
        const AVCodec stand_in = {.name = library->name, .id = library->codec};
        return choose_form(first, wanted, encoder->source.matrix, &stand_in, library->pixel_formats,
                           encoder->container);
    }
    const enum AVPixelFormat *formats = encoder_limits(codec->codec).pixel_formats;
    if (is_hardware_encoder(codec->codec))
        formats = hardware_encoding_formats(&encoder->hardware, codec->codec, first, &wanted.format,
                                            config->tune_encoder);
    else if (wanted.format == AV_PIX_FMT_NONE && must_be_playable(config, encoder->container))
        wanted.format = playable_format(first, codec->codec);
    return choose_form(first, wanted, encoder->source.matrix, codec->codec, formats,
                       encoder->container);
}

/* What the user set stays. */
static void set_picture(Encoder *encoder, const AVFrame *first)
{
    AVCodecContext *codec = encoder->codec;
    const VideoSource source = encoder->source;
    const int must_tag =
        codec->colorspace != AVCOL_SPC_UNSPECIFIED || encoder->config->pictures->library;
    const PictureForm form = form_for(encoder, first);
    encoder->conformer.form = form;

    codec->width = form.width;
    codec->height = form.height;
    codec->pix_fmt = form.format;
    codec->color_range = form.range;
    codec->colorspace = form.matrix;
    if (source.matrix_was_guessed && !must_tag &&
        same_matrix(form.matrix, usual_matrix(form.width, form.height)) &&
        (!source.matrix || same_matrix(form.matrix, source.matrix)))
        codec->colorspace = AVCOL_SPC_UNSPECIFIED;
    if (codec->color_primaries == AVCOL_PRI_UNSPECIFIED)
        codec->color_primaries = first->color_primaries;
    if (codec->color_trc == AVCOL_TRC_UNSPECIFIED)
        codec->color_trc = first->color_trc;
    if (codec->chroma_sample_location == AVCHROMA_LOC_UNSPECIFIED && is_yuv(form.format))
        codec->chroma_sample_location = first->chroma_location;
    if (codec->field_order == AV_FIELD_UNKNOWN)
        codec->field_order = frame_field_order(first);
    if (!codec->sample_aspect_ratio.num)
        codec->sample_aspect_ratio = first->sample_aspect_ratio;
}

static double shape_of(const AVFrame *frame)
{
    const AVRational sample = frame->sample_aspect_ratio;
    return (sample.num > 0 ? av_q2d(sample) : 1) * frame->width / frame->height;
}

static int open_codec(Encoder *encoder, const AVFrame *frame)
{
    AVFrame described = *frame;
    described.format = software_format(frame);
    const AVFrame *first = &described;
    AVCodecContext *codec = encoder->codec;
    const OutputConfig *config = encoder->config;
    TRY(check_result_size(config, first->width, first->height));
    set_picture(encoder, first);
    encoder->told.formats |= UINT64_C(1) << first->format % 64;
    encoder->shape = shape_of(first);
    av_frame_unref(encoder->first);
    if (av_frame_copy_props(encoder->first, first) < 0)
        return OUT_OF_MEMORY();
    encoder->first->format = first->format;
    if (config->file.pixel_format == AV_PIX_FMT_NONE &&
        must_be_playable(config, encoder->container))
        playable_check_video(codec);
    if (codec->flags & AV_CODEC_FLAG_QSCALE && ignores_quantiser(codec->codec))
        warning("-q has no effect on %s; set its quality with -crf", codec->codec->name);
    /* Each frame thread holds a frame back, and raw video or one picture has no work for one. */
    if (codec->codec->capabilities & AV_CODEC_CAP_FRAME_THREADS &&
        (encoder->source.is_live || config->keeps_up || is_one_still(config->pictures) ||
         codec->codec_id == AV_CODEC_ID_RAWVIDEO))
        codec->thread_type = FF_THREAD_SLICE;
    if (encoder->wants_global_header)
        codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    TRY(hardware_encoding_attach(&encoder->hardware, codec,
                                 has_form(first, &encoder->conformer.form) ? first->hw_frames_ctx
                                                                           : NULL));
    const char *name = codec->codec->name;
    int result = encoder_take_side_data(codec, first);
    if (result >= 0)
        result = avcodec_open2(codec, NULL, NULL);
    if (result < 0)
        return FAIL(
            "%s: cannot start the %s encoder for %dx%d %s: %s%s", encoder->config->file.name, name,
            first->width, first->height, av_get_pix_fmt_name(encoder->conformer.form.format),
            av_err2str(result),
            software_encoder_hint(name, "; change its options, or choose another with -c:v").text);
    return STATUS_OK;
}

int encoder_open(Encoder *encoder, const AVFrame *first, AVRational rate, VideoSource source)
{
    PictureWriter *writer = &encoder->pictures.writer;
    encoder->source = source;
    set_timing(encoder, first, rate);
    writer->time_base = encoder->clock.stream_base;
    /* Where neither the user nor the input says, FFmpeg plays WebP once, and AVIF for ever. */
    if (writer->plays < 0)
        writer->plays = encoder->config->pictures->plays;
    if (writer->plays < 0)
        writer->plays = encoder->pictures.format == &webp_format;
    return open_codec(encoder, first);
}

int encoder_describe(const Encoder *encoder, const AVFrame *first, AVStream *stream)
{
    const AVCodecContext *codec = encoder->codec;
    if (avcodec_parameters_from_context(stream->codecpar, codec) < 0)
        return OUT_OF_MEMORY();
    stream->codecpar->format = encoder->conformer.form.format; /* and not a device's */
    stream->time_base = encoder->clock.stream_base;
    stream->avg_frame_rate = codec->framerate;
    stream->sample_aspect_ratio = codec->sample_aspect_ratio;
    return side_data_to_stream(stream, first);
}

static int fail_to_encode(const Encoder *encoder, int error)
{
    return FAIL("%s: the %s encoder failed: %s", encoder->config->file.name,
                encoder->codec->codec->name, av_err2str(error));
}

static int can_end_here(const Encoder *encoder)
{
    return encoder->latest_pts != AV_NOPTS_VALUE &&
           frame_clock_first_pending_pts(&encoder->clock) > encoder->latest_pts;
}

static int pass_packets(Encoder *encoder, int (*hurry)(void))
{
    AVPacket *packet = encoder->packet;
    while (!hurry || !hurry() || !can_end_here(encoder)) {
        const int result = avcodec_receive_packet(encoder->codec, packet);
        if (result >= 0 || result == AVERROR_EOF)
            pass_log_note(&encoder->pass_log, encoder->codec);
        if (result == AVERROR(EAGAIN) || result == AVERROR_EOF)
            break;
        if (result < 0)
            return fail_to_encode(encoder, result);
        frame_clock_restore(&encoder->clock, packet);
        encoder->bytes += packet->size;
        if (packet->pts > encoder->latest_pts) {
            encoder->latest_pts = packet->pts;
            encoder->end =
                ticks_to_time(av_sat_add64(packet->pts, packet->duration), packet->time_base);
        }
        TRY(picture_encoder_pass(&encoder->pictures, packet));
    }
    return STATUS_OK;
}

static int drain(Encoder *encoder, int (*hurry)(void))
{
    const int result = avcodec_send_frame(encoder->codec, NULL);
    return result < 0 ? fail_to_encode(encoder, result) : pass_packets(encoder, hurry);
}

static int is_like_first(const Encoder *encoder, const AVFrame *frame)
{
    const AVFrame *first = encoder->first;
    return frame->width == encoder->codec->width && frame->height == encoder->codec->height &&
           software_format(frame) == first->format && frame->color_range == first->color_range &&
           frame->color_primaries == first->color_primaries &&
           frame->color_trc == first->color_trc && shape_of(frame) == encoder->shape;
}

/* For a picture that is to keep a form of its own. */
static int reopen(Encoder *encoder, const AVFrame *frame)
{
    TRY(drain(encoder, NULL));
    const AVCodec *codec = encoder->codec->codec;
    const AVRational rate = encoder->codec->framerate;
    avcodec_free_context(&encoder->codec);
    graph_close(&encoder->conformer.graph);
    message_hush(encoder->told.formats >> frame->format % 64 & 1);
    int status = create_codec(encoder, codec);
    if (status == STATUS_OK) {
        encoder->codec->framerate = rate;
        encoder->codec->time_base = encoder->clock.encoder_base;
        status = open_codec(encoder, frame);
    }
    message_hush(0);
    return status;
}

/* Says what the output cannot hold, and removes what it must not. */
static int sort_out_notes(Encoder *encoder, AVFrame *frame)
{
    OutputConfig *config = encoder->config;
    if (encoder->conformer.has_blended && !encoder->told.blending++ &&
        config->file.pixel_format == AV_PIX_FMT_NONE)
        notice("the output cannot hold the alpha channel, so the picture is blended onto white; "
               ".png, .webp and .webm can");
    if (config->drop_metadata)
        notes_remove(&frame->metadata, DESCRIPTIVE_NOTES);
    if (settings_has(&config->file.settings, "dpi,dpm", &config->place))
        notes_remove(&frame->metadata, NOTE_BIT(NOTE_DENSITY));
    const Holder output = {encoder->codec, encoder->container, encoder->pictures.format,
                           config->drop_metadata};
    TRY(losses_tell(&encoder->told.losses, frame, &output));
    const AVFrameSideData *profile = av_frame_get_side_data(frame, AV_FRAME_DATA_ICC_PROFILE);
    if (profile && !profile_fits(profile, software_format(frame)))
        av_frame_remove_side_data(frame, AV_FRAME_DATA_ICC_PROFILE);
    return STATUS_OK;
}

/* Gives the frame the encoder's form, in the memory that the encoder reads. */
static int convert(Encoder *encoder, AVFrame *frame)
{
    AVBufferRef *pool = encoder->codec->hw_frames_ctx;
    if (hardware_encoding_takes(&encoder->hardware, encoder->codec, frame))
        return STATUS_OK;
    TRY(hardware_download(frame));
    TRY(conform(&encoder->conformer, frame));
    return pool ? hardware_upload(frame, pool) : STATUS_OK;
}

/* Left alone, an encoder counts frames to its next key frame, which takes too long under -live. */
static enum AVPictureType picture_type(Encoder *encoder, const AVFrame *frame)
{
    enum { KEY_PERIOD = 2 * AV_TIME_BASE };
    const OutputConfig *config = encoder->config;
    const int64_t time = ticks_to_time(frame->pts, frame->time_base);
    if (key_frames_force(&encoder->key_frames, frame,
                         av_sat_sub64(time, FFMAX(window_of(&config->file).start, 0))))
        return AV_PICTURE_TYPE_I;
    if (!config->keeps_up || time < encoder->next_key ||
        settings_has(&config->file.settings, "g", &config->place))
        return AV_PICTURE_TYPE_NONE;
    encoder->next_key = av_sat_add64(time - time % KEY_PERIOD, KEY_PERIOD);
    return AV_PICTURE_TYPE_I;
}

static int fit_picture(Encoder *encoder, AVFrame *frame)
{
    if (encoder->config->pictures->keeps_sizes && !is_like_first(encoder, frame))
        TRY(reopen(encoder, frame));
    const AVCodecContext *codec = encoder->codec;
    PictureForm *form = &encoder->conformer.form;
    const int is_resized = frame->width != form->width || frame->height != form->height;
    if (is_resized && !encoder->told.resizing) {
        notice("the frame size changes from %dx%d to %dx%d; all frames are scaled to the first",
               form->width, form->height, frame->width, frame->height);
        encoder->told.resizing = 1;
    }
    const double shape = shape_of(frame);
    if (fabs(shape / encoder->shape - 1) > 0.01 && !is_resized && !encoder->told.reshaping) {
        notice("the aspect ratio changes from %.2f:1 to %.2f:1 at %.1f s; all frames are shown at "
               "the first, so cut there with -t and -ss to keep both",
               encoder->shape, shape, (double)frame->pts * av_q2d(frame->time_base));
        encoder->told.reshaping = 1;
    }
    TRY(convert(encoder, frame));
    frame->color_range = codec->color_range;
    frame->colorspace = codec->colorspace;
    frame->color_primaries = codec->color_primaries;
    frame->color_trc = codec->color_trc;
    frame->sample_aspect_ratio = codec->sample_aspect_ratio;
    frame->pict_type = picture_type(encoder, frame);
    frame->quality = codec->global_quality;
    return sort_out_notes(encoder, frame);
}

/* No format takes two frames at one time, so a frame may have to wait for a later tick. */
static void tell_of_delay(Encoder *encoder, int64_t ticks)
{
    enum { HARMLESS = 2 };
    if (!encoder->counts_frames || ticks <= HARMLESS || encoder->told.delay)
        return;
    warning("%s counts frames, and the video has more than %.4g a second, so it will fall behind; "
            "-fps_mode cfr drops frames to keep time, and -r sets another rate",
            encoder_limits(encoder->codec->codec).frame_rates ? encoder->codec->codec->name
                                                              : encoder->container->name,
            av_q2d(encoder->codec->framerate));
    encoder->told.delay = 1;
}

int encoder_send(Encoder *encoder, AVFrame *frame)
{
    FrameClock *clock = &encoder->clock;
    const int64_t last = frame_clock_last_pts(clock);
    const int64_t duration =
        FFMAX(av_rescale_q(frame_duration(frame), frame->time_base, clock->stream_base), 1);
    int64_t pts = av_rescale_q(frame->pts, frame->time_base, clock->stream_base), tick;
    if (pts <= last) {
        if (encoder->config->fps_mode == FPS_VARIABLE) {
            encoder->dropped++;
            return STATUS_OK;
        }
        tell_of_delay(encoder, av_sat_sub64(av_sat_add64(last, 1), pts));
        pts = av_sat_add64(last, 1);
    }
    TRY(fit_picture(encoder, frame));
    TRY(picture_encoder_see(&encoder->pictures, frame, pts, duration));
    TRY(frame_clock_add(clock, pts, duration, &tick));
    frame->pts = tick;
    frame->time_base = clock->encoder_base;
    frame_set_duration(frame,
                       FFMAX(av_rescale_q(duration, clock->stream_base, clock->encoder_base), 1));
    const int result = avcodec_send_frame(encoder->codec, frame);
    if (result < 0)
        return fail_to_encode(encoder, result);
    encoder->frames++;
    return pass_packets(encoder, NULL);
}

int encoder_finish(Encoder *encoder, int (*hurry)(void))
{
    if (!encoder->frames)
        return STATUS_OK;
    TRY(drain(encoder, hurry));
    TRY(pass_log_finish(&encoder->pass_log, encoder->codec));
    return picture_encoder_finish(&encoder->pictures);
}

void encoder_close(Encoder *encoder)
{
    avcodec_free_context(&encoder->codec);
    key_frames_close(&encoder->key_frames);
    pass_log_close(&encoder->pass_log);
    av_packet_free(&encoder->packet);
    av_frame_free(&encoder->first);
    picture_encoder_close(&encoder->pictures);
    frame_clock_free(&encoder->clock);
    graph_close(&encoder->conformer.graph);
}
