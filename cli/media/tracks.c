/* What becomes of each stream that is not made video. */
#include <libavutil/avstring.h>
#include <libavutil/bprint.h>

#include "base/message.h"
#include "media/container.h"
#include "media/encoder.h"
#include "media/output.h"
#include "media/playable.h"
#include "media/tags.h"

static int asks_for_conversion(Settings *settings, const StreamPlace *place)
{
    static const char *const names[] = {"b", "q", "ar", "ac", "sample_fmt", "ch_layout", "filter"};
    for (int i = 0; place->type == AVMEDIA_TYPE_AUDIO && i < COUNT(names); i++)
        if (settings_find(settings, names[i], place))
            return 1;
    return 0;
}

/* The value of -c for the stream. A bare `-c libx264` is meant for the video alone. */
static const char *asked_codec(Settings *settings, const StreamPlace *place)
{
    const char *name = settings_find(settings, "c", place);
    if (place->type != AVMEDIA_TYPE_AUDIO && place->type != AVMEDIA_TYPE_SUBTITLE)
        return NULL;
    if (name && name == settings_find(settings, "c", NULL) && strcmp(name, "copy") != 0)
        return NULL;
    return name;
}

/* Matroska keeps a cover as an attached file, not as a stream. */
static int attach_cover(AVStream *to, const AVStream *from)
{
    AVCodecParameters *codec = to->codecpar;
    const AVPacket *picture = &from->attached_pic;
    const AVCodecDescriptor *kind = avcodec_descriptor_get(from->codecpar->codec_id);
    const char *type = kind && kind->mime_types ? kind->mime_types[0] : "image/jpeg";
    char name[64];
    snprintf(name, sizeof name, "cover.%s",
             strcmp(type, "image/jpeg") ? avcodec_get_name(from->codecpar->codec_id) : "jpg");
    codec->codec_type = AVMEDIA_TYPE_ATTACHMENT;
    codec->extradata = av_mallocz(picture->size + AV_INPUT_BUFFER_PADDING_SIZE);
    if (!codec->extradata || av_dict_set(&to->metadata, "filename", name, 0) < 0 ||
        av_dict_set(&to->metadata, "mimetype", type, 0) < 0)
        return OUT_OF_MEMORY();
    memcpy(codec->extradata, picture->data, picture->size);
    codec->extradata_size = picture->size;
    return STATUS_OK;
}

static int add_stream(Track *track, OutputConfig *config, const StreamPlace *place)
{
    AVFormatContext *file = track->output->muxer.file;
    const AVOutputFormat *container = track->output->muxer.container;
    const AVCodecContext *encoder = track->converter.encoder;
    AVStream *to = track->to = avformat_new_stream(file, NULL);
    if (!to || (encoder && avcodec_parameters_from_context(to->codecpar, encoder) < 0))
        return OUT_OF_MEMORY();
    if (encoder) {
        to->time_base = encoder->time_base;
        to->disposition = track->from.stream->disposition;
    } else if (is_cover_art(track->from.stream) && !strcmp(container->name, "matroska")) {
        TRY(attach_cover(to, track->from.stream));
    } else {
        TRY(container_copy_stream(file->oformat, to, track->from.stream));
    }
    return copy_stream_tags(to, track->from.stream, config, place, encoder != NULL);
}

static int can_decode(const AVStream *stream)
{
    const AVCodecParameters *codec = stream->codecpar;
    return avcodec_find_decoder(codec->codec_id) &&
           (codec->codec_type != AVMEDIA_TYPE_AUDIO ||
            (codec->sample_rate > 0 && codec->ch_layout.nb_channels > 0));
}

/* NULL if there is nothing to convert to. */
static const AVCodec *choose_conversion(const Track *track, int was_asked)
{
    const Muxer *muxer = &track->output->muxer;
    if (!can_decode(track->from.stream))
        return NULL;
    const AVCodec *faithful =
        was_asked ? NULL
                  : container_faithful_encoder(muxer->file, muxer->container, track->from.stream);
    return faithful ? faithful
                    : container_encoder_for(muxer->file, muxer->container, track->from.stream);
}

static void print_conversion(AVBPrint *text, const AVCodecParameters *from,
                             const AVCodecContext *to)
{
    av_bprintf(text, "converting it to %s", avcodec_get_name(to->codec_id));
    if (from->codec_type != AVMEDIA_TYPE_AUDIO)
        return;
    if (is_lossless(from->codec_id) && !is_lossless(to->codec_id))
        av_bprintf(text, ", which is lossy");
    else if (av_strstart(avcodec_get_name(from->codec_id), "pcm_f", NULL))
        av_bprintf(text, ", which clips floats at full scale");
    if (from->ch_layout.nb_channels != to->ch_layout.nb_channels)
        av_bprintf(text, ", mixed from %d to %d channels", from->ch_layout.nb_channels,
                   to->ch_layout.nb_channels);
    if (from->sample_rate != to->sample_rate)
        av_bprintf(text, ", resampled from %d to %d Hz", from->sample_rate, to->sample_rate);
}

static void tell_fate(const Track *track)
{
    const AVCodecParameters *from = track->from.stream->codecpar;
    const char *type = av_get_media_type_string(from->codec_type);
    AVBPrint fate;
    av_bprint_init(&fate, 0, AV_BPRINT_SIZE_AUTOMATIC);
    if (track->converter.encoder)
        print_conversion(&fate, from, track->converter.encoder);
    else
        av_bprintf(&fate, "it is left out");
    notice("%s cannot hold stream %d (%s, %s): %s", track->output->muxer.container->name,
           track->from.stream->index,
           is_cover_art(track->from.stream) ? "cover art"
           : type                           ? type
                                            : "unknown type",
           avcodec_get_name(from->codec_id), fate.str);
}

