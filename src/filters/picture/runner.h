/* A network as the picture filters use it: once, or twice over for a larger factor. */
#pragma once

#include "filters/picture/feed.h"

/* For one thread at a time. */
typedef struct Runner {
    Network *network;
    NetworkContext *context;
    bool exact;
    /* 0, or 3 or 4 to get that from a network that doubles one channel of any size: it runs on its
     * own result, which for 3 is then reduced. */
    int factor;

    float *between; /* the pictures between those steps */
    unsigned between_bytes;
} Runner;

/* As feed_try and feed_run. */
int runner_try(Runner *runner, int width, int height, OutputForm *form, VinferError *error);
int runner_run(Runner *runner, const RowJob *jobs, int count, const OutputForm *expected,
               VinferError *error);

/* What `between` needs for each input pixel. */
int runner_pixel_bytes(const Runner *runner);

/* Leaves the network and the context. */
void runner_free(Runner *runner);
