/* What libavfilter's filters do to the place of things in a picture. */
#pragma once

#include <libavfilter/avfilter.h>

/* From a position in a filter's input to one in its output: x and y are swapped if need be, and
 * then each becomes position * scale + shift. */
typedef struct Move {
    int swaps;
    double scale[2], shift[2];
} Move;

/* By name alone: whether the filter is one that resizes or moves the picture. */
int filter_may_move(const char *name);

/* Whether a filter of a configured graph does. */
int filter_moves(const AVFilterContext *filter);

/* For a filter that moves the picture. 0 if no Move describes what it does. */
int filter_find_move(const AVFilterContext *filter, Move *move);
