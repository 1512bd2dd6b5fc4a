/* Finds the boxes that overlap a given one without comparing it with all of them, so that
 * suppression and tracking stay fast on frames with thousands of boxes.
 *
 * The index is a balanced tree. Each node knows the range of its boxes' coordinates, and from that
 * the most that any of them can overlap a query, so a search passes over whole branches. */
#pragma once

#include <stdbool.h>

#include "detect/box.h"

typedef struct BoxIndex {
    struct IndexEntry *entries;
    struct IndexNode *nodes;
    int *places; /* of each box among the entries */
    int count;
    bool by_class;
} BoxIndex;

/* Copies the boxes, which are then known by their positions in the array. With `by_class`, a search
 * finds only those of the query's class. Free the index even if this fails. */
int box_index_build(BoxIndex *index, const Box *boxes, int count, bool by_class,
                    VinferError *error);
void box_index_free(BoxIndex *index);

/* Later searches do not find the box. Removing it twice is harmless. */
void box_index_remove(BoxIndex *index, int position);
bool box_index_holds(const BoxIndex *index, int position);

typedef struct BoxSearch {
    Box query;
    /* `found` gets every box that overlaps the query this much, likely ones first, and a few that
     * fall just short. It may raise the value, and remove boxes. Above 1, the search ends. */
    float least_overlap;
    void (*found)(struct BoxSearch *search, int position);
} BoxSearch;

void box_index_search(const BoxIndex *index, BoxSearch *search);
