/* Whether to cut a frame into tiles, and how large. */
#pragma once

#include "filters/picture/plan.h"

/* Sets the plan's tiling, call, job_bytes and decisions from all that comes before them. */
int plan_tiles(Plan *plan, Planner *planner, Filter *filter, Runner *runner, VinferError *error);
