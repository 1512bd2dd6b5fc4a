#include "media/container.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>

#include "base/message.h"
#include "media/compat.h"
#include "media/selection.h"
#include "media/settings.h"

#define TAKE_ANYTHING "null,crc,framecrc,md5,framemd5,hash,framehash,streamhash"

enum { MOST_CHANNELS = 8 }; /* of FLAC and Blu-ray, and with a usual layout */

static int is_one_of(const AVOutputFormat *container, const char *names)
{
    return av_match_name(container->name, names);
}

/* An output of tee is [KEY=VALUE:...]NAME, and ends at a bar. */
static const AVOutputFormat *first_of_tee(const char *outputs)
{
    char text[1024];
    snprintf(text, sizeof text, "%.*s", (int)strcspn(outputs, "|"), outputs);
    char *key = strstr(text, "[f=");
    if (*text != '[' || (!key && !(key = strstr(text, ":f="))))
        return av_guess_format(NULL, text, NULL);
    key += strlen("[f=");
    key[strcspn(key, ":]")] = '\0';
    return av_guess_format(key, NULL, NULL);
}

const AVOutputFormat *container_inside(const AVOutputFormat *format, FileOptions *output)
{
    /* Where the option is not given, `usual` holds, or else the output's name tells. */
    static const struct {
        const char *names, *option, *usual;
    } wrappers[] = {
        {"segment,ssegment", "segment_format", NULL},
        {"fifo", "fifo_format", NULL},
        {"hls", "hls_segment_type", "mpegts"},
        {"dash", "dash_segment_type", "mp4"},
        {"rtp_mpegts", "", "mpegts"},
        {"smoothstreaming", "", "ismv"},
        {"hds", "", "flv"},
    };
    const AVOutputFormat *inner = is_one_of(format, "tee") ? first_of_tee(output->name) : NULL;
    for (int i = 0; i < COUNT(wrappers); i++) {
        if (av_match_list(format->name, wrappers[i].names, ',') <= 0) /* it may have two names */
            continue;
        const char *name = settings_find(&output->settings, wrappers[i].option, NULL);
        if (name && !strcmp(name, "fmp4"))
            name = "mp4";
        else if (!name || !av_guess_format(name, NULL, NULL))
            name = wrappers[i].usual;
        inner = av_guess_format(name, name ? NULL : output->name, NULL);
    }
    return inner ? inner : format;
}

int container_takes_anything(const AVOutputFormat *container)
{
    return is_one_of(container, TAKE_ANYTHING);
}

int has_constant_rate(const AVOutputFormat *container)
{
    return is_one_of(container, "avi,yuv4mpegpipe,dv,gxf,mxf,mxf_d10,mxf_opatom");
}

/* These write no header for audio alone, so a trial cannot ask them. */
static const struct {
    const char *names, *codecs;
    AudioForm form;
} fixed_audio[] = {
    {"mxf,mxf_d10", "pcm_s16le,pcm_s24le", {48000, 0}},
    {"dv", "pcm_s16le", {48000, 2}},
    {"gxf", "pcm_s16le", {48000, 1}},
};

AudioForm container_audio_form(const AVOutputFormat *container)
{
    for (int i = 0; i < COUNT(fixed_audio); i++)
        if (is_one_of(container, fixed_audio[i].names))
            return fixed_audio[i].form;
    return (AudioForm){0};
}

static int is_bluray(const AVFormatContext *file)
{
    int64_t mode;
    return !strcmp(file->oformat->name, "mpegts") &&
           av_opt_get_int(file->priv_data, "mpegts_m2ts_mode", 0, &mode) >= 0 && mode > 0;
}

int container_takes_type(const AVOutputFormat *container, enum AVMediaType type)
{
    switch (type) {
    case AVMEDIA_TYPE_AUDIO:
        return container->audio_codec != AV_CODEC_ID_NONE;
    case AVMEDIA_TYPE_SUBTITLE:
        return container->subtitle_codec != AV_CODEC_ID_NONE ||
               is_one_of(container, MP4_FAMILY ",mpegts,nut,vob,dvd," TAKE_ANYTHING);
    case AVMEDIA_TYPE_ATTACHMENT:
        return is_one_of(container, "matroska");
    case AVMEDIA_TYPE_DATA:
        return is_one_of(container, MP4_FAMILY ",mpegts,nut");
    case AVMEDIA_TYPE_VIDEO: /* beside the filtered one */
        return is_one_of(container, MP4_FAMILY ",matroska,webm,mpegts,nut,avi,asf,ogv");
    default:
        return 0;
    }
}

