/* What is behind the public handle. */
#pragma once

#include "filters/api/choices.h"
#include "stream/scheduler.h"

struct VinferFilter {
    Filter filter;
    Choices choices;
    VinferBinary model, weights; /* copies from vinfer_filter_set_model */
    VinferReadyCallback ready;
    void *ready_opaque;

    NetworkConfig network_config;
    Scheduler *scheduler; /* set once the filter is open */
    bool ended, forgets;
    VinferStats stats;

    int status; /* a failure that every later call repeats */
    VinferError error;
};

/* Creates the scheduler that runs the filter's jobs on its open network. */
int instance_start(VinferFilter *instance, VinferError *error);

/* Yields `status`. If that is a failure, described in instance->error, keeps and reports it. */
int instance_result(VinferFilter *instance, int status, VinferError *error);
