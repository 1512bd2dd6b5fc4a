/* A detector's outputs for one picture, with all else that is known of the model. */
#pragma once

#include <stdbool.h>

#include <vinfer/module.h>

/* What a model finds besides boxes. The names are Ultralytics'. */
typedef enum ModelTask { TASK_AUTO, TASK_DETECT, TASK_SEGMENT, TASK_POSE, TASK_OBB } ModelTask;

/* What the options and the model's metadata say. Zero or NULL where they are silent. */
typedef struct Hints {
    int classes, cell_width, cell_height;
    const float *anchors; /* width, height, width, ... */
    int anchor_count;     /* of pairs */
    int named_classes;    /* how many the metadata names */
    int labelled_classes; /* how many the label file names, which may be another model's */
    ModelTask task;
    int keypoints, keypoint_size; /* how many an object has, and the values of each */
    bool end_to_end;              /* the model gives each object once */
    bool is_rtdetr;
    bool takes_size; /* it has an input for the picture's size, and scales its boxes to that */
} Hints;

typedef struct Head {
    const VinferTensor *outputs; /* of floats, with known shapes */
    int count;
    int width, height; /* of the input */
    const Hints *hints;
    bool is_trial; /* the outputs are those for a blank picture, and may be judged by values */
} Head;
