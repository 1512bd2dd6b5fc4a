/* One way to read a detector: the input that its makers give it, and how its outputs become boxes.
 * A model_type has a decoder for each form in which that family is exported. To add one, write it
 * in decoders/, and list it here and in model_type.c. */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "base/error.h"
#include "detect/candidates.h"
#include "detect/placement.h"
#include "detect/scores.h"

typedef enum Fit {
    FIT_NONE,
    FIT_FORCED, /* can be read so, but model_type=auto would not */
    FIT_POSSIBLE,
    FIT_LIKELY,
} Fit;

typedef enum SuppressionRule {
    SUPPRESS_NOTHING,
    SUPPRESS_AT_IOU,
    SUPPRESS_AT_CONFIDENCE, /* unless `iou` is set */
} SuppressionRule;

typedef struct InputStyle {
    Framing framing;
    bool bgr; /* but RGB for TensorFlow graphs, if `rgb_for_tensorflow` */
    bool rgb_for_tensorflow;
    bool antialias;
    float padding;           /* on the 0-255 scale */
    float mean[3], scale[3]; /* a scale of 0 means 1 */
} InputStyle;

typedef struct BoxDecoder {
    const InputStyle *input;
    SuppressionRule suppression;
    bool needs_anchors;
    const char *only_label; /* of a kind that has one class */

    /* Judges by the hints and shapes; in a trial also by values, which can only lower the fit. It
     * describes the outputs in `found`, which starts zeroed, and may say in `why` what is amiss. */
    Fit (*fit)(const Head *head, Candidates *found, VinferError *why);

    /* For outputs that Candidates cannot describe: these replace candidates_decode and
     * candidates_trace. */
    int (*decode)(const Head *head, const Candidates *found, float threshold, BoxList *boxes,
                  VinferError *error);
    int (*trace)(const Head *head, const Candidates *found, const Box *box, ShapeList *shapes,
                 VinferError *error);
} BoxDecoder;

extern const BoxDecoder ssd_table_decoder, ssd_pair_decoder, ssd_tensorflow_decoder, yolo_decoder,
    yolov3_decoder, yolov4_decoder, yolov5_decoder, yolov8_decoder, yolov8_transposed_decoder,
    end2end_decoder, end2end_flat_decoder, yolox_decoder, yolox_decoded_decoder, yunet_decoder,
    detr_decoder, rfdetr_decoder, rtdetr_logits_decoder, rtdetr_pixels_decoder,
    rtdetr_fractions_decoder, rtdetr_ranked_decoder, rtdetr_scores_decoder, rtdetr_paddle_decoder,
    yolonas_decoder, yolonas_batch_decoder, yolonas_flat_decoder;

/* ---- What decoders share ---- */

/* What most published models have. */
enum { COCO_CLASSES = 80, END_TO_END_ROWS = 300 };

/* Ultralytics' input: RGB from 0 to 1, centred on gray. */
extern const InputStyle letterboxed_rgb;
/* That of RT-DETR, D-FINE and DEIM: RGB from 0 to 1, stretched. */
extern const InputStyle stretched_rgb;

/* An output whose dimensions before the last two are all 1. */
typedef struct Table {
    const float *values; /* may be NULL if it is empty, or only declared */
    int rows, columns;
} Table;

bool as_table(const VinferTensor *tensor, Table *table);

/* The model's one output, or the one beside its masks' prototypes. */
bool only_table(const Head *head, Table *table);

/* The model's one output, [N,7], whose rows start with the number of the picture in its batch. */
bool flat_table(const Head *head, Table *table);

/* The values from `index` on, where each candidate is a row of the table, or a column. */
Field row_field(const Table *table, int index);
Field column_field(const Table *table, int index);

/* Whether an output has one value for each of `count` candidates. */
bool as_list(const VinferTensor *tensor, int count, Field *field);

/* The first output whose name contains `word`, in any letter case; NULL for none. */
const VinferTensor *output_named(const Head *head, const char *word);

/* Whether every value of a table in a trial could be a probability. */
bool holds_probabilities(const Table *table);

/* Cells in the grids of strides 8, 16, ... up to `last_stride`. */
int pyramid_cells(const Head *head, int last_stride);

/* Whether `count` is that of the cells in a usual pyramid, with `per_cell` candidates in each. */
bool fills_pyramid(const Head *head, int count, int per_cell);

/* Whether the options or the metadata give this number of classes. */
bool is_stated(const Hints *hints, int classes);

/* `available`, unless nb_classes says otherwise: then 0. */
int class_count(const Hints *hints, int available, VinferError *why);

/* Reads `count` values of each candidate as what the model's task adds to a box: key points, the
 * weights of a mask, or an angle. False if they cannot be that. */
bool describe_extras(const Head *head, Field extras, int count, Candidates *found);

/* Describes a YOLO's table, in which each candidate has a box, an objectness if `box_fields` is 5,
 * the classes, and then any extras. The kind usually has `per_cell` candidates in each cell of a
 * pyramid. */
typedef struct YoloTable {
    Table table;
    bool in_columns; /* a candidate is a column */
    int box_fields, per_cell;
} YoloTable;

Fit fit_yolo_table(const Head *head, const YoloTable *yolo, Candidates *found, VinferError *why);

/* A row for each cell is YOLOX's shape, and that of a transposed YOLOv8 with one class more. Gives
 * the most that hints and values allow for the reading with an objectness, or that without. */
Fit fit_objectness(const Head *head, const Table *table, bool has_objectness);

static inline Fit lower_fit(Fit a, Fit b)
{
    return a < b ? a : b;
}

/* A box as YOLOX and YuNet code it, in a grid that is `width` cells wide. */
static inline Box box_from_cell(const float *raw, int cell, int width, int stride, float score,
                                int class_id)
{
    const int column = cell % width, row = cell / width;
    return box_around((raw[0] + column) * stride, (raw[1] + row) * stride, expf(raw[2]) * stride,
                      expf(raw[3]) * stride, score, class_id);
}
