/* The decoder of a stream of sound or subtitles. Video has its own, in decoder.h. */
#pragma once

#include "media/decoder.h"

/* Zeroed, it is closed. */
typedef struct StreamDecoder {
    AVCodecContext *codec;
    Input *input;
    const AVStream *stream;
    AVFrame *frame;
    int sample_rate; /* of the last frame of sound... */
    int64_t next;    /* ...and its end, in samples */
} StreamDecoder;

/* Gives an AVERROR, and prints nothing. */
int stream_decoder_open(StreamDecoder *decoder, Input *input, const AVStream *stream);

/* Fills in what is known of the sound before any is decoded. */
int stream_decoder_describe_sound(const StreamDecoder *decoder, AVFrame *frame);

/* A NULL packet ends the stream. Times are in samples. Damage is counted in the input. */
int stream_decoder_send_sound(StreamDecoder *decoder, const AVPacket *packet, FrameSink sink,
                              void *opaque);

/* Tells whether the packet held a cue, which the caller then frees. */
int stream_decoder_read_cue(StreamDecoder *decoder, const AVPacket *packet, AVSubtitle *cue);

void stream_decoder_close(StreamDecoder *decoder);
