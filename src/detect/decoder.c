#include "detect/decoder.h"

#include <libavutil/avstring.h>

#include "base/numbers.h"

bool as_table(const VinferTensor *tensor, Table *table)
{
    if (tensor->rank < 2)
        return false;
    for (int i = 0; i < tensor->rank - 2; i++)
        if (tensor->shape[i] != 1)
            return false;
    const int64_t rows = tensor->shape[tensor->rank - 2], columns = tensor->shape[tensor->rank - 1];
    *table = (Table){tensor->data, (int)rows, (int)columns};
    return rows <= INT32_MAX && columns <= INT32_MAX && rows * columns <= INT32_MAX;
}

bool only_table(const Head *head, Table *table)
{
    /* Older YOLOv5 exports also give the raw grids that the table is made from. */
    for (int i = 1; i < head->count; i++)
        if (head->outputs[i].rank != 5 && !head->hints->extra_fields)
            return false;
    return head->count > 0 && as_table(head->outputs, table);
}

const VinferTensor *output_named(const Head *head, const char *word)
{
    for (int i = 0; i < head->count; i++)
        if (head->outputs[i].name && av_stristr(head->outputs[i].name, word))
            return &head->outputs[i];
    return NULL;
}

int pyramid_cells(const Head *head, int last_stride)
{
    int cells = 0;
    for (int stride = 8; stride <= last_stride; stride *= 2)
        cells += divide_up(head->width, stride) * divide_up(head->height, stride);
    return cells;
}

bool fills_pyramid(const Head *head, int count, int per_cell)
{
    return count == per_cell * pyramid_cells(head, 32) ||
           count == per_cell * pyramid_cells(head, 64);
}

int class_count(const Hints *hints, int available, VinferError *why)
{
    const int stated = hints->classes ? hints->classes : hints->named_classes;
    if (hints->extra_fields && stated && stated <= available)
        return stated;
    if (hints->classes && available > 0 && hints->classes != available)
        return VINFER_FAIL(why, 0, "that makes %d classes, not nb_classes=%d", available,
                           hints->classes);
    return max_int(available, 0);
}

Fit fit_candidates(const Head *head, int candidates, int fields, int box_fields, int per_cell,
                   VinferError *why)
{
    const Hints *hints = head->hints;
    const int classes = class_count(hints, fields - box_fields, why);
    if (!classes)
        return FIT_NONE;
    const bool usual = fills_pyramid(head, candidates, per_cell);
    const bool named = classes == hints->named_classes || classes == hints->classes;
    if (!usual && !named && fields > candidates &&
        (fills_pyramid(head, fields, 1) || fills_pyramid(head, fields, 3) ||
         fields == END_TO_END_ROWS))
        return VINFER_FAIL(why, FIT_NONE, "its last two dimensions are the other way round");
    /* Read with an objectness, the first class would hide every other. */
    const int expected = hints->named_classes ? hints->named_classes : COCO_CLASSES;
    if (!named && !(usual && per_cell > 1) && box_fields > 4 && fields == 4 + expected)
        return VINFER_FAIL(
            why, FIT_NONE,
            "that is a box and %d classes, with no objectness; if it has %d classes, "
            "set nb_classes=%d",
            expected, classes, classes);
    if (hints->end_to_end || (hints->named_classes && !named))
        return FIT_FORCED;
    if (usual)
        return FIT_LIKELY;
    return named || fields <= candidates ? FIT_POSSIBLE : FIT_FORCED;
}
