/* What a container can hold. */
#pragma once

#include <libavformat/avformat.h>

/* Whether it has a place for any stream of this type. */
int container_takes_type(const AVOutputFormat *container, enum AVMediaType type);

/* Whether `stream` can be copied into `file` as it is. */
int container_takes(const AVFormatContext *file, const AVStream *stream);

/* The encoder to convert an audio or subtitle stream with, or NULL. */
const AVCodec *container_encoder_for(const AVOutputFormat *container, const AVStream *stream);

/* Makes `to` a copy of `from`, for this container. */
int container_copy_stream(const AVOutputFormat *container, AVStream *to, const AVStream *from);
