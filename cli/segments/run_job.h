/* Carries out a job, unbroken or in segments. This is all that the layers above call. */
#pragma once

#include "pipeline/job.h"

/* Sets `finishes_old_folder`, once the command line is read and before the chain is built. */
void job_look_for_folder(Job *job);

/* Returns the exit status. On SIGINT or SIGTERM it closes the observers, finishes the outputs and
 * ends the process, since a model may be in the middle of a long request. */
int job_run(Job *job);
