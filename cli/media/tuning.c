#include "media/tuning.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>

#include "base/message.h"
#include "media/hardware/encoding.h"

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
    {"h264_nvenc,hevc_nvenc", "preset=p5", "rc=vbr:cq=19:b=0"},
    {"av1_nvenc", "preset=p5", "rc=vbr:cq=24:b=0"},
    {"h264_qsv,hevc_qsv,av1_qsv,vp9_qsv", "preset=medium", "global_quality=19"},
    /* Every driver has a constant quantiser; AV1's and VP9's counts to 255. */
    {"h264_vaapi,hevc_vaapi", "", "rc_mode=CQP:global_quality=19"},
    {"av1_vaapi,vp9_vaapi", "", "rc_mode=CQP:global_quality=60"},
    {"libwebp,libwebp_anim", "", "quality=92"},
    {"mjpeg,mpeg4,mpeg2video,mpeg1video,flv,msmpeg4,wmv2", "", FINE_QUANTISER},
};

/* No frame waits for later ones, and forced key frames are ones that a player can start at. */
static const struct {
    const char *encoders, *options;
} low_delays[] = {
    {"libx264,libx264rgb,libx265", "preset=veryfast:tune=zerolatency:forced-idr=1"},
    {"libvpx,libvpx-vp9", "deadline=realtime:cpu-used=6:lag-in-frames=0"},
    {"libaom-av1", "usage=realtime:cpu-used=8:lag-in-frames=0"},
    {"libsvtav1", "preset=10:svtav1-params=pred-struct=1"},
    {"h264_nvenc,hevc_nvenc,av1_nvenc", "tune=ll:zerolatency=1:delay=0:bf=0:forced-idr=1"},
    {"h264_qsv,hevc_qsv,av1_qsv,vp9_qsv", "async_depth=1:bf=0:forced_idr=1"},
    {"h264_vaapi,hevc_vaapi,av1_vaapi,vp9_vaapi", "async_depth=1:bf=0"},
};

int ignores_quantiser(const AVCodec *codec)
{
    return av_match_name(codec->name,
                         "libx264,libx264rgb,libx265,libvpx,libvpx-vp9,libsvtav1,libaom-av1");
}

static int sets_quality(const AVCodec *codec, const Settings *settings, const StreamPlace *place)
{
    static const char names[] = "b,crf,qp,global_quality,quality,lossless,qmin,qmax";
    if (is_hardware_encoder(codec)) /* they have no -crf, and their -quality is a speed */
        return settings_has(settings, "b,q,qp,cq,global_quality,rc,rc_mode", place);
    return settings_has(settings, names, place) ||
           (settings_has(settings, "q", place) && !ignores_quantiser(codec));
}

/* Passes over an option that this version of the encoder lacks. */
static int set_options(AVCodecContext *codec, const char *text)
{
    AVDictionary *options = NULL;
    int result = av_dict_parse_string(&options, text, "=", ":", 0);
    if (result >= 0)
        result = av_opt_set_dict2(codec, &options, AV_OPT_SEARCH_CHILDREN);
    av_dict_free(&options);
    return result < 0 ? FAIL("cannot set up %s: %s", codec->codec->name, av_err2str(result))
                      : STATUS_OK;
}

int tune_encoder(AVCodecContext *codec, Settings *settings, const StreamPlace *place)
{
    for (int i = 0; i < COUNT(tunings); i++) {
        if (!av_match_name(codec->codec->name, tunings[i].encoders))
            continue;
        TRY(set_options(codec, tunings[i].speed));
        if (!sets_quality(codec->codec, settings, place))
            TRY(set_options(codec, tunings[i].quality));
    }
    return STATUS_OK;
}

int tune_for_low_delay(AVCodecContext *codec)
{
    for (int i = 0; i < COUNT(low_delays); i++)
        if (av_match_name(codec->codec->name, low_delays[i].encoders))
            TRY(set_options(codec, low_delays[i].options));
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
