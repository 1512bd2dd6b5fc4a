/* The video decoder. Its frames say all there is to know about them: time base, timestamp,
 * duration, aspect ratio, field order, colour matrix and the stream's side data. */
#pragma once

#include <libavcodec/avcodec.h>

#include "media/hardware/decoding.h"
#include "media/picture_decoder.h"

/* Takes what a frame holds, and leaves it empty. */
typedef int (*FrameSink)(void *opaque, AVFrame *frame);

/* Zeroed, it is closed. */
typedef struct Decoder {
    AVCodecContext *codec;
    Input *input;
    AVStream *stream;
    AVFrame *frame;
    AVRational rate;
    int retimes;                         /* -r before -i: frames get new timestamps, at `rate` */
    int64_t frames;                      /* decoded so far */
    int64_t base_pts, frames_since_base; /* for frames that lack a timestamp */
    int matrix_was_guessed;              /* settled by the first frame */
    int64_t latest_pts;                  /* of the packets */
    int is_draining;
    int64_t rounds_done; /* of -stream_loop */
    HardwareDecoding hardware;
    PictureDecoder pictures;
    FrameSink sink; /* and its `opaque`, during decoder_send */
    void *opaque;
} Decoder;

int decoder_open(Decoder *decoder, Input *input, AVStream *stream, int threads);

/* Starts over, on the same stream of an input that was reopened. */
int decoder_restart(Decoder *decoder, AVStream *stream, int threads);

/* A NULL packet ends the stream. Damage is skipped, and counted in the input. */
int decoder_send(Decoder *decoder, const AVPacket *packet, FrameSink sink, void *opaque);

/* Fills in what the container says of the frames, with no picture: for a stream that has none. */
void decoder_describe(const Decoder *decoder, AVFrame *frame);

void decoder_close(Decoder *decoder);