/* The demuxer gives the timecode to the video as a tag, from which these muxers make it anew. */
static int is_kept_as_tag(const Track *track, const OutputConfig *config)
{
    return track->from.stream->codecpar->codec_tag == MKTAG('t', 'm', 'c', 'd') &&
           !config->drop_metadata &&
           av_match_name(track->output->muxer.container->name, "mov,mp4,mxf,mxf_d10,dv,gxf");
}

static int copy_stream(Track *track, OutputConfig *config, const StreamPlace *place, int was_asked)
{
    if (!was_asked && must_be_playable(config, track->output->muxer.container))
        playable_check_sound(track->from.stream);
    return add_stream(track, config, place);
}

/* Whether the stream shows what the job is to hide. */
static int shows_original(const AVStream *stream, const OutputConfig *config)
{
    const AVDictionaryEntry *type = av_dict_get(stream->metadata, "mimetype", NULL, 0);
    return config->only_filtered_pictures && (stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO ||
                                              (type && av_strstart(type->value, "image/", NULL)));
}

static Converter converter_for(Track *track, OutputConfig *config, const AVCodec *codec)
{
    const Output *output = track->output;
    const AVOutputFormat *container = output->muxer.container;
    return (Converter){
        .input = track->from.input,
        .from = track->from.stream,
        .read = config->is_simple || track->is_made ? ALL_TIME : track->from.input->window,
        .kept = config->is_simple ? ALL_TIME : (TimeWindow){output->from, output->end},
        .codec = codec,
        .settings = &config->file.settings,
        .place = track->place,
        .wants_global_header =
            (output->muxer.file->oformat->flags | container->flags) & AVFMT_GLOBALHEADER,
        .form = container_audio_form(container),
        .unbroken_from = has_constant_rate(container)
                             ? time_scaled(output->start, 1, config->slowdown)
                             : AV_NOPTS_VALUE,
        .sink = output_hold_packet,
        .opaque = track,
    };
}

/* Sound from the graph. Its encoder is opened when its form is known. */
static int plan_made_sound(Track *track, OutputConfig *config)
{
    const Muxer *muxer = &track->output->muxer;
    const char *name = asked_codec(&config->file.settings, &track->place);
    if (name && !strcmp(name, "copy"))
        return USAGE("-c copy: sound from -filter_complex must be encoded; name an encoder after "
                     "it, as in -c:a aac");
    if (!(track->to = avformat_new_stream(muxer->file, NULL)))
        return OUT_OF_MEMORY();
    track->to->codecpar->codec_type = AVMEDIA_TYPE_AUDIO;
    const AVCodec *codec = container_encoder_for(muxer->file, muxer->container, track->to);
    if (!codec)
        return USAGE("%s holds no sound, and gets some from -filter_complex; -map that to another "
                     "output, or end it in anullsink",
                     config->file.name);
    if (name)
        TRY(encoder_find(name, AVMEDIA_TYPE_AUDIO, &codec));
    track->converter = converter_for(track, config, codec);
    /* Now, so that a mistake shows early and no option is reported as unused. */
    TRY(converter_new_encoder(&track->converter));
    TRY(encoder_apply_settings(track->converter.encoder, &config->file.settings, &track->place));
    avcodec_free_context(&track->converter.encoder);
    return copy_stream_tags(track->to, NULL, config, &track->place, 1);
}

/* A file of sound alone is named for its codec: nobody wants AAC in a .wav file. */
static int is_copied_unasked(const Track *track)
{
    const Muxer *muxer = &track->output->muxer;
    return track->from.type != AVMEDIA_TYPE_AUDIO || format_takes_video(muxer->container) ||
           av_match_name(muxer->container->name, "matroska,ogg") ||
           track->from.stream->codecpar->codec_id == muxer->container->audio_codec;
}

int track_plan(Track *track, OutputConfig *config)
{
    if (track->is_made)
        return plan_made_sound(track, config);
    const StreamPlace *place = &track->place;
    /* The user asked for this copy, so the muxer may speak for itself. */
    if (!config->is_simple && place->type == AVMEDIA_TYPE_VIDEO &&
        !is_cover_art(track->from.stream) && !config->only_filtered_pictures)
        return add_stream(track, config, place);
    const Output *output = track->output;
    const AVFormatContext *file = output->muxer.file;
    const AVOutputFormat *container = output->muxer.container;
    Settings *settings = &config->file.settings;
    if (is_kept_as_tag(track, config))
        return STATUS_OK;
    if (shows_original(track->from.stream, config)) {
        notice("stream %d is left out, since its pictures are not filtered",
               track->from.stream->index);
        return STATUS_OK;
    }
    const char *name =
        container_takes_type(container, place->type) ? asked_codec(settings, place) : NULL;
    const int was_named = name && strcmp(name, "copy") != 0;
    const int was_asked = !name && asks_for_conversion(settings, place);
    const AVCodec *codec = NULL;
    if (was_named)
        TRY(encoder_find(name, place->type, &codec));
    else if (!was_asked && (name || is_copied_unasked(track)) &&
             container_takes(file, container, track->from.stream))
        return copy_stream(track, config, place, name != NULL);
    else
        codec = choose_conversion(track, was_asked);
    if (!codec) {
        tell_fate(track);
        return STATUS_OK;
    }

    track->converter = converter_for(track, config, codec);
    TRY(converter_open(&track->converter));
    if (!was_named && !was_asked && is_copied_unasked(track))
        tell_fate(track);
    return add_stream(track, config, place);
}
