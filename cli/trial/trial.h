/* Runs a model in a filter on made-up frames: to see whether it works, and how fast. */
#pragma once

#include <vinfer/vinfer.h>

#include "graph/filter_options.h"

enum { MAX_BACKENDS = 64 };

typedef struct Trial {
    const char *model, *filter, *backend;
    FilterOptions options;
    int width, height;
    int async, nireq, batch_size; /* all 0: the defaults */
    double seconds;               /* for which to time it; 0 runs one frame */
    int describes;                /* the outcome gets the model's signature */
    int needs_hardware; /* a GPU backend with no GPU is passed over, and its outcome has no message
                         */
} Trial;

/* Holds no pointer, so that a child process can fill it. */
typedef struct Outcome {
    int status; /* a VinferStatus */
    VinferError error;
    int width, height;    /* of the frames that came out */
    char signature[8192]; /* as JSON; empty if it was not asked for */
    char precision[16];
    double rate; /* frames a second */
    int lowered; /* nireq or batch_size did not fit the memory */
} Outcome;

void trial_run(Outcome *outcome, const Trial *trial, const VinferInspection *model);

/* Runs a frame on each backend that reads the model, or on trial->backend if that is set. Unless
 * trial->filter is set, sets it to the filter that the model works in, or is likeliest to be meant
 * for. Fills `outcomes` by the index of vinfer_backend_name, and gives how many backends worked. */
int trial_survey(Outcome outcomes[MAX_BACKENDS], Trial *trial, const VinferInspection *model);
