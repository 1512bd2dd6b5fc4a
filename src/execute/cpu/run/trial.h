/* Runs a plan on harsh patterns, to compare its arithmetic with what it had at first. */
#pragma once

#include "execute/cpu/plan/plan.h"

typedef struct Trial Trial;

/* The plan must outlive the trial. `black` and `white` are the input's range. */
int trial_create(Trial **trial, const Plan *plan, float black, float white, VinferError *error);
void trial_free(Trial **trial);

/* The first run is the reference. Gives 1 if the plan, as it now stands, is finite and within the
 * tolerance of that; else 0 or a failure. */
int trial_run(Trial *trial, VinferError *error);
