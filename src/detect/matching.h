/* Pairs what a tracker expects with the boxes that a detector found: the pair that overlaps most
 * first, then the best of those that are left, and so on. Time and memory grow about as the number
 * of boxes does, however many of them overlap. */
#pragma once

#include <stdbool.h>

#include "detect/box.h"

/* Where a track may be found. */
typedef struct Expectation {
    Box predicted;
    /* A track that has stopped or turned is nearer to this. An overlap with it counts half. */
    Box last_seen;
    int match; /* the result: the position of a box, or -1 */
} Expectation;

int match_boxes(Expectation *expected, int expected_count, const Box *boxes, int box_count,
                bool by_class, float least_overlap, VinferError *error);
