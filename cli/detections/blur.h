/* --blur: a stage of the chain that hides what the filters before it have found. */
#pragma once

#include "detections/hider.h"
#include "job.h"

/* Set the rules, and zero the rest. */
typedef struct Blurring {
    HidingRules rules;
    int converts;
} Blurring;

/* Makes the job hide the objects in what its chain gives so far. `blurring` outlives the run. */
int blur_objects_in(Job *job, Blurring *blurring);
