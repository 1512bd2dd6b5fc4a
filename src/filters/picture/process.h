/* The callbacks that dnn_processing, sr and derain share. */
#pragma once

#include "filters/picture/task.h"

typedef struct PictureState {
    Planner planner;
    AVBufferRef *plan; /* of the last frame sent */

    /* For reuse. */
    AVFrame *last_source; /* of the last frame sent */
    Canvas last_canvas;   /* of the last frame finished */
} PictureState;

typedef struct PictureWorker {
    Runner runner;
    Tile *tiles;
    RowJob *jobs;
    int capacity;
} PictureWorker;

/* For a filter's `open`. */
int picture_open(Filter *filter, Recipe recipe, VinferError *error);

int picture_plan(Filter *filter, Task *task, VinferError *error);
int picture_run(Filter *filter, Worker *worker, const Job *jobs, int count, VinferError *error);
int picture_finish(Filter *filter, Task *task, VinferError *error);
void picture_release_task(Task *task);
void picture_release_worker(Worker *worker);
void picture_close(Filter *filter);

/* The members of a FilterClass that are the same in every picture filter. */
#define PICTURE_FILTER_MEMBERS                                                               \
    .picture = true, .task_size = sizeof(PictureTask), .worker_size = sizeof(PictureWorker), \
    .run = picture_run, .finish = picture_finish, .release_task = picture_release_task,      \
    .release_worker = picture_release_worker

#define RESIDUAL_OPTION(Settings)                                                               \
    {                                                                                           \
        .name = "residual", .type = VINFER_OPTION_BOOL, .offset = offsetof(Settings, residual), \
        .default_value = "false", .max = 1,                                                     \
        .help = "the model predicts what to remove: the result is its input minus its output"   \
    }
