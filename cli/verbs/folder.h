/* A folder as a verb's input. The verb is run again for each picture and video in it, from the same
 * command line, so a verb needs no code for this. Several pictures are under way at once: they
 * decode and encode side by side, and take turns at the models, which are loaded once. */
#pragma once

#include "pipeline/job.h"

/* Runs the command line `argv`, which starts at the verb's name, on the folder that `job` has as
 * its input. Returns the exit status. */
int folder_run(const Job *job, int descends, int argc, char **argv);

/* If this thread is running a verb for one file of a folder, points the job at that file and its
 * output, and returns 1. */
int folder_direct(Job *job);
