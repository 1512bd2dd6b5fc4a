#include "detect/box.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include <libavutil/common.h>
#include <libavutil/mem.h>

#include "base/error.h"

static float area(const Box *box)
{
    return (box->x1 - box->x0) * (box->y1 - box->y0);
}

float box_overlap(const Box *a, const Box *b)
{
    const float width = FFMIN(a->x1, b->x1) - FFMAX(a->x0, b->x0);
    const float height = FFMIN(a->y1, b->y1) - FFMAX(a->y0, b->y0);
    if (width <= 0 || height <= 0)
        return 0;
    return width * height / (area(a) + area(b) - width * height);
}

int box_list_add(BoxList *list, Box box, VinferError *error)
{
    list->highest_score = fmaxf(list->highest_score, box.score);
    if (!isfinite(area(&box)) || !isfinite(box.score) || box.x1 <= box.x0 || box.y1 <= box.y0 ||
        box.class_id < 0)
        return VINFER_OK;
    if (list->count == list->capacity) {
        const int capacity = list->capacity * 2 + 16;
        Box *items = av_realloc_array(list->items, capacity, sizeof *items);
        if (!items)
            return OUT_OF_MEMORY(error);
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = box;
    return VINFER_OK;
}

void box_list_free(BoxList *list)
{
    av_free(list->items);
    *list = (BoxList){0};
}

/* A total order, so that the result does not depend on how qsort treats ties. */
static int compare_scores(const void *first, const void *second)
{
    const Box *a = first, *b = second;
    const float keys[][2] = {
        {b->score, a->score}, {a->y0, b->y0}, {a->x0, b->x0}, {a->y1, b->y1}, {a->x1, b->x1}};
    for (size_t i = 0; i < FF_ARRAY_ELEMS(keys); i++)
        if (keys[i][0] != keys[i][1])
            return FFDIFFSIGN(keys[i][0], keys[i][1]);
    return FFDIFFSIGN(a->class_id, b->class_id);
}

static int compare_classes(const void *first, const void *second)
{
    const Box *a = first, *b = second;
    return a->class_id != b->class_id ? FFDIFFSIGN(a->class_id, b->class_id) : compare_scores(a, b);
}

void box_list_suppress(BoxList *list, float iou)
{
    if (!list->count)
        return;
    Box *boxes = list->items;
    qsort(boxes, list->count, sizeof *boxes, compare_classes);
    int kept = 0;
    for (int i = 0; i < list->count; i++) {
        bool covered = false;
        for (int k = kept - 1; k >= 0 && boxes[k].class_id == boxes[i].class_id && !covered; k--)
            covered = box_overlap(&boxes[k], &boxes[i]) > iou;
        if (!covered)
            boxes[kept++] = boxes[i];
    }
    list->count = kept;
    qsort(boxes, kept, sizeof *boxes, compare_scores);
}
