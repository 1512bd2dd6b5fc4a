#include "media/playable.h"

#include <libavutil/avstring.h>
#include <libavutil/pixdesc.h>

#include "base/message.h"
#include "media/colours.h"
#include "media/compat.h"

int must_be_playable(const OutputConfig *config, const AVOutputFormat *container)
{
    return config->tune_encoder && !config->finishes_old_folder &&
           av_match_name(container->name, "mp4,ipod,3gp,3g2,f4v,psp,ismv");
}

/* H.263, the usual codec of 3GP, has only five sizes. */
enum AVCodecID playable_codec(enum AVCodecID usual)
{
    if (usual != AV_CODEC_ID_H263)
        return usual;
    return avcodec_find_encoder(AV_CODEC_ID_H264) ? AV_CODEC_ID_H264 : AV_CODEC_ID_MPEG4;
}

static int takes(const AVCodec *codec, enum AVPixelFormat wanted)
{
    const enum AVPixelFormat *format = encoder_limits(codec).pixel_formats;
    while (format && *format != AV_PIX_FMT_NONE && *format != wanted)
        format++;
    return format && *format == wanted;
}

enum AVPixelFormat playable_format(const AVFrame *frame, const AVCodec *codec)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    const int is_420 =
        layout->nb_components == 3 && layout->log2_chroma_w == 1 && layout->log2_chroma_h == 1;
    if (is_420 || !av_match_name(avcodec_get_name(codec->id), "h264,hevc,av1,vp9") ||
        !takes(codec, AV_PIX_FMT_YUV420P))
        return AV_PIX_FMT_NONE;
    /* Deep video stays deep. A deep picture has its bits for editing, unless it is HDR. */
    const int is_hdr =
        frame->color_trc == AVCOL_TRC_SMPTE2084 || frame->color_trc == AVCOL_TRC_ARIB_STD_B67;
    const int is_deep = layout->comp[0].depth > 8 && (is_yuv(frame->format) || is_hdr);
    return is_deep && takes(codec, AV_PIX_FMT_YUV420P10) ? AV_PIX_FMT_YUV420P10
                                                         : AV_PIX_FMT_YUV420P;
}

/* Apple's players refuse HEVC under FFmpeg's usual tag. */
void playable_set_tag(AVCodecContext *encoder)
{
    if (encoder->codec_id == AV_CODEC_ID_HEVC)
        encoder->codec_tag = MKTAG('h', 'v', 'c', '1');
}

void playable_check_video(const AVCodecContext *encoder)
{
    if (encoder->codec_id == AV_CODEC_ID_H264 &&
        av_pix_fmt_desc_get(encoder->pix_fmt)->comp[0].depth > 8)
        notice("the video keeps its 10 bits, which few players take in H.264; for those, add "
               "-c:v libx265, or -pix_fmt yuv420p");
}

void playable_check_sound(const AVStream *copied)
{
    const char *name = avcodec_get_name(copied->codecpar->codec_id);
    if (copied->codecpar->codec_type == AVMEDIA_TYPE_AUDIO &&
        !av_match_name(name, "aac,mp3,ac3,eac3,alac,flac,opus,amr_nb,amr_wb"))
        notice("stream %d (audio, %s) is copied, though few players take it in MP4; for those, add "
               "-c:a aac",
               copied->index, name);
}
