/* Boxes before they are rounded to pixels and given labels. */
#pragma once

#include <vinfer/vinfer.h>

typedef struct Box {
    float x0, y0, x1, y1;
    float score;
    int class_id;
    int64_t track; /* 0 for none */
} Box;

/* Starts zeroed. */
typedef struct BoxList {
    Box *items;
    int count, capacity;
    float highest_score; /* of all that were offered, even those left out */
} BoxList;

static inline Box box_around(float x, float y, float width, float height, float score, int class_id)
{
    return (Box){x - width / 2, y - height / 2, x + width / 2, y + height / 2, score, class_id, 0};
}

/* Intersection over union. */
float box_overlap(const Box *a, const Box *b);

/* Leaves out a box that has no area, a negative class, or a value that is not finite. */
int box_list_add(BoxList *list, Box box, VinferError *error);
void box_list_free(BoxList *list);

/* Greedy non-maximum suppression: drops each box that overlaps a better one of its class by more
 * than `iou`, and leaves the rest best first. */
void box_list_suppress(BoxList *list, float iou);
