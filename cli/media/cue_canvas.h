/* Turns subtitles that are pictures, as on DVD and Blu-ray, into transparent video for a graph to
 * lay over the film. */
#pragma once

#include "media/stream_decoder.h"

/* Zeroed, it is closed. */
typedef struct CueCanvas {
    StreamDecoder *decoder;
    int width, height;
    AVFrame *shown; /* its pts is that of the last frame given */
    int64_t until;  /* when it is to be wiped */
} CueCanvas;

int cue_canvas_open(CueCanvas *canvas, StreamDecoder *decoder);

/* Takes every packet of the input, and NULL at its end. Those of other streams make it repeat its
 * frame, since a filter would otherwise hold the film back until the next cue. */
int cue_canvas_send(CueCanvas *canvas, const AVPacket *packet, FrameSink sink, void *opaque);

void cue_canvas_describe(const CueCanvas *canvas, AVFrame *frame);

void cue_canvas_close(CueCanvas *canvas);
