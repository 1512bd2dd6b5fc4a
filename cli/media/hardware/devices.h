/* The process's hardware devices, for FFmpeg's decoders, filters and encoders.
 *
 * As in FFmpeg, each has a name, and is made by -init_hw_device or by the first user of its type.
 * They last until the process ends, so the references given here are borrowed. Thread-safe. */
#pragma once

#include <libavutil/hwcontext.h>

/* Takes a value of -init_hw_device: TYPE[=NAME][:DEVICE][,KEY=VALUE...] or TYPE[=NAME]@SOURCE. One
 * that was taken before is passed over, since each file of a folder reads the command line anew. */
int hardware_add_device(const char *description);

/* Takes a value of -filter_hw_device. */
int hardware_choose_for_filters(const char *name);

/* The chosen device, else the one made last; NULL if there is none. */
AVBufferRef *hardware_for_filters(void);

/* NULL if there is none. */
AVBufferRef *hardware_named(const char *name);
AVBufferRef *hardware_of_type(enum AVHWDeviceType type);

/* Finds a device of the type, or makes one. `address` says which, as that type spells it, or is
 * NULL for any. Prints nothing of its own, and gives an AVERROR. */
int hardware_open(AVBufferRef **device, enum AVHWDeviceType type, const char *address);

/* Reads the name of a type, or names `option` in a usage error. */
int hardware_parse_type(const char *option, const char *name, enum AVHWDeviceType *type);

static inline enum AVHWDeviceType hardware_type(const AVBufferRef *device)
{
    return ((const AVHWDeviceContext *)device->data)->type;
}
