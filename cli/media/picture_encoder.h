/* The encoder's part for picture files. It stands between FFmpeg's encoder and the muxer, and hands
 * each packet to the picture's format together with the notes of its frame. Where a library does
 * the encoding, FFmpeg's encoder is only a stand-in that wraps the frames. */
#pragma once

#include <libavutil/fifo.h>

#include "media/timing.h"
#include "pictures/picture.h"

/* Zero it, and fill in the first five. With no `format`, packets pass as they are. */
typedef struct PictureEncoder {
    const PictureFormat *format;
    PictureWriter writer;
    int captions_each; /* each packet is a file, or a page; else only the first has notes */
    PacketSink sink;
    void *opaque;

    AVFifo *frames; /* of AVFrame *, for the packets that are yet to come */
    AVPacket *held; /* the latest, if frames are joined */
    int64_t seen, packets;
    int64_t start; /* of the first frame */
} PictureEncoder;

/* Sees each frame before FFmpeg's encoder does. Its times are in the writer's time base. */
int picture_encoder_see(PictureEncoder *encoder, const AVFrame *frame, int64_t pts,
                        int64_t duration);

/* Takes a packet from FFmpeg's encoder. */
int picture_encoder_pass(PictureEncoder *encoder, AVPacket *packet);

int picture_encoder_finish(PictureEncoder *encoder);
void picture_encoder_close(PictureEncoder *encoder);
