/* A graph made ready to run: the engine's front door. */
#pragma once

#include <stdbool.h>

#include "base/rows.h"
#include "execute/cpu/kernels/kernels.h"
#include "execute/cpu/run/pool.h"
#include "model/graph/graph.h"

typedef struct Program Program;

typedef struct Arithmetic {
    bool exact;
    float black, white; /* the input's range, which the check of faster arithmetic needs */
} Arithmetic;

/* Takes the graph, even on failure. The pool must outlive the program. */
int program_create(Program **program, Graph *graph, const Kernels *kernels, Arithmetic arithmetic,
                   Pool *pool, VinferError *error);
void program_free(Program **program);

bool program_uses_int16(const Program *program);

/* Runs pictures of the graph's size on the pool, and waits. Calls may overlap. */
int program_run(Program *program, const RowJob *jobs, int count, VinferError *error);
