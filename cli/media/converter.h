/* Decodes an audio or subtitle stream, and encodes it again. Or encodes frames of sound. */
#pragma once

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>

#include "media/container.h"
#include "media/filter_graph.h"
#include "media/input.h"
#include "media/settings.h"
#include "media/stream_decoder.h"

/* Zero it, and fill in the first group. */
typedef struct Converter {
    Input *input;
    const AVStream *from;  /* NULL for frames: then audio_open stands for converter_open */
    TimeWindow read, kept; /* sound is cut to these, before and after its filters */
    const AVCodec *codec;
    Settings *settings;
    StreamPlace place;
    int wants_global_header;
    AudioForm form; /* unless -ar or -ac says otherwise */
    /* From this time on, silence fills every gap; AV_NOPTS_VALUE leaves them to the timestamps. */
    int64_t unbroken_from;
    PacketSink sink;
    void *opaque;

    StreamDecoder decoder;
    AVCodecContext *encoder;
    int is_finished;
    AVPacket *packet;
    /* For audio. */
    AVFrame *frame;
    FilterGraph graph;
    const char *filters;
    int64_t next_output; /* in samples */
} Converter;

int converter_open(Converter *converter);

int converter_send(Converter *converter, const AVPacket *packet);

/* `like` describes the frames, and need hold no data. The second is a FrameSink. */
int audio_open(Converter *converter, const AVFrame *like);
int audio_send_frame(void *opaque, AVFrame *frame);

/* Ends the input, and encodes what the filters still give until `until`. May be repeated. */
int audio_drain(Converter *converter, int64_t until, int *is_over);

/* Ends the stream, unless that has been done or it never began. A filter such as apad, which would
 * go on for ever, is stopped at `end`. */
int converter_finish(Converter *converter, int64_t end);

void converter_close(Converter *converter);

/* ---- For the two kinds ---- */

/* Replaces `encoder` with a new one, for the caller to describe and then start. */
int converter_new_encoder(Converter *converter);
/* Gives a status, and in *result the AVERROR of an encoder that refuses. */
int converter_start_encoder(Converter *converter, int *result);
int converter_fail(const Converter *converter, int error);

int audio_finish(Converter *converter, int64_t end);
int subtitles_open(Converter *converter);
int subtitles_send(Converter *converter, const AVPacket *packet);
