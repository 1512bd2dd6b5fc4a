/* What FFmpeg does not read of TIFF and EXIF data. Up to 8.0, it knows only JPEG's orientation. */
#pragma once

#include <libavcodec/codec_id.h>
#include <libavcodec/packet.h>
#include <libavutil/frame.h>

/* From 1 to 8, or 0 if the picture has none. */
int exif_orientation_in(const AVPacket *picture, enum AVCodecID codec);

int tiff_has_more_pages(const AVPacket *picture);

/* Gives the frame the display matrix for an orientation, unless it has one. */
int exif_orientation_to_frame(AVFrame *frame, int orientation);
