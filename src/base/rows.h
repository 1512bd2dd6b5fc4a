/* A picture that a network reads and writes a piece of a row at a time, so that no whole tensor
 * need exist. */
#pragma once

#include <stdint.h>

enum { CHANGE_BLOCK = 8 };

typedef struct RowJob {
    void *opaque;

    /* Tensor values of `count` pixels from (x, y), all inside the input or the output that has
     * this index among the ports (see ports.h); channel c is at values + c * stride. Called from
     * several threads at once, in any order. Each output pixel is written or kept exactly once. */
    void (*read)(void *opaque, int input, int x, int y, int count, float *values, int stride);
    void (*write)(void *opaque, int output, int x, int y, int count, const float *values,
                  int stride);

    /* Optional, and only where one input is read and one output written. A byte for each
     * CHANGE_BLOCK square of the input, row by row, with partial squares counted: zero where it
     * equals the previous picture, which had the same size and precision. */
    const uint8_t *changed;
    /* Names a rectangle of the output that is not written, as it is bit for bit the previous
     * picture's. Called only when `changed` is set, from the thread that runs the job. */
    void (*keep)(void *opaque, int x, int y, int width, int height);

    const struct DirectJob *direct; /* optional; see execute/direct.h */
} RowJob;
