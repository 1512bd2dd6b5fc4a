/* The EXIF orientation of PNG, WebP and TIFF pictures. Up to 8.0, FFmpeg reads only JPEG's. */
#pragma once

#include <libavcodec/codec_id.h>
#include <libavcodec/packet.h>
#include <libavutil/frame.h>

/* From 1 to 8, or 0 if the picture has none. */
int exif_orientation_in(const AVPacket *picture, enum AVCodecID codec);

/* Gives the frame the display matrix for an orientation, unless it has one. */
int exif_orientation_to_frame(AVFrame *frame, int orientation);
