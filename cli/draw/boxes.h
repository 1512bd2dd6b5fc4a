/* Draws a frame's detections on it: boxes, shapes, and captions with label, track, score and
 * attributes. */
#pragma once

#include "job.h"

/* Starts zeroed. */
typedef struct BoxDrawing {
    int converts, told_of_font;
} BoxDrawing;

/* Makes the job draw on what its chain gives so far. `drawing` outlives the run. */
int draw_boxes_in(Job *job, BoxDrawing *drawing);

/* Makes the chain turn frames into RGB from the first that no canvas takes. *converts starts as 0,
 * and outlives the run. */
int make_frames_drawable(Chain *chain, int *converts);
