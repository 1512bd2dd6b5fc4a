/* A libavfilter graph with one way in and one way out, for video or audio; and the parts to build
 * one with more. */
#pragma once

#include <libavfilter/avfilter.h>
#include <libavutil/bprint.h>

#include "media/timing.h"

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

/* ---- For graphs with any number of ends ---- */

typedef struct GraphEnds {
    AVFilterInOut *inputs, *outputs;
} GraphEnds;

/* Makes and joins the filters. `shown` stands for the text in an error. The caller frees *made and
 * the ends, even after a failure. */
int graph_make(AVFilterGraph **made, const GraphSettings *settings, const char *shown,
               GraphEnds *ends);
void graph_ends_free(GraphEnds *ends);

/* These close an open end, and give an AVERROR. */
int graph_add_source(const AVFilterInOut *end, const AVFrame *frame, AVRational rate,
                     AVFilterContext **source);
int graph_add_sink(const AVFilterInOut *end, AVFilterContext **sink);

/* Refuses a configured graph in which FFmpeg's scaler would spoil the picture. */
int graph_check_conversions(const AVFilterGraph *filters);

/* Fills in an empty frame with what the sink of a configured graph will give. */
int sink_describe(AVFilterContext *sink, AVFrame *frame);

/* ---- For frames of video or sound ---- */

/* Makes a frame like this one, with no data. The caller frees *like, even after a failure. */
int frame_describe(AVFrame **like, const AVFrame *frame);

/* The first is in the frame's time base, and the second in AV_TIME_BASE units. */
int64_t frame_length(const AVFrame *frame);
int64_t frame_end_time(const AVFrame *frame);

/* Writes the filters, each with a comma after it, that cut sound to a window. */
void print_sound_trim(AVBPrint *text, TimeWindow window);
