/* What a filter implements. Options, the network, scheduling and the public calls are common. */
#pragma once

#include <libavutil/frame.h>

#include "execute/network.h"
#include "stream/job.h"

/* What a filter's callbacks see of their filter. */
typedef struct Filter {
    const struct FilterClass *class;
    const void *settings; /* of the class's option group */
    BaseSettings *base;
    Log log;
    Network *network;
    void *state; /* state_size bytes, zeroed */

    /* A model to use instead of a file. */
    VinferBinary model, weights;
    /* For VinferStats.reused; a filter adds to them in `finish`. */
    double area, reused_area;
} Filter;

/* One frame on its way through. Job.task points to this. */
typedef struct Task {
    AVFrame *input;  /* the task's own reference */
    AVFrame *output; /* empty at first; if left so, `input` is passed on */
    void *state;     /* task_size bytes, zeroed */
    bool is_first;   /* nothing from earlier frames may count: see vinfer_filter_forget */

    /* Set by `plan`. */
    int job_count;
    uint64_t batch_key; /* only jobs with equal keys share a request */
    int64_t task_bytes; /* held until the frame is received, its frames included */
    int64_t job_bytes;  /* held by each job while its request runs */
} Task;

typedef struct Worker {
    NetworkContext *context;
    void *state; /* worker_size bytes, zeroed */
} Worker;

/* `run` is called on worker threads, several at once; the rest on the caller's, frames in order.
 * Only `plan` and `run` are required. */
typedef struct FilterClass {
    VinferFilterInfo info;
    const VinferOptionGroup *options; /* without dnn_backend, which every filter gets */
    const char *const *positional;    /* option names, ended by NULL */
    /* Used instead when the second positional value is not a number. */
    const char *const *older_positional;
    bool picture; /* as in NetworkConfig */
    size_t state_size, task_size, worker_size;

    VinferBinary (*builtin)(
        const char *name); /* the model so named, or none; NULL is the default */
    int (*configure)(Filter *filter, VinferError *error); /* before the network is opened */
    int (*open)(Filter *filter, VinferError *error);      /* after */
    int (*plan)(Filter *filter, Task *task, VinferError *error);
    /* One request. A task's jobs may be spread over requests that run at once. */
    int (*run)(Filter *filter, Worker *worker, const Job *jobs, int count, VinferError *error);
    int (*finish)(Filter *filter, Task *task, VinferError *error); /* after all its jobs */

    /* These free what the states hold, however far the calls above got. */
    void (*release_task)(Task *task);
    void (*release_worker)(Worker *worker);
    void (*close)(Filter *filter);
} FilterClass;

extern const FilterClass dnn_processing_filter, sr_filter, derain_filter, dnn_detect_filter,
    dnn_classify_filter;
