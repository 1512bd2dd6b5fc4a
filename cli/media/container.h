/* What a container can hold. */
#pragma once

#include <libavformat/avformat.h>

#include "media/config.h"

#define MP4_FAMILY "mp4,mov,ipod,3gp,3g2,psp,f4v,ismv"

/* The format that the packets end up in: `format` itself, unless it hands them to another muxer, as
 * segment and hls do. For tee, that of its first output. */
const AVOutputFormat *container_inside(const AVOutputFormat *format, FileOptions *output);

/* Whether it counts frames and samples, and cannot store their timestamps. */
int has_constant_rate(const AVOutputFormat *container);

/* Whether it hashes or drops packets, whatever is in them. */
int container_takes_anything(const AVOutputFormat *container);

/* Whether it has a place for any stream of this type. */
int container_takes_type(const AVOutputFormat *container, enum AVMediaType type);

/* Whether `stream` can be copied as it is into `file`, whose packets end up in `container`. */
int container_takes(const AVFormatContext *file, const AVOutputFormat *container,
                    const AVStream *stream);

/* The one form of audio that some containers take; 0 where they take any. */
typedef struct AudioForm {
    int rate, channels;
} AudioForm;

AudioForm container_audio_form(const AVOutputFormat *container);

/* The usual encoder to convert an audio or subtitle stream with, or NULL. */
const AVCodec *container_encoder_for(const AVFormatContext *file, const AVOutputFormat *container,
                                     const AVStream *stream);

int is_lossless(enum AVCodecID codec);

/* An encoder that keeps lossless audio lossless, or surround sound whole, where the usual one
 * would not; or NULL. */
const AVCodec *container_faithful_encoder(const AVFormatContext *file,
                                          const AVOutputFormat *container, const AVStream *stream);

/* Makes `to` a copy of `from`, for this container. */
int container_copy_stream(const AVOutputFormat *container, AVStream *to, const AVStream *from);
