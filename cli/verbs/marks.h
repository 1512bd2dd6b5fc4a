/* --draw and --blur: what a job does to the objects that its filters have found. */
#pragma once

#include "detections/hider.h"
#include "draw/boxes.h"
#include "pipeline/job.h"

/* Starts zeroed. */
typedef struct Drawing {
    BoxDrawing boxes;
    int converts;
} Drawing;

/* Makes the job draw on what its chain gives so far. `drawing` outlives the run. */
int draw_boxes_in(Job *job, Drawing *drawing);

/* Set the rules, and zero the rest. */
typedef struct Blurring {
    HidingRules rules;
    int converts;
} Blurring;

/* Makes the job hide the objects in what its chain gives so far. `blurring` outlives the run. */
int blur_objects_in(Job *job, Blurring *blurring);
