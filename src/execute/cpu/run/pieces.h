/* Dividing pictures into pieces: leaving out what has not changed, and cutting the rest so that
 * every thread has some. Neither alters a bit of the output. */
#pragma once

#include "execute/cpu/run/stream.h"

/* What a plan's output rows depend on, a band of them at a time. */
typedef struct Bands {
    int height, count;
    Span *inputs;   /* by band: rows of the input */
    int start_cost; /* starting a piece costs as much as this many output rows */
} Bands;

typedef struct Pieces {
    Piece *items;
    int count, capacity;
} Pieces;

/* The caller frees bands->inputs. */
int bands_measure(Bands *bands, const StagePlan *plan, VinferError *error);

/* Adds the whole of a stage, strip by strip. */
int pieces_add_stage(Pieces *pieces, const StagePlan *plan, const RowJob *job, float *frames,
                     VinferError *error);

/* For a graph of one stage that starts from one input: adds what a job must compute, and names the
 * rest through its `keep`. */
int pieces_add_job(Pieces *pieces, const StagePlan *plan, const Bands *bands, const RowJob *job,
                   VinferError *error);

/* Cuts pieces into as many parts as will be done soonest on this many threads. */
int pieces_spread(Pieces *pieces, const Bands *bands, int threads, VinferError *error);
