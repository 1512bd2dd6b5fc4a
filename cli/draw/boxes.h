/* Draws a frame's detections on it: boxes, shapes, and captions with label, track, score and
 * attributes. */
#pragma once

#include <libavutil/frame.h>

/* Starts zeroed. */
typedef struct BoxDrawing {
    int told_of_font;
} BoxDrawing;

/* `drawing` is a BoxDrawing. The frame has a format that a canvas takes. */
int draw_boxes(void *drawing, AVFrame *frame);
