/* The frames around the one that is being made.
 *
 * Frames are pushed as they are sent, and wait here until those that follow them have come. The
 * window then moves over them one at a time. It never looks across a cut or past either end of the
 * stream: there, the nearest frame of the same shot stands in. For one thread at a time. */
#pragma once

#include <stdbool.h>

#include <libavutil/frame.h>

enum { MAX_WINDOW = 32 };

/* One frame of the stream. */
typedef struct Moment {
    AVFrame *frame;
    AVBufferRef *prepared; /* what the filter has made of it, if anything */
    int64_t number;        /* from 0 at the start of the stream */
    bool starts_shot;
    bool forgets;     /* see vinfer_filter_forget */
    bool is_bypassed; /* see timeline.h */
} Moment;

/* Starts zeroed, and then holds one frame. */
typedef struct Window {
    int before, after; /* frames on either side; fewer than MAX_WINDOW together */
    bool ended;        /* no more will be pushed */

    Moment moments[MAX_WINDOW];
    int count, current;
} Window;

/* Whether the current frame has all that will follow it. */
bool window_is_ready(const Window *window);

/* Takes what the moment refers to. The window must not be ready. */
void window_push(Window *window, Moment moment);

/* The frame `offset` after the current one, or the nearest to it in the same shot. */
const Moment *window_at(const Window *window, int offset);

/* The frame after the current one, even across a cut; NULL at the end of the stream. */
const Moment *window_next(const Window *window);

void window_advance(Window *window);

/* Drops every frame, for a new stream. */
void window_clear(Window *window);

void moment_free(Moment *moment);
