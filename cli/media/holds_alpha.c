#include "media/holds_alpha.h"

#include <libavutil/avstring.h>

#include "base/message.h"
#include "media/colours.h"
#include "media/compat.h"
#include "media/picture_plan.h"

/* NULL stands for every format. A palette counts only for GIF, which is given one with a
 * transparent entry. */
static int lists_alpha(const enum AVPixelFormat *formats, enum AVCodecID codec)
{
    for (const enum AVPixelFormat *format = formats; format && *format != AV_PIX_FMT_NONE; format++)
        if (has_alpha(*format) && (*format != AV_PIX_FMT_PAL8 || codec == AV_CODEC_ID_GIF))
            return 1;
    return !formats;
}

static int holds_alpha(const Encoder *encoder)
{
    const OutputConfig *config = encoder->config;
    const AVCodec *codec = encoder->codec->codec;
    const char *container = encoder->container->name;
    if (config->file.pixel_format != AV_PIX_FMT_NONE && !has_alpha(config->file.pixel_format))
        return 0;
    if (config->pictures->library)
        return lists_alpha(config->pictures->library->pixel_formats,
                           config->pictures->library->codec);
    if (!strcmp(container, "yuv4mpegpipe"))
        return config->file.pixel_format == AV_PIX_FMT_YUVA444P;
    /* Their alpha travels beside each packet, where only Matroska has a place for it. */
    if (av_match_name(avcodec_get_name(codec->id), "vp8,vp9") &&
        !av_match_name(container, "matroska,webm"))
        return 0;
    return lists_alpha(encoder_limits(codec).pixel_formats, codec->id);
}

int check_holds_alpha(const Encoder *encoder)
{
    if (holds_alpha(encoder))
        return STATUS_OK;
    return USAGE("%s cannot hold an alpha channel as it would be written; add --background blur or "
                 "--background COLOUR, or write .webm, .mov, .mkv or .png with no -c:v or -pix_fmt",
                 encoder->config->file.name);
}
