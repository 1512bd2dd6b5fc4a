/* Runs a piece of one strip of a stage. Rows are made on demand, from the last step backwards, and
 * their buffers are used again as soon as no reader wants them: so only a few rows of each step
 * exist at a time. */
#pragma once

#include "base/rows.h"
#include "execute/cpu/plan/plan.h"
#include "execute/cpu/run/workspace.h"

/* Output rows of one strip. */
typedef struct Piece {
    const RowJob *job;
    float *frames;       /* the job's stored pictures, if the graph has several stages */
    const Slice *slices; /* the strip's, or narrower ones that begin where those do */
    Span rows;
} Piece;

/* Sets plan->thread_bytes, by going through the rows without computing them. Needs no weights. */
int stream_measure(StagePlan *plan, VinferError *error);

int stream_run(const StagePlan *plan, const Piece *piece, Workspace *workspace, VinferError *error);
