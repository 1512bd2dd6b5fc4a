/* Gets frames to an encoder that runs on a device.
 *
 * NVENC and QSV take frames from the computer's memory as well. VAAPI and Vulkan take only those on
 * the device, so there they are uploaded. Frames that are on the right device already, in the right
 * form, go to the encoder as they are. */
#pragma once

#include <libavcodec/avcodec.h>

enum { MAX_HARDWARE_FORMATS = 255 };

/* Zeroed, it suits a software encoder. */
typedef struct HardwareEncoding {
    AVBufferRef *device;              /* borrowed; may be NULL for one that finds its own */
    enum AVPixelFormat device_format; /* such as AV_PIX_FMT_VAAPI */
    int needs_upload;
    int takes_frames_as_they_are; /* the first was on the device, in the right form */
    enum AVPixelFormat formats[MAX_HARDWARE_FORMATS + 1];
} HardwareEncoding;

/* Whether the encoder runs on a device. */
int is_hardware_encoder(const AVCodec *codec);

typedef struct SoftwareHint {
    char text[128];
} SoftwareHint;

/* For the name of a hardware encoder, the end of a message that names a software encoder of the
 * same format. For any other name, `otherwise`. */
SoftwareHint software_encoder_hint(const char *name, const char *otherwise);

/* Opens the device, for an encoder that cannot do without. */
int hardware_encoding_create(HardwareEncoding *encoding, const AVCodec *codec);

/* The layouts that a hardware encoder is to choose among, for frames like `first`. *asked is
 * -pix_fmt, which is unset if it only names the device. `prefers_usual` keeps to the layouts that
 * every such encoder takes, unless one is asked for. */
const enum AVPixelFormat *hardware_encoding_formats(HardwareEncoding *encoding,
                                                    const AVCodec *codec, const AVFrame *first,
                                                    enum AVPixelFormat *asked, int prefers_usual);

/* For a context that has its size and layout, and is not yet open. `pool` is that of frames which
 * need no conversion, or NULL. */
int hardware_encoding_attach(HardwareEncoding *encoding, AVCodecContext *context,
                             AVBufferRef *pool);

/* Whether a frame is on the open encoder's device, and can be encoded as it is. */
int hardware_encoding_takes(const HardwareEncoding *encoding, const AVCodecContext *context,
                            const AVFrame *frame);
