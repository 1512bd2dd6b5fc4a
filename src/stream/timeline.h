/* FFmpeg's option `enable`: an expression that picks the frames that a filter works on.
 *
 * The others pass the model by. They keep their place in the stream, and still serve the frames
 * next to them as part of their window. For one thread at a time. */
#pragma once

#include <stdbool.h>

#include <libavutil/eval.h>
#include <libavutil/frame.h>
#include <vinfer/vinfer.h>

typedef struct TimelineSettings {
    char *enable;
} TimelineSettings;

extern const VinferOptionGroup timeline_options;

/* Zeroed, it picks every frame. */
typedef struct FramePicker {
    AVExpr *expression;
    bool counts_frames;  /* the expression has `n` in it */
    int64_t next_number; /* the `n` of the next frame */
} FramePicker;

int timeline_open(FramePicker *timeline, const TimelineSettings *settings, VinferError *error);

/* Called once for each frame, in order. */
bool timeline_picks(FramePicker *timeline, const AVFrame *frame);

void timeline_close(FramePicker *timeline);
