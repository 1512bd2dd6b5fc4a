/* The one interface to everything that runs a model: the CPU engine, and each runtime's module.
 *
 * Every executor has the calls of a backend (see vinfer/module.h), whose `run` takes and gives
 * lists of whole tensors. One may offer more, and declares so here. Callers ask what an executor
 * can do, never which it is. The rules for threads are those of module.h. */
#pragma once

#include "base/log.h"
#include "base/ports.h"
#include "base/rows.h"

typedef enum Ability {
    /* It may be given a device other than the CPU. */
    ABILITY_DEVICES = 1,
    /* It runs detectors and classifiers too, and not only networks that make pictures. */
    ABILITY_ANY_NETWORK = 2,
    /* The CPU is not its usual device, so dnn_backend=auto takes it only for another. */
    ABILITY_NEEDS_DEVICE = 4,
    /* It follows RowJob.direct, so the host need not convert frames for it. */
    ABILITY_CONVERTS_FRAMES = 8,
    /* It wants a run with `is_check` before the first frame. */
    ABILITY_CHECKS_ITSELF = 16,
} Ability;

/* What follows from an open model's options. */
typedef struct Traits {
    const char *isa; /* static; NULL if it does not tell */
    bool reuses;     /* it makes use of RowJob.changed */
} Traits;

/* One request: pictures of one size, read and written by rows. */
typedef struct RowRun {
    const Ports *ports; /* the outputs as `measure` gave them, but for their levels */
    const RowJob *jobs;
    int job_count;
    bool exact;     /* no arithmetic narrower than f32 */
    int depth;      /* bits in a sample of the video, which set how close to exact it must be */
    int64_t memory; /* bytes for the executor's buffers, on all its threads together */
    bool is_check;  /* one job, of which nothing is written: the executor tests itself on it */

    /* Set by the network. */
    bool is_trial; /* as in VinferRun */
    const Log *log;

    const char *precision; /* set by the executor, as in VinferRun */
} RowRun;

/* What running inputs of some shapes would take. */
typedef struct Estimate {
    int64_t job_bytes;   /* for each job's buffers of a whole picture; 0 if it has none */
    bool is_slow;        /* a general runtime would be clearly faster */
    double device_share; /* of what its device can hold; past 1, the picture needs tiles */
} Estimate;

typedef struct Executor {
    const VinferBackend *backend;
    unsigned abilities; /* Ability bits */
    int contexts;       /* requests that are best kept in flight; 0: by the number of threads */

    /* The calls below are optional; `measure` and `run_rows` come as a pair. */
    Traits (*traits)(const void *model);
    const char *(*device_name)(const void *model); /* of the one that it chose */

    /* Sets the shape and layout of each output from the inputs, without running the model.
     * VINFER_ERROR_INVALID: the model cannot take these shapes. VINFER_ERROR_UNSUPPORTED: it
     * could, but not on this executor. */
    int (*measure)(void *model, Ports *ports, Estimate *estimate, VinferError *error);

    /* Runs pictures straight from and to their planes, so that no whole tensor need exist. */
    int (*run_rows)(void *context, RowRun *run, VinferError *error);
} Executor;
