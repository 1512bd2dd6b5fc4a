/* Which streams go to an output, by -map, -vn, -an, -sn and -dn. Without -map, a simple job keeps
 * every stream of its input, and any other takes the best of each type, as FFmpeg does. */
#pragma once

#include "media/input.h"

/* An output of -filter_complex. */
typedef struct GraphOutlet {
    const char *label; /* or NULL */
    enum AVMediaType type;
    int is_taken;
} GraphOutlet;

/* What there is to choose from. */
typedef struct Offer {
    Input **inputs;
    GraphOutlet *outlets;
    int input_count, outlet_count;
} Offer;

/* A stream of an input, or else an outlet. */
typedef struct Choice {
    Input *input;
    AVStream *stream;
    int outlet;
    enum AVMediaType type;
} Choice;

typedef struct Selection {
    Choice *items; /* in the output's order; free with av_free */
    int count;
    const Choice *video; /* the main one, which in a simple job is filtered; or NULL */
    int leaves_still;    /* of a motion photo */
} Selection;

/* Replaces what `selection` holds; it starts zeroed. The first output to choose gets the outlets
 * that have no label. `format` is NULL if there is no file to write. */
int select_streams(Selection *selection, Offer *offer, OutputConfig *config,
                   const AVOutputFormat *format);

/* The stream that a label such as "1:v" names, for an input of a graph. */
int find_labelled_stream(const Offer *offer, const char *label, enum AVMediaType type,
                         Choice *found);

int is_cover_art(const AVStream *stream);

/* Whether -vn, -an, -sn or -dn leaves out this type. */
int is_dropped(enum AVMediaType type, const FileOptions *file);

/* Whether the format holds video, other than a cover. */
int format_takes_video(const AVOutputFormat *format);
