/* Boxes before they are rounded to pixels and given labels. */
#pragma once

#include <vinfer/vinfer.h>

/* A rectangle turned about its centre: by `angle` radians, from the x axis towards the y axis. */
typedef struct Turned {
    float width, height, angle;
} Turned;

typedef struct Box {
    float x0, y0, x1, y1;
    float score;
    int class_id;
    int64_t track;                /* 0 for none */
    int candidate;                /* which of the model's rows or cells it came from */
    Turned turned;                /* of a rotated box, which the edges then enclose; else zeros */
    int first_shape, shape_count; /* in its frame's ShapeList */
} Box;

/* Starts zeroed. */
typedef struct BoxList {
    Box *items;
    int count, capacity;
    /* Of all that were offered, even those left out: signs that a model is being misread. */
    float lowest_score, highest_score;
    int inside_out, between_classes;
} BoxList;

static inline Box box_around(float x, float y, float width, float height, float score, int class_id)
{
    return (Box){x - width / 2,  y - height / 2, x + width / 2,
                 y + height / 2, score,          .class_id = class_id};
}

/* Turns an upright box about its centre. */
void box_turn(Box *box, float angle);

/* The corners of a rotated box, in order around it. */
void box_corners(const Box *box, float x[4], float y[4]);

/* Intersection over union, of the upright boxes. */
float box_overlap(const Box *a, const Box *b);

/* Leaves out a box that has no area, a negative class, or a value that is not finite. */
int box_list_add(BoxList *list, Box box, VinferError *error);
void box_list_free(BoxList *list);
