/* One thread's memory for running a plan, a piece of a strip at a time. It allocates only while it
 * grows to what the plan needs. */
#pragma once

#include "base/rows.h"
#include "execute/cpu/plan/plan.h"

typedef struct Stream Stream;

/* Output rows of one strip. */
typedef struct Piece {
    const RowJob *job;
    const Slice *slices; /* the strip's, or narrower ones that begin where those do */
    Span rows;
} Piece;

/* The plan must outlive the stream. */
int stream_create(Stream **stream, const Plan *plan, VinferError *error);
void stream_free(Stream **stream);

int stream_run(Stream *stream, const Piece *piece, VinferError *error);
