/* Reaches a target with a model of any factor. The source's size shows in the first frame, and the
 * factor in the first that comes out, so the chain grows as it runs: another pass while the
 * picture is too small, then the target's own filters. */
#pragma once

#include "pipeline/job.h"
#include "verbs/upscale/target.h"
#include "verbs/video.h"

enum { MAX_PASSES = 8 };

typedef struct Passes Passes;

typedef struct Pass {
    Passes *passes;
    int was_measured;
} Pass;

/* Zero it, and fill in the first group. */
struct Passes {
    SizeTarget target;
    int restores;          /* the first pass is restore, not sr */
    const char *model;     /* NULL for the default */
    const char *amount;    /* or NULL */
    FilterOptions options; /* for the first pass's filter */

    const Job *job;
    int has_goal;
    Goal goal;
    int first_factor;
    Pass list[MAX_PASSES];
    int count;
};

/* Appends to the job's chain. `passes` must outlive the job. */
int passes_add(Passes *passes, Job *job);
