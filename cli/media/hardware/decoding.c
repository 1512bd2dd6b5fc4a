#include "media/hardware/decoding.h"

#include <libavutil/avstring.h>
#include <libavutil/pixdesc.h>
#include <string.h>

#include "base/message.h"
#include "media/hardware/devices.h"
#include "media/hardware/frames.h"

/* Some decoders have a fixed number of frames. These are for the queues, filters and encoder. */
enum { SPARE_FRAMES = 16 };

static const StreamPlace the_video = {AVMEDIA_TYPE_VIDEO, 0, 0};

static int can_use(const AVCodec *codec, enum AVHWDeviceType type)
{
    const AVCodecHWConfig *config;
    for (int i = 0; (config = avcodec_get_hw_config(codec, i)); i++)
        if (config->device_type == type &&
            config->methods & AV_CODEC_HW_CONFIG_METHOD_HW_DEVICE_CTX)
            return 1;
    return 0;
}

/* The usual decoder may not be the one: AV1's is dav1d, and QSV has decoders of its own. */
static const AVCodec *decoder_for(const AVCodec *usual, enum AVHWDeviceType type)
{
    const AVCodec *codec = usual;
    for (void *cursor = NULL; codec; codec = av_codec_iterate(&cursor))
        if (codec->id == usual->id && av_codec_is_decoder(codec) && can_use(codec, type))
            break;
    return codec;
}

/* As FFmpeg does, this keeps the decoder, and takes the first device for it that opens. */
static AVBufferRef *any_device_for(const AVCodec *codec, const char *address)
{
    AVBufferRef *device = NULL;
    const AVCodecHWConfig *config;
    for (int i = 0; !device && (config = avcodec_get_hw_config(codec, i)); i++)
        device = hardware_of_type(config->device_type);
    message_mute(1);
    for (int i = 0; !device && (config = avcodec_get_hw_config(codec, i)); i++)
        (void)hardware_open(&device, config->device_type, address);
    message_mute(0);
    return device;
}

static int open_device(HardwareDecoding *decoding, const char *name, const char *address,
                       const AVCodec *codec)
{
    enum AVHWDeviceType type;
    TRY(hardware_parse_type("-hwaccel", av_match_name(name, "nvdec,cuvid") ? "cuda" : name, &type));
    decoding->was_asked_for = 1;
    if (decoding->device && hardware_type(decoding->device) != type)
        return USAGE("-hwaccel_device: '%s' is a %s device, and -hwaccel asks for %s", address,
                     av_hwdevice_get_type_name(hardware_type(decoding->device)), name);
    const int result = decoding->device ? 0 : hardware_open(&decoding->device, type, address);
    if (result < 0)
        return FAIL("-hwaccel %s: cannot open such a device: %s; check the GPU and its driver, or "
                    "leave the option out to use the software decoder %s",
                    name, av_err2str(result), avcodec_find_decoder(codec->id)->name);
    return STATUS_OK;
}

int hardware_decoding_plan(HardwareDecoding *decoding, Settings *settings, const AVCodec **codec)
{
    const char *name = settings_find(settings, "hwaccel", &the_video);
    const char *address = settings_find(settings, "hwaccel_device", &the_video);
    const char *format = settings_find(settings, "hwaccel_output_format", &the_video);
    *decoding =
        (HardwareDecoding){.output_format = format ? av_get_pix_fmt(format) : AV_PIX_FMT_NONE};
    if (format && decoding->output_format == AV_PIX_FMT_NONE)
        return USAGE("-hwaccel_output_format: there is no pixel format '%s'; give the device's "
                     "own, such as cuda or vaapi, to keep frames there",
                     format);
    if (!name || !strcmp(name, "none"))
        return STATUS_OK;

    decoding->device = address ? hardware_named(address) : NULL;
    if (!strcmp(name, "auto")) {
        decoding->device = decoding->device ? decoding->device : any_device_for(*codec, address);
        return STATUS_OK;
    }
    TRY(open_device(decoding, name, address, *codec));
    const AVCodec *able = decoder_for(*codec, hardware_type(decoding->device));
    if (able && !settings_has(settings, "c", &the_video))
        *codec = able;
    return STATUS_OK;
}

/* libavcodec then picks the device's format by itself, and software for a profile that the device
 * refuses. */
int hardware_decoding_attach(const HardwareDecoding *decoding, AVCodecContext *context)
{
    if (!decoding->device || !can_use(context->codec, hardware_type(decoding->device)))
        return STATUS_OK;
    const AVPixFmtDescriptor *output = av_pix_fmt_desc_get(decoding->output_format);
    if (output && output->flags & AV_PIX_FMT_FLAG_HWACCEL)
        context->extra_hw_frames = SPARE_FRAMES;
    return (context->hw_device_ctx = av_buffer_ref(decoding->device)) ? STATUS_OK : OUT_OF_MEMORY();
}

int hardware_decoding_deliver(HardwareDecoding *decoding, const AVCodecContext *context,
                              AVFrame *frame)
{
    const int is_on_device =
        frame->hw_frames_ctx ||
        context->codec->capabilities & (AV_CODEC_CAP_HARDWARE | AV_CODEC_CAP_HYBRID);
    if (decoding->was_asked_for && !is_on_device)
        notice("the %s device cannot decode this video (%s, %s), so it is decoded in software",
               av_hwdevice_get_type_name(hardware_type(decoding->device)),
               avcodec_get_name(context->codec_id), av_get_pix_fmt_name(frame->format));
    decoding->was_asked_for = 0;
    if (!frame->hw_frames_ctx || frame->format == decoding->output_format)
        return STATUS_OK;
    const AVPixFmtDescriptor *output = av_pix_fmt_desc_get(decoding->output_format);
    return output && !(output->flags & AV_PIX_FMT_FLAG_HWACCEL)
               ? hardware_download_as(frame, decoding->output_format)
               : hardware_download(frame);
}
