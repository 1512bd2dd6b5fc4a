/* The progress bar on standard error, and -progress's key=value lines. */
#pragma once

#include "graph/summary.h"
#include "pipeline/job.h"

/* Zeroed, it is closed. */
typedef struct Progress {
    const Summary *summary;
    FolderItem *in_folder; /* gets the share that is done; or NULL */
    AVIOContext *file;
    int shows_stats, is_terminal, was_shown;
    int64_t start, end; /* of the output's timeline; `end` may be AV_NOPTS_VALUE */
    int64_t max_frames;
    double period, next_report; /* in seconds */
    int counts_input; /* max_frames is of the frames that go in, not of those that come out */
} Progress;

int progress_open(Progress *progress, const Job *job, const Summary *summary, int64_t start,
                  int64_t end);

/* Reports if it is time to. Gives the microseconds until the next report, or -1 for never. */
int64_t progress_update(Progress *progress);

void progress_finish(Progress *progress, int succeeded);
