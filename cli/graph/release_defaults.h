/* The defaults of the first release, for finishing a job that it began.
 *
 * A folder of version 1 holds segments that were made with that release's weights and habits, and
 * the missing ones must match them. So in such a job every filter is told, by its options, to
 * behave as it did then. A change to a filter's default needs a row in release_defaults.c. A change
 * to what a verb makes of its arguments must test Job.finishes_old_folder. */
#pragma once

#include <vinfer/vinfer.h>

/* Takes the unopened filter called `name`, after its options were set. Returns a VinferStatus. */
int release_defaults_apply(VinferFilter *filter, const char *name, VinferError *error);
