#include "media/colours.h"

#include <libavutil/avstring.h>
#include <libavutil/pixdesc.h>

int is_rgb(enum AVPixelFormat format)
{
    return (av_pix_fmt_desc_get(format)->flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) != 0;
}

int is_yuv(enum AVPixelFormat format)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(format);
    return layout->nb_components >= 3 && !is_rgb(format) && !av_strstart(layout->name, "xyz", NULL);
}

int has_alpha(enum AVPixelFormat format)
{
    return (av_pix_fmt_desc_get(format)->flags & AV_PIX_FMT_FLAG_ALPHA) != 0;
}

int implies_full_range(enum AVPixelFormat format)
{
    return !is_yuv(format) || av_strstart(av_get_pix_fmt_name(format), "yuvj", NULL);
}

enum AVColorSpace usual_matrix(int width, int height)
{
    if (width >= 1280 || height > 576)
        return AVCOL_SPC_BT709;
    return height == 576 ? AVCOL_SPC_BT470BG : AVCOL_SPC_SMPTE170M;
}

static int is_bt601(enum AVColorSpace matrix)
{
    return matrix == AVCOL_SPC_BT470BG || matrix == AVCOL_SPC_SMPTE170M;
}

int same_matrix(enum AVColorSpace a, enum AVColorSpace b)
{
    return a == b || (is_bt601(a) && is_bt601(b));
}

int codec_tags_colours(enum AVCodecID codec)
{
    return av_match_name(avcodec_get_name(codec),
                         "h264,hevc,vvc,av1,vp9,mpeg2video,prores,dnxhd,utvideo");
}
