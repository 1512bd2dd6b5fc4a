/* What a recurrent model remembers from one frame to the next.
 *
 * Each tensor exists twice, so that a run reads the last frame's while it writes its own. Rows may
 * be read and written from several threads during a run; the other calls come between runs. */
#pragma once

#include "base/ports.h"
#include "base/resident.h"

typedef struct StateTensor {
    PictureShape shape;
    float *last, *next; /* planes of floats; NULL for an input that is not state */
} StateTensor;

/* Starts zeroed. */
typedef struct State {
    StateTensor tensors[MAX_PORTS]; /* by the index of the input */
    Resident on_device;             /* used in their place by an executor that keeps state itself */
} State;

int64_t state_bytes(PictureShape shape);
int state_add(State *state, int input, PictureShape shape, VinferError *error);
void state_free(State *state);

/* The next run reads zeros. */
void state_clear(State *state);

/* The next run reads what the last one wrote. */
void state_advance(State *state);

/* As RowJob's callbacks. */
void state_read(const State *state, int input, int x, int y, int count, float *values, int stride);
void state_write(State *state, int input, int x, int y, int count, const float *values, int stride);
