/* A detection model, understood: its type, how it is fed, and how its outputs are read. */
#pragma once

#include "detect/model_type.h"
#include "filters/analysis/class_set.h"

typedef struct DetectSettings {
    float confidence, iou, scene;
    char *labels, *anchors, *classes;
    int model_type, task, cell_w, cell_h, nb_classes;
    int input_size, every, track, doubtful, predict, shapes, plain_labels;
} DetectSettings;

/* Starts zeroed. Constant once open, but for `names`, which workers do not use. */
typedef struct Detector {
    Reading reading;
    Hints hints;
    float *anchors;
    int long_side; /* that the options or the metadata ask for; 0 for the type's own */
    CropStyle style;
    ClassNames names;
    ClassSet wanted;
} Detector;

/* What a detector finds in one frame. Starts zeroed. */
typedef struct Findings {
    BoxList boxes; /* in fractions of the frame */
    ShapeList shapes;
} Findings;

/* By ModelTask. */
extern const VinferNamedValue task_names[];

/* Checks what needs no model, and reads the labels. */
int detector_configure(Detector *detector, const Filter *filter, VinferError *error);

/* Finds or checks the model type. */
int detector_open(Detector *detector, const Filter *filter, VinferError *error);

Placement detector_place(const Detector *detector, const Filter *filter, int width, int height);

/* From the outputs for a frame to its boxes that score `threshold` or more. */
int detector_read(const Detector *detector, const Filter *filter, const VinferTensor *outputs,
                  const Placement *placement, float threshold, Findings *findings,
                  VinferError *error);

void detector_free(Detector *detector);
