#include "detect/shapes.h"

#include <math.h>

#include <libavutil/common.h>
#include <libavutil/mem.h>

#include "base/error.h"

VinferPoint *shape_list_add(ShapeList *list, VinferShapeKind kind, int count)
{
    if (list->count == list->capacity) {
        const int capacity = list->capacity * 2 + 16;
        VinferShape *items = av_realloc_array(list->items, capacity, sizeof *items);
        if (!items)
            return NULL;
        list->items = items;
        list->capacity = capacity;
    }
    VinferPoint *points = av_malloc_array(count, sizeof *points);
    if (points)
        list->items[list->count++] = (VinferShape){kind, count, points};
    return points;
}

void shape_list_free(ShapeList *list)
{
    for (int i = 0; i < list->count; i++)
        av_free(list->items[i].points);
    av_free(list->items);
    *list = (ShapeList){0};
}

void shapes_attach(ShapeList *list, int first, Box *box)
{
    box->first_shape = first;
    box->shape_count = list->count - first;
    for (int s = first; s < list->count; s++) {
        for (int i = 0; i < list->items[s].count; i++) {
            VinferPoint *point = &list->items[s].points[i];
            point->x = (point->x - box->x0) / (box->x1 - box->x0);
            point->y = (point->y - box->y0) / (box->y1 - box->y0);
            if (!isfinite(point->x + point->y + point->score))
                *point = (VinferPoint){0.5f, 0.5f, 0};
        }
    }
}

static float to_pixels(float share, float low, float high, int size)
{
    const double farthest = 1e7; /* a float still holds whole pixels there */
    return (float)av_clipd((low + share * ((double)high - low)) * size, -farthest, farthest);
}

int shapes_to_pixels(ShapeList *to, const ShapeList *from, const Box *box, int frame_width,
                     int frame_height, VinferError *error)
{
    for (int s = 0; s < box->shape_count; s++) {
        const VinferShape *shape = &from->items[box->first_shape + s];
        VinferPoint *points = shape_list_add(to, shape->kind, shape->count);
        if (!points)
            return OUT_OF_MEMORY(error);
        for (int i = 0; i < shape->count; i++) {
            VinferPoint *point = &points[i];
            *point = shape->points[i];
            point->x = to_pixels(point->x, box->x0, box->x1, frame_width);
            point->y = to_pixels(point->y, box->y0, box->y1, frame_height);
            /* The tracker may have moved a mask's box partly out of the frame. */
            if (shape->kind == VINFER_SHAPE_OUTLINE) {
                point->x = av_clipf(point->x, 0, (float)frame_width);
                point->y = av_clipf(point->y, 0, (float)frame_height);
            }
        }
    }
    return VINFER_OK;
}