/* 1 if it does, 0 if not, and negative if the muxer does not say. */
static int lists_codec(const AVOutputFormat *container, enum AVCodecID codec)
{
    if (container_takes_anything(container))
        return 1;
    /* These muxers write anything else as private data, which nothing plays. */
    if (is_one_of(container, "mpegts"))
        return av_match_name(avcodec_get_name(codec),
                             "mpeg1video,mpeg2video,mpeg4,h264,hevc,vvc,vc1,mp2,mp3,aac,aac_latm,"
                             "ac3,eac3,dts,truehd,opus,s302m,dvb_subtitle,dvb_teletext,klv,"
                             "timed_id3");
    if (is_one_of(container, "nut") && avcodec_get_type(codec) == AVMEDIA_TYPE_SUBTITLE)
        return av_match_name(avcodec_get_name(codec), "text,dvd_subtitle,dvb_subtitle");
    return avformat_query_codec(container, codec, FF_COMPLIANCE_NORMAL);
}

int container_copy_stream(const AVOutputFormat *container, AVStream *to, const AVStream *from)
{
    if (stream_copy_parameters(to, from) < 0)
        return OUT_OF_MEMORY();
    AVCodecParameters *codec = to->codecpar;
    if (!container->codec_tag ||
        av_codec_get_id(container->codec_tag, codec->codec_tag) != codec->codec_id)
        codec->codec_tag = 0;
    /* MP4 has no way to leave the channels of PCM unnamed. */
    if (is_one_of(container, "mp4") && codec->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC &&
        codec->ch_layout.nb_channels)
        av_channel_layout_default(&codec->ch_layout, codec->ch_layout.nb_channels);
    to->time_base = from->time_base;
    to->avg_frame_rate = from->avg_frame_rate;
    to->sample_aspect_ratio = from->sample_aspect_ratio;
    to->disposition = from->disposition;
    return STATUS_OK;
}

/* A muxer's list of codecs is not its last word: only writing a header tells. */
static int header_succeeds(const AVFormatContext *file, const AVOutputFormat *container,
                           const AVStream *stream)
{
    AVFormatContext *trial;
    if (avformat_alloc_output_context2(&trial, container, NULL, NULL) < 0)
        return 0;
    trial->strict_std_compliance = file->strict_std_compliance;
    AVStream *copy = avformat_new_stream(trial, NULL);
    message_mute(1);
    const int succeeds = copy && container_copy_stream(container, copy, stream) == STATUS_OK &&
                         avio_open_dyn_buf(&trial->pb) >= 0 &&
                         avformat_write_header(trial, NULL) >= 0;
    uint8_t *header = NULL;
    if (trial->pb)
        avio_close_dyn_buf(trial->pb, &header);
    av_free(header);
    trial->pb = NULL;
    avformat_free_context(trial);
    message_mute(0);
    return succeeds;
}

