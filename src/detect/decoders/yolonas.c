/* YOLO-NAS, in the three forms that super-gradients exports. Boxes are corners in pixels. An export
 * with its own pre-processing takes bytes. */
#include "detect/decoders/counted.h"

/* Before suppression: a box, and a probability for each class, in each cell of a pyramid. Any
 * further outputs are what those were made from. */
static Fit fit_raw(const Head *head, Candidates *found, VinferError *why)
{
    Table boxes, scores;
    if (head->count < 2 || !as_table(&head->outputs[0], &boxes) ||
        !as_table(&head->outputs[1], &scores))
        return FIT_NONE;
    if (boxes.columns != 4 || output_named(head, "score") == head->outputs) {
        const Table first = boxes;
        boxes = scores;
        scores = first;
    }
    if (boxes.columns != 4 || boxes.rows != scores.rows ||
        !class_count(head->hints, scores.columns, why))
        return FIT_NONE;
    *found = (Candidates){boxes.rows,
                          row_field(&boxes, 0),
                          BOX_CORNERS,
                          .classes = row_field(&scores, 0),
                          .class_coding = CLASS_SCORES,
                          .class_count = scores.columns};
    return fills_pyramid(head, boxes.rows, 1) || output_named(head, "pre_nms") ? FIT_LIKELY
                                                                               : FIT_FORCED;
}

static Fit fit_batch(const Head *head, Candidates *found, VinferError *why)
{
    (void)why;
    static const CountedOrder order = {.count = 0, .boxes = 1, .scores = 2, .classes = 3};
    if (!describe_counted(head, &order, found))
        return FIT_NONE;
    found->box_coding = BOX_CORNERS;
    return has_yolonas_names(head) ? FIT_LIKELY : FIT_POSSIBLE;
}

/* A row for each object: picture, corners, score, class. */
static Fit fit_flat(const Head *head, Candidates *found, VinferError *why)
{
    (void)why;
    Table table;
    if (!flat_table(head, &table))
        return FIT_NONE;
    *found = (Candidates){table.rows, row_field(&table, 1), BOX_CORNERS,
                          .score = row_field(&table, 5), .classes = row_field(&table, 6)};
    return output_named(head, "flat_predictions") ? FIT_LIKELY : FIT_POSSIBLE;
}

const BoxDecoder yolonas_decoder = {&letterboxed_rgb, SUPPRESS_AT_IOU, .fit = fit_raw};
const BoxDecoder yolonas_batch_decoder = {&letterboxed_rgb, .fit = fit_batch};
const BoxDecoder yolonas_flat_decoder = {&letterboxed_rgb, .fit = fit_flat};
