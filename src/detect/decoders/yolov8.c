/* A column for each candidate: centre and size in pixels, then classes. */
#include "base/numbers.h"
#include "detect/decoder.h"

enum { BOX_FIELDS = 4, BLOCK = 256 };

static Fit fit(const Head *head, VinferError *why)
{
    Table table;
    if (!only_table(head, &table))
        return FIT_NONE;
    return fit_candidates(head, table.columns, table.rows, BOX_FIELDS, 1, why);
}

/* Goes along the rows: going down each column would miss the cache at every step. */
static void best_scores(float *restrict best, const float *restrict scores, int count, int classes,
                        ptrdiff_t stride)
{
    for (int i = 0; i < count; i++)
        best[i] = -INFINITY;
    for (int c = 0; c < classes; c++, scores += stride)
        for (int i = 0; i < count; i++)
            best[i] = scores[i] > best[i] ? scores[i] : best[i];
}

static int decode(const Head *head, float threshold, BoxList *boxes, VinferError *error)
{
    Table table;
    (void)only_table(head, &table);
    const ptrdiff_t step = table.columns;
    const int classes = class_count(head->hints, table.rows - BOX_FIELDS, NULL);
    for (int start = 0; start < table.columns; start += BLOCK) {
        const int count = min_int(BLOCK, table.columns - start);
        float scores[BLOCK];
        best_scores(scores, table.values + BOX_FIELDS * step + start, count, classes, step);
        for (int i = 0; i < count; i++) {
            if (scores[i] < threshold)
                continue;
            const float *field = table.values + start + i;
            const int best = best_class(field + BOX_FIELDS * step, classes, step);
            TRY(box_list_add(boxes,
                             box_around(field[0], field[step], field[2 * step], field[3 * step],
                                        scores[i], best),
                             error));
        }
    }
    return VINFER_OK;
}

const Decoder yolov8_decoder = {
    .expects = "[1,4+classes,N]",
    .input = LETTERBOXED_RGB,
    .suppression = SUPPRESS_AT_IOU,
    .fit = fit,
    .decode = decode,
};
