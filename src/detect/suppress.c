#include "detect/suppress.h"

#include <math.h>
#include <stdlib.h>

#include <libavutil/common.h>

#include "base/numbers.h"
#include "detect/box_index.h"

/* Clipping a rectangle by four lines leaves 8 corners, but rounding can make each line double. */
enum { MOST_CORNERS = 4 << 4 };

typedef struct Polygon {
    float x[MOST_CORNERS], y[MOST_CORNERS];
    int count;
} Polygon;

/* Keeps what lies on the inner side of one side of a rectangle. */
static void clip(Polygon *shape, const Polygon *rectangle, int side)
{
    const float x = rectangle->x[side], dx = rectangle->x[(side + 1) % 4] - x;
    const float y = rectangle->y[side], dy = rectangle->y[(side + 1) % 4] - y;
    const Polygon old = *shape;
    shape->count = 0;
    for (int i = 0; i < old.count; i++) {
        const int next = (i + 1) % old.count;
        const float depth = dx * (old.y[i] - y) - dy * (old.x[i] - x);
        const float next_depth = dx * (old.y[next] - y) - dy * (old.x[next] - x);
        if (depth >= 0) {
            shape->x[shape->count] = old.x[i];
            shape->y[shape->count++] = old.y[i];
        }
        if ((depth >= 0) != (next_depth >= 0)) {
            const float share = depth / (depth - next_depth);
            shape->x[shape->count] = old.x[i] + share * (old.x[next] - old.x[i]);
            shape->y[shape->count++] = old.y[i] + share * (old.y[next] - old.y[i]);
        }
    }
}

static float turned_overlap(const Box *a, const Box *b)
{
    Polygon shape = {.count = 4}, rectangle = {.count = 4};
    box_corners(a, shape.x, shape.y);
    box_corners(b, rectangle.x, rectangle.y);
    for (int side = 0; side < 4; side++)
        clip(&shape, &rectangle, side);
    float shared = 0;
    for (int i = 2; i < shape.count; i++)
        shared += ((shape.x[i - 1] - shape.x[0]) * (shape.y[i] - shape.y[0]) -
                   (shape.x[i] - shape.x[0]) * (shape.y[i - 1] - shape.y[0])) /
                  2;
    return shared /
           (a->turned.width * a->turned.height + b->turned.width * b->turned.height - shared);
}

/* A box stops looking once this many of its neighbours have turned out to stay, so that a pile of
 * thin rotated boxes does not cost the square of its size. */
enum { MOST_SPARED = 256 };

typedef struct Suppression {
    BoxSearch search; /* first, for its callback */
    BoxIndex index;
    const Box *boxes;
    float iou;
    int spared;
} Suppression;

static void suppress_if_covered(BoxSearch *search, int position)
{
    Suppression *self = (Suppression *)search;
    const Box *better = &search->query, *worse = &self->boxes[position];
    if ((better->turned.width > 0 ? turned_overlap : box_overlap)(better, worse) > self->iou)
        box_index_remove(&self->index, position);
    else if (++self->spared == MOST_SPARED)
        search->least_overlap = INFINITY;
}

/* A total order, so that the result does not depend on how qsort treats ties. */
static int compare_scores(const void *first, const void *second)
{
    const Box *a = first, *b = second;
    const float keys[][2] = {
        {b->score, a->score}, {a->y0, b->y0}, {a->x0, b->x0}, {a->y1, b->y1}, {a->x1, b->x1}};
    for (int i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return FFDIFFSIGN(keys[i][0], keys[i][1]);
    return a->class_id != b->class_id ? FFDIFFSIGN(a->class_id, b->class_id)
                                      : FFDIFFSIGN(a->candidate, b->candidate);
}

int suppress_overlaps(BoxList *list, float iou, VinferError *error)
{
    if (list->count < 2)
        return VINFER_OK;
    Box *boxes = list->items;
    qsort(boxes, list->count, sizeof *boxes, compare_scores);
    Suppression self = {.boxes = boxes, .iou = iou};
    const int status = box_index_build(&self.index, boxes, list->count, true, error);
    int kept = 0;
    for (int i = 0; status >= 0 && i < list->count; i++) {
        if (!box_index_holds(&self.index, i))
            continue;
        box_index_remove(&self.index, i);
        /* The upright boxes around two rotated ones can overlap less than those do. */
        const float least = boxes[i].turned.width > 0 ? iou / 4 : iou;
        self.search = (BoxSearch){boxes[i], least, suppress_if_covered};
        self.spared = 0;
        box_index_search(&self.index, &self.search);
        boxes[kept++] = boxes[i];
    }
    list->count = kept;
    box_index_free(&self.index);
    return status;
}
