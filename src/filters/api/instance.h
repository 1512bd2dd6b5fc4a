/* What is behind the public handle: the filter as its callbacks see it, and what the public calls
 * keep around it. */
#pragma once

#include "filters/api/choices.h"
#include "names/resolve.h"
#include "stream/scheduler.h"

struct VinferFilter {
    Filter filter;
    Choices choices;
    VinferBinary model, weights; /* copies from vinfer_filter_set_model */
    ResolvedModel named;         /* where the option `model` is a name */
    VinferReadyCallback ready;
    void *ready_opaque;

    NetworkConfig network_config;
    Scheduler *scheduler; /* set once the filter is open */
    FramePicker timeline;
    bool forgets;
    int64_t frames_in_stream; /* sent since it began */
    /* The results of the window's current frame: how many it owes, or -1 before they are counted,
     * and how many of them the scheduler has. */
    int owed, scheduled;
    int64_t in_flight; /* tasks that the scheduler has */
    bool flushes;      /* once it has all that are owed */

    /* What the public calls point to. */
    VinferStats stats;
    int64_t earlier_requests; /* of the streams before a reset */
    VinferOutput output;
    VinferSignature signature;
    VinferInputRole roles[MAX_PORTS];

    int status; /* a failure that every later call repeats */
    VinferError error;
};

/* Creates the scheduler that runs the filter's jobs on its open network. */
int instance_start(VinferFilter *instance, VinferError *error);

/* Fails unless the filter is open, and has not failed. */
int instance_check_open(VinferFilter *instance, VinferError *error);

/* vinfer_filter_configure, for a frame that has no data. Sets `output`. */
int instance_expect(VinferFilter *instance, const AVFrame *like, VinferError *error);

/* Yields `status`. If that is a failure, described in instance->error, keeps and reports it. */
int instance_result(VinferFilter *instance, int status, VinferError *error);
