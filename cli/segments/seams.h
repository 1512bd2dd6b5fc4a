/* Whether a job's filters give the same frames when they start in the middle of the video. */
#pragma once

#include "job.h"

enum { MAX_OVERLAP = 16 };

/* Refuses what would show at a seam, by name. Gives the number of frames that the filters must see
 * on each side of a segment. */
int seams_check(const Job *job, int *overlap);
