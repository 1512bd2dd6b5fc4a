/* What a filter implements.
 *
 * Options, opening the model, the window of frames, scheduling and the public calls are common to
 * all filters. Each frame that is sent is prepared once and joins the window. When the frames
 * around it have come, the filter plans a task for each result that it owes, and the scheduler runs
 * the tasks' jobs in batches. The filter then finishes each task, in order. */
#pragma once

#include <libavutil/frame.h>

#include "signature/signature.h"
#include "stream/job.h"
#include "stream/window.h"

/* What a filter's callbacks see of their filter. */
typedef struct Filter {
    const struct FilterClass *class;
    const void *settings; /* of the class's option group */
    BaseSettings *base;
    PictureSettings *picture;
    Log log;
    Network *network;
    Signature signature;
    Window window;
    void *state; /* state_size bytes, zeroed */

    /* As the signature has it, for `open` to add to. The window follows it. */
    VinferTiming timing;
    /* A model to use instead of a file. */
    VinferBinary model, weights;
    /* The catalogue's names for its classes, as a model's `names` metadata has them, or NULL. */
    const char *class_names;
    /* For VinferStats.reused; a filter adds to them in `finish`. */
    double area, reused_area;
} Filter;

/* One result on its way through. BatchItem.task points to this. */
typedef struct Task {
    AVFrame *input;  /* the task's own reference to the window's current frame */
    AVFrame *output; /* empty at first; if left so, `input` is passed on */
    void *state;     /* task_size bytes, zeroed */
    int part;        /* which of that frame's results it is */
    bool is_first;   /* nothing from earlier frames may count: see vinfer_filter_forget */

    /* Set by `plan`. */
    int job_count;
    uint64_t batch_key;   /* only jobs with equal keys share a request */
    int64_t task_bytes;   /* held until the frame is received, its frames included */
    int64_t job_bytes;    /* held by each job while its request runs */
    int64_t shared_bytes; /* held once for all tasks, as a window of frames is */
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
    Purpose purpose; /* but for analysis, the filter has the dnn_picture options too */
    size_t state_size, task_size, worker_size;
    bool enables_any_size; /* `enable` is allowed even where the model changes the frame's size */

    /* The built-in model that its options name, or none. */
    VinferBinary (*builtin)(const Filter *filter);
    int (*configure)(Filter *filter, VinferError *error); /* before the network is opened */
    int (*open)(Filter *filter, VinferError *error);      /* after */

    /* Gets ready for frames like this one, which has no data, and corrects `output`, which
     * describes them. */
    int (*expect)(Filter *filter, const AVFrame *like, VinferOutput *output, VinferError *error);
    /* Once for each frame, before it joins the window. May set `prepared` and `starts_shot`. */
    int (*prepare)(Filter *filter, Moment *moment, VinferError *error);
    /* How many results the window's current frame gives; otherwise one. */
    int (*count_results)(Filter *filter, VinferError *error);
    int (*plan)(Filter *filter, Task *task, VinferError *error);
    /* One request. A task's jobs may be spread over requests that run at once. */
    int (*run)(Filter *filter, Worker *worker, const BatchItem *jobs, int count,
               VinferError *error);
    int (*finish)(Filter *filter, Task *task, VinferError *error); /* after all its jobs */
    /* In place of `plan` and `finish`, for a frame that the option `enable` does not pick. Only a
     * filter that has this has the option. */
    int (*bypass)(Filter *filter, Task *task, VinferError *error);
    /* A new stream begins, and every task of the last has been dropped. */
    void (*reset)(Filter *filter);

    /* These free what the states hold, however far the calls above got. */
    void (*release_task)(Task *task);
    void (*release_worker)(Worker *worker);
    void (*close)(Filter *filter);
} FilterClass;

extern const FilterClass dnn_processing_filter, sr_filter, restore_filter, derain_filter,
    dnn_detect_filter, dnn_classify_filter, dnn_interpolate_filter, dnn_matte_filter;
