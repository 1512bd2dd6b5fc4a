/* The callbacks that every filter which makes pictures shares. Such a filter supplies its options
 * and a PictureRecipe, and names PICTURE_FILTER_MEMBERS in its class. */
#pragma once

#include "filters/picture/task.h"
#include "stream/cuts.h"

/* The first member of the filter's state. */
typedef struct PictureState {
    FramePlanner planner;
    AVBufferRef *plan; /* of the last frame sent */
    CutFinder cuts;
    int64_t next_number; /* of the frame that the model's state is ready for */

    /* For reuse. */
    AVBufferRef *last_source; /* of the last frame planned */
    Canvas last_canvas;       /* of the last frame finished */
} PictureState;

typedef struct PictureWorker {
    Runner runner;
    Tile *tiles;
    PictureJob *jobs;
    int capacity;
} PictureWorker;

/* For a filter's `open`. */
int picture_open(Filter *filter, PictureRecipe recipe, VinferError *error);

int picture_expect(Filter *filter, const AVFrame *like, VinferOutput *output, VinferError *error);
int picture_prepare(Filter *filter, Moment *moment, VinferError *error);
int picture_plan(Filter *filter, Task *task, VinferError *error);
int picture_run(Filter *filter, Worker *worker, const BatchItem *jobs, int count,
                VinferError *error);
int picture_finish(Filter *filter, Task *task, VinferError *error);
void picture_reset(Filter *filter);
void picture_release_task(Task *task);
void picture_release_worker(Worker *worker);
void picture_close(Filter *filter);

/* The members of a FilterClass that are the same whatever the model's purpose. */
#define PICTURE_CALLBACKS                                                               \
    .worker_size = sizeof(PictureWorker), .expect = picture_expect, .run = picture_run, \
    .reset = picture_reset, .release_task = picture_release_task,                       \
    .release_worker = picture_release_worker

#define PICTURE_FILTER_MEMBERS                                                                \
    .purpose = PURPOSE_PICTURE, .task_size = sizeof(PictureTask), .prepare = picture_prepare, \
    .finish = picture_finish, PICTURE_CALLBACKS

#define RESIDUAL_OPTION(Settings)                                                               \
    {                                                                                           \
        .name = "residual", .type = VINFER_OPTION_BOOL, .offset = offsetof(Settings, residual), \
        .default_value = "false", .max = 1,                                                     \
        .help = "the model predicts what to remove: the result is its input minus its output"   \
    }