int container_takes(const AVFormatContext *file, const AVOutputFormat *container,
                    const AVStream *stream)
{
    const AVCodecParameters *codec = stream->codecpar;
    if (!container_takes_type(container, codec->codec_type) && !is_cover_art(stream))
        return 0;
    if (codec->codec_type == AVMEDIA_TYPE_ATTACHMENT)
        return av_dict_get(stream->metadata, "filename", NULL, 0) && codec->extradata_size;
    if (is_cover_art(stream))
        return is_one_of(container, "matroska") ||
               (is_one_of(container, "mp4,ipod,mp3,flac") && codec->width &&
                av_match_name(avcodec_get_name(codec->codec_id), "mjpeg,png,bmp"));
    const char *name = avcodec_get_name(codec->codec_id);
    /* The muxer writes other audio as private data there. */
    if (is_bluray(file) && codec->codec_type == AVMEDIA_TYPE_AUDIO)
        return av_match_name(name, "pcm_bluray,ac3,eac3,dts,truehd");
    if (is_bluray(file) && codec->codec_id == AV_CODEC_ID_HDMV_PGS_SUBTITLE)
        return 1;
    for (int i = 0; i < COUNT(fixed_audio); i++) {
        const AudioForm form = fixed_audio[i].form;
        if (is_one_of(container, fixed_audio[i].names))
            return av_match_name(name, fixed_audio[i].codecs) && codec->sample_rate == form.rate &&
                   (!form.channels || codec->ch_layout.nb_channels == form.channels);
    }
    if (is_one_of(container, "mp4") && av_strstart(name, "pcm_", NULL) &&
        codec->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC &&
        codec->ch_layout.nb_channels > MOST_CHANNELS)
        return 0;
    const int listed = codec->codec_id ? lists_codec(container, codec->codec_id) : 0;
    if (!listed || container->flags & AVFMT_NOFILE)
        return listed > 0;
    return header_succeeds(file, container, stream);
}

const AVCodec *container_encoder_for(const AVFormatContext *file, const AVOutputFormat *container,
                                     const AVStream *stream)
{
    const enum AVMediaType type = stream->codecpar->codec_type;
    const AVCodecDescriptor *from = avcodec_descriptor_get(stream->codecpar->codec_id);
    const int is_text = from && from->props & AV_CODEC_PROP_TEXT_SUB;
    if (!container_takes_type(container, type) || (type != AVMEDIA_TYPE_AUDIO && !is_text))
        return NULL;
    const enum AVCodecID own = file->oformat->audio_codec; /* hls has another than mpegts */
    const enum AVCodecID usual =
        own && lists_codec(container, own) > 0 ? own : container->audio_codec;
    const enum AVCodecID audio[] = {usual, AV_CODEC_ID_AAC, AV_CODEC_ID_VORBIS};
    const enum AVCodecID text[] = {AV_CODEC_ID_SUBRIP, AV_CODEC_ID_MOV_TEXT, AV_CODEC_ID_WEBVTT};
    for (int i = 0; i < COUNT(audio); i++) {
        const AVCodec *codec = avcodec_find_encoder(is_text ? text[i] : audio[i]);
        if (codec && !(codec->capabilities & AV_CODEC_CAP_EXPERIMENTAL) &&
            (codec->id == usual || lists_codec(container, codec->id) > 0))
            return codec;
    }
    return NULL;
}

int is_lossless(enum AVCodecID codec)
{
    const AVCodecDescriptor *kind = avcodec_descriptor_get(codec);
    /* Of the codecs that can be either, only WavPack is lossless as a rule. */
    return kind && kind->props & AV_CODEC_PROP_LOSSLESS &&
           (!(kind->props & AV_CODEC_PROP_LOSSY) || codec == AV_CODEC_ID_WAVPACK);
}

const AVCodec *container_faithful_encoder(const AVFormatContext *file,
                                          const AVOutputFormat *container, const AVStream *stream)
{
    const AVCodecParameters *from = stream->codecpar;
    const int channels = from->ch_layout.nb_channels;
    if (from->codec_type != AVMEDIA_TYPE_AUDIO)
        return NULL;
    if (is_lossless(from->codec_id)) {
        const int is_deep = av_get_bytes_per_sample(from->format) > 2;
        if (is_one_of(container, "matroska,ogg,ogv") && channels <= MOST_CHANNELS)
            return avcodec_find_encoder(AV_CODEC_ID_FLAC);
        if (is_one_of(container, "matroska,mov,avi,nut,mxf,mxf_d10"))
            return avcodec_find_encoder(is_deep ? AV_CODEC_ID_PCM_S24LE : AV_CODEC_ID_PCM_S16LE);
        if (is_bluray(file) && channels <= MOST_CHANNELS)
            return avcodec_find_encoder(AV_CODEC_ID_PCM_BLURAY);
    }
    return is_bluray(file) || (channels > 2 && is_one_of(container, "mpegts,mpeg,vob,dvd,avi,asf"))
               ? avcodec_find_encoder(AV_CODEC_ID_AC3)
               : NULL;
}
