/* What the verbs choose so that an MP4 or 3GP file plays on phones, on televisions and in browsers.
 * Options that the user gives win. */
#pragma once

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>

#include "media/config.h"

/* Whether the job is to write such a file. */
int must_be_playable(const OutputConfig *config, const AVOutputFormat *container);

/* The video codec in place of the container's `usual` one. */
enum AVCodecID playable_codec(enum AVCodecID usual);

/* The pixel format for frames like this one; AV_PIX_FMT_NONE where there is no need to choose. */
enum AVPixelFormat playable_format(const AVFrame *frame, const AVCodec *codec);

void playable_set_tag(AVCodecContext *encoder);

/* Tell of what was kept as it is, though few players take it. */
void playable_check_video(const AVCodecContext *encoder);
void playable_check_sound(const AVStream *copied);
