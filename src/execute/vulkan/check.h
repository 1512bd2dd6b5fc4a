/* Holds a model's outputs for one job, so that the device's can be compared with the CPU's. */
#pragma once

#include "execute/executor.h"

/* A zeroed one is empty. */
typedef struct Capture {
    const Ports *ports;
    const RowJob *source;      /* of the inputs */
    float *outputs[MAX_PORTS]; /* planes of floats, for those that are wanted */
} Capture;

/* Sets *job to one that reads as `source` does, and writes to the capture. Free the capture after a
 * failure too. */
int capture_open(Capture *capture, const Ports *ports, const RowJob *source, RowJob *job,
                 VinferError *error);
void capture_free(Capture *capture);

/* The root mean square of the differences in the worst output, as a share of its range. Infinite if
 * the first has no number where the second has. */
double capture_difference(const Capture *actual, const Capture *expected);
