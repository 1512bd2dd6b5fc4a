/* -hwaccel, -hwaccel_device and -hwaccel_output_format: decoding on a device. */
#pragma once

#include <libavcodec/avcodec.h>

#include "media/settings.h"

/* Zeroed, it decodes in software. */
typedef struct HardwareDecoding {
    AVBufferRef *device; /* borrowed */
    int was_asked_for;   /* by its type, so that the user is told if it is not used */
    enum AVPixelFormat output_format;
} HardwareDecoding;

/* Finds the device that the options ask for. May change *codec to a decoder that can use it, unless
 * the user named that one. */
int hardware_decoding_plan(HardwareDecoding *decoding, Settings *settings, const AVCodec **codec);

/* For a context that is not yet open. */
int hardware_decoding_attach(const HardwareDecoding *decoding, AVCodecContext *context);

/* Brings a decoded frame down from the device, unless it was asked to stay there. */
int hardware_decoding_deliver(HardwareDecoding *decoding, const AVCodecContext *context,
                              AVFrame *frame);
