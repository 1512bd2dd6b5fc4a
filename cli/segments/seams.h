/* Whether a job's filters give the same frames when they start in the middle of the video. */
#pragma once

#include "pipeline/job.h"

/* Refuses what would show at a seam, by name. Gives a guess, from the filters' names, at how many
 * frames they must see before a segment. If it is too low, decoding starts from an earlier place.
 */
int seams_check(const Job *job, int *likely_lead);
