/* YOLOs that need no suppression. A row for each box: corners in pixels, score, class. */
#include "detect/decoder.h"

enum { FIELDS = 6 };

static Fit fit(const Head *head, VinferError *why)
{
    (void)why;
    const Hints *hints = head->hints;
    Table table;
    if (!only_table(head, &table) || table.columns < FIELDS ||
        (table.columns > FIELDS && !(hints->extra_fields && hints->end_to_end)))
        return FIT_NONE;
    /* Otherwise this is also the shape of a YOLOv5 with one class. */
    return hints->end_to_end || table.rows == END_TO_END_ROWS ? FIT_LIKELY : FIT_POSSIBLE;
}

static int decode(const Head *head, float threshold, BoxList *boxes, VinferError *error)
{
    Table table;
    (void)only_table(head, &table);
    for (int i = 0; i < table.rows; i++) {
        const float *row = table.values + i * table.columns;
        const Box box = {row[0], row[1], row[2], row[3], row[4], .class_id = class_number(row[5])};
        if (box.score >= threshold)
            TRY(box_list_add(boxes, box, error));
    }
    return VINFER_OK;
}

const Decoder end2end_decoder = {
    .expects = "[1,N,6]",
    .input = LETTERBOXED_RGB,
    .fit = fit,
    .decode = decode,
};
