/* Decodes an audio or subtitle stream, and encodes it again. */
#pragma once

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>

#include "media/container.h"
#include "media/filter_graph.h"
#include "media/input.h"
#include "media/settings.h"

/* Zero it, and fill in the first group. */
typedef struct Converter {
    Input *input;
    const AVStream *from;
    const AVCodec *codec;
    Settings *settings;
    StreamPlace place;
    int wants_global_header;
    AudioForm form; /* unless -ar or -ac says otherwise */
    /* From this time on, silence fills every gap; AV_NOPTS_VALUE leaves them to the timestamps. */
    int64_t unbroken_from;
    PacketSink sink;
    void *opaque;

    AVCodecContext *decoder, *encoder;
    AVPacket *packet;
    /* For audio. */
    AVFrame *frame;
    FilterGraph graph;
    const char *filters;
    int64_t next_input, next_output; /* in samples */
} Converter;

int converter_open(Converter *converter);

int converter_send(Converter *converter, const AVPacket *packet);

/* Ends the stream. A filter such as apad, which would go on for ever, is stopped at `end`. */
int converter_finish(Converter *converter, int64_t end);

void converter_close(Converter *converter);

/* ---- For the two kinds ---- */

/* Replaces `encoder` with a new one, for the caller to describe and then start. */
int converter_new_encoder(Converter *converter);
/* Gives a status, and in *result the AVERROR of an encoder that refuses. */
int converter_start_encoder(Converter *converter, int *result);
int converter_fail(const Converter *converter, int error);

int audio_open(Converter *converter);
int audio_send(Converter *converter, const AVPacket *packet);
int audio_finish(Converter *converter, int64_t end);
int subtitles_open(Converter *converter);
int subtitles_send(Converter *converter, const AVPacket *packet);
