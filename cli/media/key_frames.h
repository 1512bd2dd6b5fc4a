/* -force_key_frames: a list of times, `expr:EXPRESSION` or `source`, as in FFmpeg. HLS and the
 * segment muxer can cut only at a key frame. */
#pragma once

#include <libavutil/eval.h>
#include <libavutil/frame.h>

/* Zeroed, it forces none. */
typedef struct KeyFrames {
    int follows_source;
    int64_t *times; /* rising, in AV_TIME_BASE units */
    int count, next;
    AVExpr *expression;
    double values[5]; /* of its variables */
    int64_t first_pts;
} KeyFrames;

/* `text` may be NULL. */
int key_frames_open(KeyFrames *keys, const char *text);

/* Takes every frame, in order. `time` is its place in the output. */
int key_frames_force(KeyFrames *keys, const AVFrame *frame, int64_t time);

void key_frames_close(KeyFrames *keys);
