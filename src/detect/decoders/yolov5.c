/* A row for each candidate: centre and size in pixels, objectness, classes. */
#include "detect/decoder.h"

enum { BOX_FIELDS = 5, ANCHORS_PER_CELL = 3 };

static bool has_negative_sizes(const Table *table)
{
    for (int i = 0; table->values && i < table->rows; i++)
        if (table->values[i * table->columns + 2] < 0 || table->values[i * table->columns + 3] < 0)
            return true;
    return false;
}

static Fit fit(const Head *head, VinferError *why)
{
    Table table;
    if (!only_table(head, &table))
        return FIT_NONE;
    const Fit found =
        fit_candidates(head, table.rows, table.columns, BOX_FIELDS, ANCHORS_PER_CELL, why);
    if (found && table.rows == pyramid_cells(head, 32) && has_negative_sizes(&table))
        return VINFER_FAIL(why, FIT_NONE, "its boxes are not in pixels");
    return found;
}

static int decode(const Head *head, float threshold, BoxList *boxes, VinferError *error)
{
    Table table;
    (void)only_table(head, &table);
    const int classes = class_count(head->hints, table.columns - BOX_FIELDS, NULL);
    for (int i = 0; i < table.rows; i++) {
        const float *row = table.values + i * table.columns;
        if (row[4] < threshold)
            continue;
        const int best = best_class(row + BOX_FIELDS, classes, 1);
        const float score = row[4] * row[BOX_FIELDS + best];
        if (score >= threshold)
            TRY(box_list_add(boxes, box_around(row[0], row[1], row[2], row[3], score, best),
                             error));
    }
    return VINFER_OK;
}

const Decoder yolov5_decoder = {
    .expects = "[1,N,5+classes]",
    .input = LETTERBOXED_RGB,
    .suppression = SUPPRESS_AT_IOU,
    .fit = fit,
    .decode = decode,
};
