/* Draws a frame's detections on it: outlines, and captions with label, track, score and attributes.
 */
#pragma once

#include <libavutil/frame.h>

/* Starts zeroed. */
typedef struct BoxDrawing {
    int told_of_font;
} BoxDrawing;

/* An Observer's `frame`; `drawing` is a BoxDrawing. */
int draw_boxes(void *drawing, AVFrame *frame);
