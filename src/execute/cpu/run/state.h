/* What stream.c, which decides when rows are made, shares with compute.c, which makes them. */
#pragma once

#include "execute/cpu/run/stream.h"

/* A step's rows from `first` up to `next` exist. */
typedef struct LiveRows {
    float **rows; /* by row number; each points to column 0 */
    int first, next;
} LiveRows;

typedef struct RowStream {
    const StagePlan *plan;
    LiveRows *live; /* by step */
    Span *made;     /* by step: the rows that this piece needs */

    const RowJob *job;
    float *frames;
    const Slice *slices;

    float *zeros, *discarded; /* rows that fit any step, for reading and writing beyond the edges */
    float *natural;           /* pixels in their natural order */
    float *tiles;
    const float **taps; /* Product.rows */
    void *quantised;    /* Product.scratch */

    void **spare_rows; /* by row class: a list, linked through the buffers, last used first */
    Workspace *workspace;
    bool is_dry; /* only counts `bytes`: rows are not made, and their buffers are stubs */
    size_t bytes;
} RowStream;

typedef struct ScratchSizes {
    size_t natural, tiles, taps; /* in elements */
} ScratchSizes;

/* Raises `sizes` to what a step needs in one strip. */
void compute_needs(const StagePlan *plan, const Slice *slices, int index, ScratchSizes *sizes);

/* Makes a step's group of rows from `y`. Their buffers, and the inputs' rows, exist. */
void compute_rows(const RowStream *stream, int index, int y);
