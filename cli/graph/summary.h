/* What really ran, for -summary and the progress report. Thread-safe. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <vinfer/vinfer.h>

#include "files/destination.h"

/* A copy of a filter's stats, so that they can be read while it is busy. */
typedef struct FilterReport FilterReport;

/* Of a run over a folder; otherwise zeroed. */
typedef struct FileCounts {
    int count;
    atomic_int done, skipped, failed;
    double share; /* of the work that is done */
} FileCounts;

typedef struct Summary {
    FileCounts files;
    int64_t start; /* by av_gettime_relative */
    atomic_llong frames_in, frames_out;
    atomic_llong frames_dropped; /* by -live */
    atomic_llong time_out;       /* where the frames out end, in AV_TIME_BASE units */
    atomic_llong bytes_out;
    pthread_mutex_t lock;
    FilterReport *filters;
} Summary;

void summary_init(Summary *summary);
void summary_free(Summary *summary);

double summary_seconds(const Summary *summary);

/* A NULL *slot gets a new report, after the others. */
int summary_update(Summary *summary, FilterReport **slot, const VinferStats *stats);

/* Writes the JSON to an open destination. */
int summary_write(Summary *summary, Destination *destination);
