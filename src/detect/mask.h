/* From a segmentation model's coarse planes to polygons around an object. */
#pragma once

#include <stddef.h>

#include "detect/shapes.h"

/* Planes of logits, one after another, each of which covers the model's whole input. */
typedef struct MaskPlanes {
    const float *values;
    int count, width, height;
} MaskPlanes;

/* The object is where the weighted sum of the planes is positive. */
typedef struct Mask {
    MaskPlanes planes;
    const float *weights;
    ptrdiff_t weight_stride;
    int input_width, input_height;
} Mask;

/* Adds an outline for each part of the mask that lies in the box, largest first, in pixels of the
 * input. Holes are left out. */
int mask_trace(const Mask *mask, const Box *box, ShapeList *shapes, VinferError *error);
