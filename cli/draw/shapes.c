#include "draw/shapes.h"

#include <math.h>

#include <libavutil/common.h>
#include <libavutil/mem.h>

#include "base/message.h"

enum { TINT = 90 }; /* of a mask, out of 255 */

/* How much paint each pixel of an area is to get. */
typedef struct Stencil {
    Area area;
    uint8_t *cover;
} Stencil;

/* The whole number that `position` rounds down to, kept within a range. */
static int floor_within(double position, int low, int high)
{
    return (int)floor(fmin(fmax(position, low), high));
}

static Area area_around(const VinferShape *shape, float reach, const AVFrame *frame)
{
    float left = INFINITY, top = INFINITY, right = -INFINITY, bottom = -INFINITY;
    for (int i = 0; i < shape->count; i++) {
        left = fminf(left, shape->points[i].x);
        right = fmaxf(right, shape->points[i].x);
        top = fminf(top, shape->points[i].y);
        bottom = fmaxf(bottom, shape->points[i].y);
    }
    const int x = floor_within(left - reach, 0, frame->width);
    const int y = floor_within(top - reach, 0, frame->height);
    return (Area){x, y, floor_within(right + reach + 1, x, frame->width) - x,
                  floor_within(bottom + reach + 1, y, frame->height) - y};
}

/* A line with round ends and smooth edges. From a point to itself, that is a dot. */
static void stroke(const Stencil *stencil, VinferPoint a, VinferPoint b, float radius)
{
    const Area *area = &stencil->area;
    const float dx = b.x - a.x, dy = b.y - a.y, reach = radius + 1;
    const float length_squared = fmaxf(dx * dx + dy * dy, 1e-6f);
    const int bottom = floor_within(fmaxf(a.y, b.y) + reach, area->y, area->y + area->height);
    for (int y = floor_within(fminf(a.y, b.y) - reach, area->y, bottom); y < bottom; y++) {
        const float down = (float)y + 0.5f - a.y;
        /* Only the stretch of the line within reach of this row can touch it. */
        const float from = dy != 0 ? av_clipf((down - reach) / dy, 0, 1) * dx : 0;
        const float to = dy != 0 ? av_clipf((down + reach) / dy, 0, 1) * dx : dx;
        const int right =
            floor_within(a.x + fmaxf(from, to) + reach, area->x, area->x + area->width);
        for (int x = floor_within(a.x + fminf(from, to) - reach, area->x, right); x < right; x++) {
            const float across = (float)x + 0.5f - a.x;
            const float along = av_clipf((across * dx + down * dy) / length_squared, 0, 1);
            const float distance = hypotf(across - along * dx, down - along * dy);
            const int cover = floor_within(255 * (radius + 0.5f - distance), 0, 255);
            uint8_t *pixel = &stencil->cover[(ptrdiff_t)(y - area->y) * area->width + x - area->x];
            *pixel = FFMAX(*pixel, cover);
        }
    }
}

/* On an empty stencil. Each side marks where it crosses each row; a pixel is inside if there is an
 * odd number of marks up to it. */
static void fill_polygon(const Stencil *stencil, const VinferShape *shape)
{
    const Area *area = &stencil->area;
    for (int i = 0; i < shape->count; i++) {
        const VinferPoint a = shape->points[i], b = shape->points[(i + 1) % shape->count];
        const int end = floor_within(fmaxf(a.y, b.y) + 0.5 - area->y, 0, area->height);
        for (int row = floor_within(fminf(a.y, b.y) + 0.5 - area->y, 0, end); row < end; row++) {
            const double x = a.x + (row + area->y + 0.5 - a.y) / (b.y - a.y) * (b.x - a.x);
            const int column = floor_within(x + 0.5 - area->x, 0, area->width);
            if (column < area->width)
                stencil->cover[(ptrdiff_t)row * area->width + column] ^= TINT;
        }
    }
    for (int row = 0; row < area->height; row++) {
        uint8_t *cover = stencil->cover + (ptrdiff_t)row * area->width;
        for (int column = 1; column < area->width; column++)
            cover[column] ^= cover[column - 1];
    }
}

static void stroke_polygon(const Stencil *stencil, const VinferShape *shape, float radius)
{
    for (int i = 0; i < shape->count; i++)
        stroke(stencil, shape->points[i], shape->points[(i + 1) % shape->count], radius);
}

/* Seventeen points are taken for COCO's, and joined into a figure. */
static void stroke_keypoints(const Stencil *stencil, const VinferShape *shape, float radius)
{
    enum { COCO_POINTS = 17 };
    static const uint8_t limbs[][2] = {{0, 1},   {0, 2},   {1, 3},   {2, 4},  {5, 6},  {5, 7},
                                       {7, 9},   {6, 8},   {8, 10},  {5, 11}, {6, 12}, {11, 12},
                                       {11, 13}, {13, 15}, {12, 14}, {14, 16}};
    const float visible = 0.5f;
    const VinferPoint *points = shape->points;
    for (int i = 0; i < COUNT(limbs) && shape->count == COCO_POINTS; i++)
        if (points[limbs[i][0]].score >= visible && points[limbs[i][1]].score >= visible)
            stroke(stencil, points[limbs[i][0]], points[limbs[i][1]], radius);
    for (int i = 0; i < shape->count; i++)
        if (points[i].score >= visible)
            stroke(stencil, points[i], points[i], 2.5f * radius);
}

int draw_shapes(const DrawSurface *canvas, const VinferShapes *shapes, int line_width, Paint paint)
{
    const float radius = (float)line_width / 2;
    for (int i = 0; i < shapes->count; i++) {
        const VinferShape *shape = &shapes->items[i];
        Stencil stencil = {area_around(shape, 3 * radius + 1, canvas->frame), NULL};
        if (!(stencil.cover = av_calloc(stencil.area.height, stencil.area.width)))
            return OUT_OF_MEMORY();
        if (shape->kind == VINFER_SHAPE_KEYPOINTS) {
            stroke_keypoints(&stencil, shape, radius);
        } else if (shape->kind == VINFER_SHAPE_OUTLINE) {
            fill_polygon(&stencil, shape);
            stroke_polygon(&stencil, shape, radius / 2);
        } else {
            stroke_polygon(&stencil, shape, radius);
        }
        canvas_blend(canvas, stencil.area, stencil.cover, paint);
        av_free(stencil.cover);
    }
    return STATUS_OK;
}
