/* A row for each cell of three grids: raw offsets and sizes, objectness, classes. */
#include "base/numbers.h"
#include "detect/decoder.h"

enum { BOX_FIELDS = 5, LAST_STRIDE = 32 };

/* Sizes are logarithms, so one this large is already in pixels. */
static bool has_decoded_sizes(const Table *table)
{
    for (int i = 0; table->values && i < table->rows; i++)
        if (table->values[i * table->columns + 2] > 16)
            return true;
    return false;
}

static Fit fit(const Head *head, VinferError *why)
{
    Table table;
    if (!only_table(head, &table))
        return FIT_NONE;
    const int cells = pyramid_cells(head, LAST_STRIDE);
    if (table.rows != cells)
        return VINFER_FAIL(why, FIT_NONE, "N must be %d for an input of %dx%d", cells, head->width,
                           head->height);
    const Fit found = fit_candidates(head, table.rows, table.columns, BOX_FIELDS, 1, why);
    if (found && has_decoded_sizes(&table))
        return VINFER_FAIL(why, FIT_NONE, "its boxes are already in pixels");
    return found;
}

static int decode(const Head *head, float threshold, BoxList *boxes, VinferError *error)
{
    Table table;
    (void)only_table(head, &table);
    const int classes = class_count(head->hints, table.columns - BOX_FIELDS, NULL);
    const float *row = table.values;
    for (int stride = 8; stride <= LAST_STRIDE; stride *= 2) {
        const int width = divide_up(head->width, stride);
        const int cells = width * divide_up(head->height, stride);
        for (int cell = 0; cell < cells; cell++, row += table.columns) {
            if (row[4] < threshold)
                continue;
            const int best = best_class(row + BOX_FIELDS, classes, 1);
            const float score = row[4] * row[BOX_FIELDS + best];
            if (score >= threshold)
                TRY(box_list_add(boxes, box_from_cell(row, cell, width, stride, score, best),
                                 error));
        }
    }
    return VINFER_OK;
}

const Decoder yolox_decoder = {
    .expects = "[1,N,5+classes]",
    .input = {.framing = {FITTING_CORNER, .long_side = 640, .multiple = LAST_STRIDE},
              .bgr = true,
              .padding = 114},
    .suppression = SUPPRESS_AT_IOU,
    .fit = fit,
    .decode = decode,
};
