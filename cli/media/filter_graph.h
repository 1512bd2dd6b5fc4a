/* A libavfilter graph with one way in and one way out, for video or audio. */
#pragma once

#include <libavfilter/avfilter.h>

typedef struct GraphSettings {
    const char *text;
    const char *scaler_flags; /* or NULL */
    AVRational rate;          /* of video, if known */
    int threads;
    enum AVColorSpace matrix; /* for YUV that it makes from RGB; 0 leaves that to FFmpeg */
} GraphSettings;

/* Zeroed, it is closed. */
typedef struct FilterGraph {
    AVFilterGraph *filters;
    AVFilterContext *source, *sink;
    AVFrame *input; /* describes the frames that it was built for */
} FilterGraph;

/* Builds the filters without joining them to a stream, to find mistakes early. */
int graph_check(const char *text);

/* `frame` describes the input, time base included; it need hold no data. */
int graph_open(FilterGraph *graph, const GraphSettings *settings, const AVFrame *frame);

/* Whether the graph is open, and was built for frames like this one. */
int graph_fits(const FilterGraph *graph, const AVFrame *frame);

void graph_close(FilterGraph *graph);
