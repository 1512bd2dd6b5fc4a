/* A growing list of timestamps. */
#pragma once

#include <stdint.h>

/* Zeroed, it is empty. Free `items` with av_free. */
typedef struct Times {
    int64_t *items;
    int count;
} Times;

int times_add(Times *times, int64_t time);
void times_sort(Times *times);

/* How many items of a sorted list are less than `time`. */
int times_before(const Times *times, int64_t time);
