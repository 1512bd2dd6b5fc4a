/* --compare: one crop of one frame, enlarged by Lanczos and by the model, side by side. */
#pragma once

#include <pthread.h>

#include "files/destination.h"
#include "pipeline/job.h"

typedef struct Comparison {
    const Job *job;
    const char *name;
    char label[64]; /* of the model's side */
    Destination file;

    pthread_mutex_t lock;     /* for what follows: a signal closes it while the chain runs */
    int64_t sources, results; /* seen so far */
    AVFrame *candidate;       /* a source frame on its way through the model */
    int64_t candidate_number;
    double best_detail;
    AVFrame *source, *result; /* the most detailed pair so far */
} Comparison;

/* comparison_free must follow. `model` is NULL for the default. */
void comparison_init(Comparison *comparison, const Job *job, const char *name, const char *model);
void comparison_free(Comparison *comparison);

/* ChainTaps, for before and after the filters to compare, which must keep every frame. */
int comparison_see_source(void *opaque, const AVFrame *frame, Chain *insert);
int comparison_see_result(void *opaque, const AVFrame *frame, Chain *insert);

/* Opens the file with the job, and writes it at the end. */
Observer comparison_observer(Comparison *comparison);

/* In sheet.c: draws the picture, and writes it as PNG. */
int sheet_write(AVIOContext *file, const AVFrame *source, const AVFrame *result, const char *label);
