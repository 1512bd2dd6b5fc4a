/* DETR: for each query, logits whose last class means "no object", and a box in fractions. */
#include "detect/decoder.h"

static bool find_tables(const Head *head, Table *logits, Table *boxes)
{
    const VinferTensor *first = output_named(head, "logits"), *second = output_named(head, "boxes");
    if (!first || !second) {
        if (head->count != 2)
            return false;
        const bool swapped = as_table(&head->outputs[1], boxes) && boxes->columns != 4;
        first = &head->outputs[swapped];
        second = &head->outputs[!swapped];
    }
    return as_table(first, logits) && as_table(second, boxes) && boxes->columns == 4 &&
           logits->columns >= 2 && logits->rows == boxes->rows;
}

static Fit fit(const Head *head, VinferError *why)
{
    Table logits, boxes;
    if (!find_tables(head, &logits, &boxes) || !class_count(head->hints, logits.columns - 1, why))
        return FIT_NONE;
    return FIT_POSSIBLE;
}

static int decode(const Head *head, float threshold, BoxList *boxes, VinferError *error)
{
    Table logits, places;
    if (!find_tables(head, &logits, &places))
        return VINFER_OK;
    for (int i = 0; i < logits.rows; i++) {
        const float *row = logits.values + i * logits.columns, *place = places.values + i * 4;
        const int best = best_class(row, logits.columns - 1, 1);
        const float score = softmax_of(row, logits.columns, best);
        const Box box = box_around(place[0], place[1], place[2], place[3], score, best);
        if (score >= threshold)
            TRY(box_list_add(boxes, box_in_pixels(head, box), error));
    }
    return VINFER_OK;
}

const Decoder detr_decoder = {
    .expects = "logits [1,N,classes+1] and boxes [1,N,4]",
    .input = {.framing = {FITTING_STRETCH, .long_side = 1333, .short_side = 800},
              .antialias = true,
              .mean = {123.675f, 116.28f, 103.53f},
              .scale = {58.395f, 57.12f, 57.375f}},
    .fit = fit,
    .decode = decode,
};
