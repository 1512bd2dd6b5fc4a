/* Four outputs: boxes, scores, classes, and how many of their rows are used. TensorFlow's detectors
 * and YOLO-NAS both end so. */
#pragma once

#include "detect/decoder.h"

/* The places of the outputs, for a model whose names do not tell. */
typedef struct CountedOrder {
    int count, boxes, scores, classes;
} CountedOrder;

/* Fills in all but how the boxes are coded. */
bool describe_counted(const Head *head, const CountedOrder *order, Candidates *found);

static inline bool has_yolonas_names(const Head *head)
{
    return output_named(head, "num_predictions") && output_named(head, "pred_boxes");
}
