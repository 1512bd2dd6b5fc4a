#include "media/hardware/encoding.h"

#include <libavutil/avstring.h>
#include <libavutil/pixdesc.h>
#include <string.h>

#include "base/message.h"
#include "media/compat.h"
#include "media/container.h"
#include "media/hardware/devices.h"
#include "media/hardware/frames.h"

int is_hardware_encoder(const AVCodec *codec)
{
    return (codec->capabilities & (AV_CODEC_CAP_HARDWARE | AV_CODEC_CAP_HYBRID)) != 0;
}

SoftwareHint software_encoder_hint(const char *name, const char *otherwise)
{
    static const char devices[] = "nvenc,vaapi,qsv,vulkan,amf,v4l2m2m,videotoolbox,mf,rkmpp";
    SoftwareHint hint;
    const char *suffix = strrchr(name, '_');
    snprintf(hint.text, sizeof hint.text, "%.*s", (int)strcspn(name, "_"), name);
    const AVCodecDescriptor *kind =
        avcodec_descriptor_get_by_name(strcmp(hint.text, "mpeg2") ? hint.text : "mpeg2video");
    av_strlcpy(hint.text, otherwise, sizeof hint.text);
    if (!kind || !suffix || !av_match_name(suffix + 1, devices))
        return hint;
    const AVCodec *codec;
    for (void *cursor = NULL; (codec = av_codec_iterate(&cursor));)
        if (codec->id == kind->id && av_codec_is_encoder(codec) && !is_hardware_encoder(codec) &&
            !(codec->capabilities & AV_CODEC_CAP_EXPERIMENTAL))
            break;
    snprintf(hint.text, sizeof hint.text,
             "; check that the GPU and its driver have it, or encode in software with -c:v %s",
             codec ? codec->name : "mpeg4");
    return hint;
}

static int is_on_device(enum AVPixelFormat format)
{
    return (av_pix_fmt_desc_get(format)->flags & AV_PIX_FMT_FLAG_HWACCEL) != 0;
}

int hardware_encoding_create(HardwareEncoding *encoding, const AVCodec *codec)
{
    const AVCodecHWConfig *config = NULL;
    for (int i = 0; (config = avcodec_get_hw_config(codec, i)); i++)
        if (config->methods & AV_CODEC_HW_CONFIG_METHOD_HW_FRAMES_CTX)
            break;
    const enum AVPixelFormat *format = encoder_limits(codec).pixel_formats;
    encoding->device_format = config ? config->pix_fmt : AV_PIX_FMT_NONE;
    if (!config || !format)
        return STATUS_OK;
    while (*format != AV_PIX_FMT_NONE && is_on_device(*format))
        format++;
    encoding->needs_upload = *format == AV_PIX_FMT_NONE;
    encoding->device = hardware_of_type(config->device_type);
    const int result =
        encoding->needs_upload ? hardware_open(&encoding->device, config->device_type, NULL) : 0;
    if (result < 0)
        return FAIL("%s needs a %s device, and none opens: %s%s", codec->name,
                    av_hwdevice_get_type_name(config->device_type), av_err2str(result),
                    software_encoder_hint(codec->name, "").text);
    return STATUS_OK;
}

static void list_formats_of_device(HardwareEncoding *encoding)
{
    AVHWFramesConstraints *limits = av_hwdevice_get_hwframe_constraints(encoding->device, NULL);
    int count = 0;
    for (const enum AVPixelFormat *format = limits ? limits->valid_sw_formats : NULL;
         format && *format != AV_PIX_FMT_NONE && count < MAX_HARDWARE_FORMATS; format++)
        encoding->formats[count++] = *format;
    av_hwframe_constraints_free(&limits);
    if (!count)
        encoding->formats[count++] = AV_PIX_FMT_NV12;
    encoding->formats[count] = AV_PIX_FMT_NONE;
}

const enum AVPixelFormat *hardware_encoding_formats(HardwareEncoding *encoding,
                                                    const AVCodec *codec, const AVFrame *first,
                                                    enum AVPixelFormat *asked, int prefers_usual)
{
    static const enum AVPixelFormat shallow[] = {AV_PIX_FMT_NV12, AV_PIX_FMT_NONE};
    static const enum AVPixelFormat deep[] = {AV_PIX_FMT_NV12, AV_PIX_FMT_P010, AV_PIX_FMT_NONE};
    if (*asked == encoding->device_format)
        *asked = AV_PIX_FMT_NONE;
    const AVHWFramesContext *pool = hardware_pool_of(first);
    if (*asked == AV_PIX_FMT_NONE && pool && pool->format == encoding->device_format) {
        encoding->formats[0] = pool->sw_format;
        encoding->formats[1] = AV_PIX_FMT_NONE;
        return encoding->formats;
    }
    /* A device lists what it can hold, which is more than it can encode. */
    if (*asked == AV_PIX_FMT_NONE && (prefers_usual || encoding->needs_upload) &&
        !is_lossless(codec->id))
        return av_match_name(avcodec_get_name(codec->id), "hevc,av1,vp9") ? deep : shallow;
    if (!encoding->needs_upload)
        return encoder_limits(codec).pixel_formats;
    list_formats_of_device(encoding);
    return encoding->formats;
}

static int create_pool(const HardwareEncoding *encoding, AVCodecContext *context)
{
    if (!(context->hw_frames_ctx = av_hwframe_ctx_alloc(encoding->device)))
        return OUT_OF_MEMORY();
    AVHWFramesContext *pool = (AVHWFramesContext *)context->hw_frames_ctx->data;
    pool->format = encoding->device_format;
    pool->sw_format = context->pix_fmt;
    pool->width = context->width;
    pool->height = context->height;
    const int result = av_hwframe_ctx_init(context->hw_frames_ctx);
    if (result < 0)
        return FAIL("the device of %s cannot hold frames of %dx%d %s: %s%s", context->codec->name,
                    pool->width, pool->height, av_get_pix_fmt_name(pool->sw_format),
                    av_err2str(result), software_encoder_hint(context->codec->name, "").text);
    return STATUS_OK;
}

int hardware_encoding_attach(HardwareEncoding *encoding, AVCodecContext *context, AVBufferRef *pool)
{
    if (pool && ((const AVHWFramesContext *)pool->data)->format == encoding->device_format) {
        if (!(context->hw_frames_ctx = av_buffer_ref(pool)))
            return OUT_OF_MEMORY();
        encoding->takes_frames_as_they_are = 1;
    } else if (encoding->needs_upload) {
        TRY(create_pool(encoding, context));
    } else {
        return !encoding->device || (context->hw_device_ctx = av_buffer_ref(encoding->device))
                   ? STATUS_OK
                   : OUT_OF_MEMORY();
    }
    context->sw_pix_fmt = context->pix_fmt;
    context->pix_fmt = encoding->device_format;
    return STATUS_OK;
}

int hardware_encoding_takes(const HardwareEncoding *encoding, const AVCodecContext *context,
                            const AVFrame *frame)
{
    if (!encoding->takes_frames_as_they_are || !frame->hw_frames_ctx)
        return 0;
    const AVHWFramesContext *own = (const AVHWFramesContext *)context->hw_frames_ctx->data;
    const AVHWFramesContext *pool = hardware_pool_of(frame);
    return pool->device_ctx == own->device_ctx && pool->sw_format == own->sw_format &&
           frame->width == context->width && frame->height == context->height;
}
