#include "media/tuning.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>

#include "base/message.h"

#define FINE_QUANTISER "flags=+qscale:global_quality=236" /* -q:v 2 */

static const struct {
    const char *encoders, *speed, *quality;
} tunings[] = {
    {"libx264,libx264rgb", "preset=veryfast", "crf=16"},
    {"libx265", "preset=superfast", "crf=18"},
    {"libvpx-vp9", "deadline=realtime:cpu-used=6:row-mt=1", "crf=20:b=0"},
    {"libvpx", "deadline=good:cpu-used=5", "crf=8:b=50M"},
    {"libsvtav1", "preset=10", "crf=22"},
    {"libaom-av1", "cpu-used=8:row-mt=1", "crf=20:b=0"},
    {"libwebp,libwebp_anim", "", "quality=92"},
    {"mjpeg,mpeg4,mpeg2video,mpeg1video,flv,msmpeg4,wmv2", "", FINE_QUANTISER},
};

int ignores_quantiser(const AVCodec *codec)
{
    return av_match_name(codec->name,
                         "libx264,libx264rgb,libx265,libvpx,libvpx-vp9,libsvtav1,libaom-av1");
}

static int sets_quality(const AVCodec *codec, const Settings *settings, const StreamPlace *place)
{
    static const char names[] = "b,crf,qp,global_quality,quality,lossless,qmin,qmax";
    return settings_has(settings, names, place) ||
           (settings_has(settings, "q", place) && !ignores_quantiser(codec));
}

int tune_encoder(AVCodecContext *codec, Settings *settings, const StreamPlace *place)
{
    for (int i = 0; i < COUNT(tunings); i++) {
        if (!av_match_name(codec->codec->name, tunings[i].encoders))
            continue;
        AVDictionary *options = NULL;
        int result = av_dict_parse_string(&options, tunings[i].speed, "=", ":", 0);
        if (result >= 0 && !sets_quality(codec->codec, settings, place))
            result = av_dict_parse_string(&options, tunings[i].quality, "=", ":", 0);
        if (result >= 0)
            result = av_opt_set_dict2(codec, &options, AV_OPT_SEARCH_CHILDREN);
        av_dict_free(&options);
        if (result < 0)
            return FAIL("cannot set up %s: %s", codec->codec->name, av_err2str(result));
    }
    return STATUS_OK;
}

void tune_picture_writer(PictureWriter *writer, const PictureFormat *format)
{
    if (format == &avif_format) {
        writer->crf = 14;
        writer->speed = 8;
    }
}

void tune_like_input(AVCodecContext *codec, const PictureFacts *input, const Settings *settings)
{
    const StreamPlace video = {AVMEDIA_TYPE_VIDEO, 0, 0};
    if (codec->codec_id == AV_CODEC_ID_WEBP && input->is_lossless &&
        !sets_quality(codec->codec, settings, &video))
        av_opt_set_int(codec->priv_data, "lossless", 1, 0);
    if (codec->codec_id == AV_CODEC_ID_TIFF && input->is_packed)
        av_opt_set(codec->priv_data, "compression_algo", "deflate", 0);
}
