/* The timestamps of the joined video, as one encoder would have given them.
 *
 * Each segment's encoder had to invent decoding times for its first packets, and those can reach
 * back past the last of the segment before. So they are all made anew: the nth packet is decoded
 * when frame n - delay is shown. */
#pragma once

#include "segments/times.h"

/* Zeroed, it is empty. */
typedef struct Timeline {
    Times stored; /* the pts of each packet, in the order of decoding */
    Times shown;  /* the same, sorted */
    int delay;    /* the most by which a packet comes after its place in `shown` */
} Timeline;

/* Takes the pts of a segment's packets, in their order, and the delay that its encoder used. */
int timeline_add(Timeline *timeline, const Times *packets, int delay);

/* `duration` is the packet's. */
int64_t timeline_dts(const Timeline *timeline, int packet, int64_t duration);

void timeline_free(Timeline *timeline);
