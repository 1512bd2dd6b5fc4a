#include "media/container.h"

#include <libavutil/avstring.h>

#include "media/compat.h"
#include "media/selection.h"
#include "message.h"

#define MP4_FAMILY "mp4,mov,ipod,3gp,3g2,psp,f4v,ismv"
/* These hash or drop packets, whatever is in them. */
#define TAKE_ANYTHING "null,crc,framecrc,md5,framemd5,hash,framehash,streamhash"

static int is_one_of(const AVOutputFormat *container, const char *names)
{
    return av_match_name(container->name, names);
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
    if (is_one_of(container, TAKE_ANYTHING))
        return 1;
    /* These muxers write anything else as private data, which nothing plays. */
    if (is_one_of(container, "mpegts,hls"))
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
    to->time_base = from->time_base;
    to->avg_frame_rate = from->avg_frame_rate;
    to->sample_aspect_ratio = from->sample_aspect_ratio;
    to->disposition = from->disposition;
    return STATUS_OK;
}

/* A muxer's list of codecs is not its last word: only writing a header tells. */
static int header_succeeds(const AVFormatContext *file, const AVStream *stream)
{
    AVFormatContext *trial;
    if (avformat_alloc_output_context2(&trial, file->oformat, NULL, NULL) < 0)
        return 0;
    trial->strict_std_compliance = file->strict_std_compliance;
    AVStream *copy = avformat_new_stream(trial, NULL);
    message_mute(1);
    const int succeeds = copy && container_copy_stream(file->oformat, copy, stream) == STATUS_OK &&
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

int container_takes(const AVFormatContext *file, const AVStream *stream)
{
    const AVOutputFormat *container = file->oformat;
    const AVCodecParameters *codec = stream->codecpar;
    if (!container_takes_type(container, codec->codec_type))
        return 0;
    if (codec->codec_type == AVMEDIA_TYPE_ATTACHMENT)
        return av_dict_get(stream->metadata, "filename", NULL, 0) && codec->extradata_size;
    if (is_cover_art(stream))
        return is_one_of(container, "matroska") ||
               (is_one_of(container, "mp4,ipod") && codec->width &&
                av_match_name(avcodec_get_name(codec->codec_id), "mjpeg,png,bmp"));
    const int listed = codec->codec_id ? lists_codec(container, codec->codec_id) : 0;
    if (!listed || container->flags & AVFMT_NOFILE)
        return listed > 0;
    return header_succeeds(file, stream);
}

const AVCodec *container_encoder_for(const AVOutputFormat *container, const AVStream *stream)
{
    const enum AVMediaType type = stream->codecpar->codec_type;
    const AVCodecDescriptor *from = avcodec_descriptor_get(stream->codecpar->codec_id);
    const int is_text = from && from->props & AV_CODEC_PROP_TEXT_SUB;
    if (!container_takes_type(container, type) || (type != AVMEDIA_TYPE_AUDIO && !is_text))
        return NULL;
    const enum AVCodecID audio[] = {container->audio_codec, AV_CODEC_ID_AAC, AV_CODEC_ID_VORBIS};
    const enum AVCodecID text[] = {AV_CODEC_ID_SUBRIP, AV_CODEC_ID_MOV_TEXT, AV_CODEC_ID_WEBVTT};
    for (int i = 0; i < COUNT(audio); i++) {
        const AVCodec *codec = avcodec_find_encoder(is_text ? text[i] : audio[i]);
        if (codec && !(codec->capabilities & AV_CODEC_CAP_EXPERIMENTAL) &&
            (codec->id == container->audio_codec || lists_codec(container, codec->id) > 0))
            return codec;
    }
    return NULL;
}
