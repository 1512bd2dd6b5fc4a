/* Decides whether a frame is cut into tiles, and how large. Tiles are for a model of fixed size,
 * and for a frame that would not fit `memory`. They overlap by the model's reach, so that the
 * result is that of a whole frame. */
#pragma once

#include "filters/picture/plan.h"

/* Sets the plan's tiling, call, job_bytes and decisions from all that comes before them. */
int plan_tiles(FramePlan *plan, FramePlanner *planner, Filter *filter, Runner *runner,
               VinferError *error);
