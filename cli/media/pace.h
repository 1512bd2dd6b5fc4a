/* Reads an input no faster than it plays: -re and -readrate. */
#pragma once

#include <stdint.h>

/* Zero it, and set the first two. A speed of 0 never waits. */
typedef struct Pace {
    double speed;  /* seconds of the input for each second of the clock */
    int64_t burst; /* how much of the input's start comes at once */
    int has_begun;
    int64_t first_time, first_clock;
    int64_t next_time; /* for the caller: that of a packet which has none */
} Pace;

/* Waits until the input's `time` is due, or until `is_stopped` says so. */
void pace_wait(Pace *pace, int64_t time, int (*is_stopped)(void *opaque), void *opaque);
