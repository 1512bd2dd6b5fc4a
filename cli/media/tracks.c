/* What becomes of each stream beside the filtered video. */
#include <libavutil/avstring.h>

#include "media/container.h"
#include "media/encoder.h"
#include "media/output.h"
#include "media/tags.h"
#include "message.h"

static int asks_for_conversion(Settings *settings, const StreamPlace *place)
{
    static const char *const names[] = {"b", "q", "ar", "ac", "filter"};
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

static int add_stream(Track *track, Job *job, const StreamPlace *place)
{
    AVFormatContext *file = track->output->muxer.file;
    const AVCodecContext *encoder = track->converter.encoder;
    AVStream *to = track->to = avformat_new_stream(file, NULL);
    if (!to || (encoder && avcodec_parameters_from_context(to->codecpar, encoder) < 0))
        return OUT_OF_MEMORY();
    if (encoder) {
        to->time_base = encoder->time_base;
        to->disposition = track->from->disposition;
    } else if (is_cover_art(track->from) && !strcmp(file->oformat->name, "matroska")) {
        TRY(attach_cover(to, track->from));
    } else {
        TRY(container_copy_stream(file->oformat, to, track->from));
    }
    return copy_stream_tags(to, track->from, job, place, encoder != NULL);
}

static int can_decode(const AVStream *stream)
{
    const AVCodecParameters *codec = stream->codecpar;
    return avcodec_find_decoder(codec->codec_id) &&
           (codec->codec_type != AVMEDIA_TYPE_AUDIO ||
            (codec->sample_rate > 0 && codec->ch_layout.nb_channels > 0));
}

/* Leaves *codec NULL if there is nothing to convert to. */
static void choose_conversion(const Track *track, int was_asked, const AVCodec **codec)
{
    const AVOutputFormat *container = track->output->muxer.file->oformat;
    const AVCodecParameters *from = track->from->codecpar;
    const char *type = av_get_media_type_string(from->codec_type);
    *codec = can_decode(track->from) ? container_encoder_for(container, track->from) : NULL;
    if (!*codec || !was_asked)
        notice("%s cannot hold stream %d (%s, %s): %s%s", container->name, track->from->index,
               is_cover_art(track->from) ? "cover art"
               : type                    ? type
                                         : "unknown type",
               avcodec_get_name(from->codec_id), *codec ? "converting it to " : "it is left out",
               *codec ? avcodec_get_name((*codec)->id) : "");
}

int track_plan(Track *track, Job *job, const StreamPlace *place, PacketSink converted)
{
    const AVFormatContext *file = track->output->muxer.file;
    Settings *settings = &job->output.settings;
    const char *name =
        container_takes_type(file->oformat, place->type) ? asked_codec(settings, place) : NULL;
    const int was_asked = !name && asks_for_conversion(settings, place);
    const AVCodec *codec = NULL;
    if (name && strcmp(name, "copy") != 0)
        TRY(encoder_find(name, place->type, &codec));
    else if (!was_asked && container_takes(file, track->from))
        return add_stream(track, job, place);
    else
        choose_conversion(track, was_asked, &codec);
    if (!codec)
        return STATUS_OK;

    track->converter = (Converter){
        .input = track->output->input,
        .from = track->from,
        .codec = codec,
        .settings = settings,
        .place = *place,
        .wants_global_header = file->oformat->flags & AVFMT_GLOBALHEADER,
        .sink = converted,
        .opaque = track,
    };
    TRY(converter_open(&track->converter));
    return add_stream(track, job, place);
}
