/* Where the parts of each possible object lie in a detector's outputs. Nearly all detectors differ
 * only in this description, so one loop reads them all. */
#pragma once

#include <stddef.h>

#include "detect/head.h"
#include "detect/mask.h"

/* Value i of candidate c is at[c * step + i * stride]. */
typedef struct Field {
    const float *at; /* NULL for a field that the model does not have */
    ptrdiff_t step, stride;
} Field;

static inline float field_value(const Field *field, int candidate, int index)
{
    return field->at[candidate * field->step + index * field->stride];
}

typedef enum BoxCoding {
    BOX_CENTRE_AND_SIZE,
    BOX_CORNERS,         /* left, top, right, bottom */
    BOX_CORNERS_Y_FIRST, /* top, left, bottom, right */
} BoxCoding;

typedef enum ClassCoding {
    CLASS_NUMBER,   /* one value, which is the class */
    CLASS_SCORES,   /* a probability for each, of which the best counts */
    CLASS_SIGMOIDS, /* a logit for each, and each class that passes is an object */
    CLASS_SOFTMAX,  /* logits for the classes, and one more for "no object" */
} ClassCoding;

typedef struct Candidates {
    int count;
    Field box;
    BoxCoding box_coding;
    bool in_fractions; /* of the input, not in its pixels */
    Field score;       /* if classes have scores too, the two are multiplied */
    Field classes;
    ClassCoding class_coding;
    int class_count; /* 0 if the outputs do not tell */

    Field angle;
    Field keypoints; /* x, y and perhaps a score, for each */
    int keypoint_count, keypoint_size;
    /* A mask is the sum of all planes, so weighted; with no weights, the candidate's own plane. */
    Field mask_weights;
    MaskPlanes masks;
} Candidates;

/* Adds the boxes that score `threshold` or more, in pixels of the input. */
int candidates_decode(const Head *head, const Candidates *found, float threshold, BoxList *boxes,
                      VinferError *error);

/* Adds the key points, outlines or corners of one of those boxes, in pixels of the input. */
int candidates_trace(const Head *head, const Candidates *found, const Box *box, ShapeList *shapes,
                     VinferError *error);
