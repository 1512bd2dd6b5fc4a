/* Chooses the frames' form for an encoder, and converts those that differ from it. */
#pragma once

#include <libavformat/avformat.h>

#include "media/filter_graph.h"

typedef struct PictureForm {
    int width, height;
    enum AVPixelFormat format;
    enum AVColorRange range;
    enum AVColorSpace matrix;
} PictureForm;

/* Keeps as much of `frame` as the encoder and container can. In `wanted`, which is the user's
 * word, only format, range and matrix count, and each may be unspecified. `source`
 * is the input's matrix, for frames that have become RGB, or 0. `formats` are those that the codec
 * takes, or NULL for any. */
PictureForm choose_form(const AVFrame *frame, PictureForm wanted, enum AVColorSpace source,
                        const AVCodec *codec, const enum AVPixelFormat *formats,
                        const AVOutputFormat *container);

/* Whether a frame needs no conversion. */
int has_form(const AVFrame *frame, const PictureForm *form);

/* Zero it, and fill in the first four. */
typedef struct Conformer {
    PictureForm form;
    const char *scaler_flags;
    int threads;
    int blends_alpha; /* onto white, if the form has none; else it is just dropped */
    int has_blended;
    FilterGraph graph;
} Conformer;

/* Converts in place. */
int conform(Conformer *conformer, AVFrame *frame);
