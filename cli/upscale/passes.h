/* Reaches a size with a model of any factor. The factor shows in the first frame that comes out,
 * so the chain grows as it runs: another pass while the picture is too small, then a resample. */
#pragma once

#include "chain/chain.h"

enum { MAX_PASSES = 8, MAX_MODEL_OPTIONS = 32 };

typedef struct Passes Passes;

typedef struct Pass {
    Passes *passes;
    int was_measured;
} Pass;

/* Zero it, and fill in the first group. */
struct Passes {
    double scale;                           /* 0 when the size is given */
    int width, height;                      /* of the result */
    const char *model;                      /* NULL for the default */
    const char *options[MAX_MODEL_OPTIONS]; /* KEY=VALUE, for sr */
    int option_count;

    int has_source;
    AVRational aspect; /* of the result's samples */
    Pass list[MAX_PASSES];
    int count;
};

/* `passes` must outlive the job. */
int passes_add(Passes *passes, Chain *chain);
