/* Runs a graph's stages on harsh patterns, to compare their arithmetic with what they had at first.
 *
 * One stage is tried on the top left corner of the picture, with the patterns side by side. With
 * several stages, a pixel may depend on all others, so each pattern fills the picture in turn: plan
 * those at a small size. */
#pragma once

#include "base/ports.h"
#include "execute/cpu/plan/stages.h"

typedef struct PrecisionTrial PrecisionTrial;

/* `ports` gives the levels of the inputs and outputs, and `depth` the bits of the video. Both it
 * and the stages must outlive the trial. */
int trial_create(PrecisionTrial **trial, const Stages *stages, const Ports *ports, int depth,
                 VinferError *error);
/* The last run's worst error, as a multiple of the tolerance. */
double trial_excess(const PrecisionTrial *trial);

void trial_free(PrecisionTrial **trial);

/* The first run is the reference. Gives 1 if the stages, as they now stand, are finite and within
 * the tolerance of that; else 0 or a failure. */
int trial_run(PrecisionTrial *trial, VinferError *error);
