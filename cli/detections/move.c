#include "detections/move.h"

#include <math.h>

#include <libavutil/mem.h>

#include "base/message.h"

/* 0 if the box has left the picture. One that has only become small keeps a pixel. */
static int move_span(int *start, int *length, const Move *move, int axis, int size)
{
    const double a = *start * move->scale[axis] + move->shift[axis];
    const double b = a + *length * move->scale[axis];
    const double low = fmax(fmin(a, b), 0), high = fmin(fmax(a, b), size);
    if (high <= low)
        return 0;
    *start = FFMIN((int)lround(low), size - 1);
    *length = FFMAX((int)lround(high) - *start, 1);
    return 1;
}

static void move_points(const VinferShape *shape, const Move *move)
{
    for (int i = 0; i < shape->count; i++) {
        VinferPoint *point = &shape->points[i];
        if (move->swaps)
            FFSWAP(float, point->x, point->y);
        point->x = (float)(point->x * move->scale[0] + move->shift[0]);
        point->y = (float)(point->y * move->scale[1] + move->shift[1]);
    }
}

/* How far a point is inside the left, top, right or bottom edge. */
static float depth(VinferPoint point, int edge, int width, int height)
{
    const float depths[] = {point.x, point.y, (float)width - point.x, (float)height - point.y};
    return depths[edge];
}

static int clip_outline(Movable *movable, VinferShape *shape, int edge, int width, int height)
{
    int is_cut = 0;
    for (int i = 0; i < shape->count; i++)
        is_cut |= depth(shape->points[i], edge, width, height) < 0;
    if (!is_cut)
        return STATUS_OK;
    VinferPoint *points = av_malloc_array(shape->count, 2 * sizeof *points);
    if (!points ||
        av_dynarray_add_nofree((void *)&movable->clipped, &movable->clipped_count, points) < 0) {
        av_free(points);
        return OUT_OF_MEMORY();
    }
    int count = 0;
    for (int i = 0; i < shape->count; i++) {
        const VinferPoint a = shape->points[i], b = shape->points[(i + 1) % shape->count];
        const float from = depth(a, edge, width, height), to = depth(b, edge, width, height);
        if (from > 0)
            points[count++] = a;
        if ((from > 0) != (to > 0)) {
            const float share = from / (from - to);
            points[count++] =
                (VinferPoint){a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share, 1};
        }
    }
    shape->points = points;
    shape->count = count;
    return STATUS_OK;
}

static int move_shapes(Movable *movable, VinferShapes *shapes, const Move *move, int width,
                       int height)
{
    int kept = 0;
    for (int i = 0; i < shapes->count; i++) {
        VinferShape shape = shapes->items[i];
        move_points(&shape, move);
        for (int edge = 0; edge < 4 && shape.kind == VINFER_SHAPE_OUTLINE; edge++)
            TRY(clip_outline(movable, &shape, edge, width, height));
        if (shape.count)
            shapes->items[kept++] = shape;
    }
    shapes->count = kept;
    return STATUS_OK;
}

int movable_move(Movable *movable, const Move *move, int width, int height)
{
    VinferDetections *detections = movable->detections;
    VinferShapes *shapes = vinfer_detections_shapes(detections);
    int kept = 0;
    for (int i = 0; i < detections->count; i++) {
        VinferObject object = detections->objects[i];
        if (move->swaps) {
            FFSWAP(int, object.x, object.y);
            FFSWAP(int, object.width, object.height);
        }
        if (!move_span(&object.x, &object.width, move, 0, width) ||
            !move_span(&object.y, &object.height, move, 1, height))
            continue;
        TRY(move_shapes(movable, &shapes[i], move, width, height));
        shapes[kept] = shapes[i];
        detections->objects[kept++] = object;
    }
    detections->count = kept;
    return STATUS_OK;
}

void movable_free(Movable *movable)
{
    for (int i = 0; i < movable->clipped_count; i++)
        av_free(movable->clipped[i]);
    av_free((void *)movable->clipped);
    vinfer_detections_free(&movable->detections);
}
