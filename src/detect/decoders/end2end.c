/* YOLOs that give each object once, by design (YOLOv10, YOLO26) or by suppression in the graph. */
#include "detect/decoder.h"

/* Ultralytics' rows: corners in pixels, score, class and any extras. A rotated box has its centre
 * and size in place of the corners. */
static Fit fit(const Head *head, Candidates *found, VinferError *why)
{
    (void)why;
    enum { FIELDS = 6 };
    const Hints *hints = head->hints;
    Table table;
    if (!only_table(head, &table) || table.columns < FIELDS ||
        !describe_extras(head, row_field(&table, FIELDS), table.columns - FIELDS, found))
        return FIT_NONE;
    found->count = table.rows;
    found->box = row_field(&table, 0);
    found->box_coding = hints->task == TASK_OBB ? BOX_CENTRE_AND_SIZE : BOX_CORNERS;
    found->score = row_field(&table, 4);
    found->classes = row_field(&table, 5);
    if (hints->is_rtdetr)
        return FIT_FORCED;
    if (hints->end_to_end || table.rows == END_TO_END_ROWS)
        return FIT_LIKELY;
    /* This is also the shape of a YOLOv5 with one class, or of any YOLO with extras. */
    return table.columns == FIELDS      ? FIT_POSSIBLE
           : table.columns < table.rows ? FIT_FORCED
                                        : FIT_NONE;
}

/* YOLOv7's rows, as many as there are objects: picture, corners in pixels, class, score. */
static Fit fit_flat(const Head *head, Candidates *found, VinferError *why)
{
    (void)why;
    Table table;
    if (!flat_table(head, &table))
        return FIT_NONE;
    *found = (Candidates){table.rows, row_field(&table, 1), BOX_CORNERS,
                          .classes = row_field(&table, 5), .score = row_field(&table, 6)};
    return FIT_POSSIBLE;
}

const BoxDecoder end2end_decoder = {&letterboxed_rgb, .fit = fit};
const BoxDecoder end2end_flat_decoder = {&letterboxed_rgb, .fit = fit_flat};
