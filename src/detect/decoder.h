/* A kind of detector: how it wants its input, and how its outputs become boxes. To add one, write a
 * file in decoders/, and list it here and in model_type.c. */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "base/error.h"
#include "detect/box.h"
#include "detect/placement.h"
#include "detect/scores.h"

/* What the options and the model's metadata say. Zero or NULL where they are silent. */
typedef struct Hints {
    int classes, cell_width, cell_height;
    const float *anchors; /* width, height, width, ... */
    int anchor_count;     /* of pairs */
    int named_classes;    /* how many the metadata names */
    bool extra_fields;    /* masks or key points follow the classes */
    bool end_to_end;
} Hints;

/* A detector's outputs for one picture. */
typedef struct Head {
    const VinferTensor *outputs; /* of floats, with known shapes */
    int count;
    int width, height; /* of the input */
    const Hints *hints;
} Head;

/* What most published models have. */
enum { COCO_CLASSES = 80, END_TO_END_ROWS = 300 };

typedef enum Fit {
    FIT_NONE,
    FIT_FORCED, /* can be read so, but model_type=auto would not */
    FIT_POSSIBLE,
    FIT_LIKELY,
} Fit;

typedef enum Suppression {
    SUPPRESS_NOTHING,
    SUPPRESS_AT_IOU,
    SUPPRESS_AT_CONFIDENCE, /* unless `iou` is set */
} Suppression;

typedef struct InputStyle {
    Framing framing;
    bool bgr; /* but RGB for TensorFlow graphs, if `rgb_for_tensorflow` */
    bool rgb_for_tensorflow;
    bool antialias;
    float padding;           /* on the 0-255 scale */
    float mean[3], scale[3]; /* a scale of 0 means 1 */
} InputStyle;

typedef struct Decoder {
    const char *expects;    /* the outputs, for messages */
    const char *only_label; /* of a kind that has one class */
    InputStyle input;
    Suppression suppression;
    bool needs_anchors;

    /* Judges by shapes, and by values unless the outputs' data is NULL. With FIT_NONE, it may say
     * in `why` what `expects` does not. */
    Fit (*fit)(const Head *head, VinferError *why);
    /* Adds the boxes that score `threshold` or more, in pixels of the input. The shapes fit. */
    int (*decode)(const Head *head, float threshold, BoxList *boxes, VinferError *error);
} Decoder;

extern const Decoder ssd_decoder, yolo_decoder, yolov3_decoder, yolov4_decoder, yolov5_decoder,
    yolov8_decoder, end2end_decoder, yolox_decoder, yunet_decoder, detr_decoder;

/* ---- What decoders share ---- */

/* An output whose dimensions before the last two are all 1. */
typedef struct Table {
    const float *values;
    int rows, columns;
} Table;

bool as_table(const VinferTensor *tensor, Table *table);

/* The model's one output, or its first if the others hold masks. */
bool only_table(const Head *head, Table *table);

/* The first output whose name contains `word`, in any letter case; NULL for none. */
const VinferTensor *output_named(const Head *head, const char *word);

/* Cells in the grids of strides 8, 16, ... up to `last_stride`. */
int pyramid_cells(const Head *head, int last_stride);

/* Whether `count` is that of the cells in a usual pyramid, with `per_cell` candidates in each. */
bool fills_pyramid(const Head *head, int count, int per_cell);

/* How many of the `available` fields after a candidate's box are classes; 0 if they cannot be. */
int class_count(const Hints *hints, int available, VinferError *why);

/* The fit of a table of `candidates`, each with `fields` values of which `box_fields` come before
 * the classes, for a kind that usually has `per_cell` candidates in each cell of a pyramid. */
Fit fit_candidates(const Head *head, int candidates, int fields, int box_fields, int per_cell,
                   VinferError *why);

/* A class that a model gives as a float; -1, which no box may have, if it is not one. */
static inline int class_number(float value)
{
    return value >= 0 && value < 0x1p30f ? (int)lrintf(value) : -1;
}

/* A box as YOLOX and YuNet code it, in a grid that is `width` cells wide. */
static inline Box box_from_cell(const float *raw, int cell, int width, int stride, float score,
                                int class_id)
{
    const int column = cell % width, row = cell / width;
    return box_around((raw[0] + column) * stride, (raw[1] + row) * stride, expf(raw[2]) * stride,
                      expf(raw[3]) * stride, score, class_id);
}

/* From fractions of the input to its pixels. */
static inline Box box_in_pixels(const Head *head, Box box)
{
    box.x0 *= head->width;
    box.x1 *= head->width;
    box.y0 *= head->height;
    box.y1 *= head->height;
    return box;
}

/* Ultralytics' input, which several kinds share. */
#define LETTERBOXED_RGB                                                                           \
    {                                                                                             \
        .framing = {FITTING_CENTRE, .long_side = 640, .multiple = 32}, .padding = 114, .scale = { \
            255,                                                                                  \
            255,                                                                                  \
            255                                                                                   \
        }                                                                                         \
    }
