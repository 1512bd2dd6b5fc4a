/* Encoder settings that keep what a model has added, without becoming the slowest step. */
#pragma once

#include <libavcodec/avcodec.h>

#include "media/settings.h"
#include "pictures/picture.h"

/* Call it before the user's settings are applied. If they choose a quality or a bit rate in any
 * way, only the speed is set. */
int tune_encoder(AVCodecContext *codec, Settings *settings, const StreamPlace *place);

/* Whether -q means nothing to the encoder, whose quality is set with -crf. */
int ignores_quantiser(const AVCodec *codec);

/* The same, for a library that encodes pictures. */
void tune_picture_writer(PictureWriter *writer, const PictureFormat *format);

/* Keeps a lossless WebP picture lossless, and a compressed TIFF picture compressed. */
void tune_like_input(AVCodecContext *codec, const PictureFacts *input, const Settings *settings);

/* For -live. Call it before the user's options are set, which then win. */
int tune_for_low_delay(AVCodecContext *codec);
