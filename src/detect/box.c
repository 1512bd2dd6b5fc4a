#include "detect/box.h"

#include <math.h>
#include <stdbool.h>

#include <libavutil/common.h>
#include <libavutil/mem.h>

#include "base/error.h"

static float area(const Box *box)
{
    return (box->x1 - box->x0) * (box->y1 - box->y0);
}

void box_turn(Box *box, float angle)
{
    const Turned turned = {box->x1 - box->x0, box->y1 - box->y0, angle};
    if (turned.width <= 0 || turned.height <= 0)
        return;
    const float along = fabsf(cosf(angle)), across = fabsf(sinf(angle));
    const float grow_x = (turned.width * (along - 1) + turned.height * across) / 2;
    const float grow_y = (turned.height * (along - 1) + turned.width * across) / 2;
    box->x0 -= grow_x;
    box->x1 += grow_x;
    box->y0 -= grow_y;
    box->y1 += grow_y;
    box->turned = turned;
}

void box_corners(const Box *box, float x[4], float y[4])
{
    const Turned *turned = &box->turned;
    const float cosine = cosf(turned->angle), sine = sinf(turned->angle);
    for (int i = 0; i < 4; i++) {
        const float right = (i == 1 || i == 2 ? 0.5f : -0.5f) * turned->width;
        const float down = (i >= 2 ? 0.5f : -0.5f) * turned->height;
        x[i] = (box->x0 + box->x1) / 2 + right * cosine - down * sine;
        y[i] = (box->y0 + box->y1) / 2 + right * sine + down * cosine;
    }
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
    list->lowest_score = fminf(list->lowest_score, box.score);
    /* Clipping at the picture's edge can flatten a sound box, but not within its first pixel. */
    const bool is_flat = (box.x1 == box.x0 || box.y1 == box.y0) && box.x1 > 0 && box.y1 > 0 &&
                         box.x1 < 1 && box.y1 < 1;
    list->inside_out += box.score > 0 && (box.x1 < box.x0 || box.y1 < box.y0 || is_flat);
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
