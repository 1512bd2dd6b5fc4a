/* The work on one result, and the jobs that give its tiles to the model. A task holds the frames
 * of its window until it is received. Its tiles may run on several threads at once: the first to
 * start prepares the task, and the last to end completes it. */
#pragma once

#include <stdatomic.h>

#include "filters/picture/canvas.h"
#include "filters/picture/reuse.h"
#include "filters/picture/source.h"

typedef struct PictureTask {
    const FramePlan *plan;
    AVBufferRef *window[MAX_WINDOW]; /* of SourceFrames, oldest first */
    const SourceFrame *source;       /* the one that the result stands for */
    AVBufferRef *previous;           /* the SourceFrame before it, if the result may be reused */
    float time;
    bool starts_state;

    pthread_mutex_t lock; /* for `has_begun`, since tiles run at once */
    bool has_begun;
    int begin_status;
    Canvas canvas;
    AVFrame *draft; /* the model's output, where that is not yet the result */
    Picture draft_picture;
    Picture planes[MAX_WINDOW];   /* each frame as planes_packing reads it */
    AVFrame *aligned[MAX_WINDOW]; /* hold those that were moved onto the middle one */
    Reuse reuse;

    /* For an executor that converts frames itself. */
    SharedFrame shared[MAX_WINDOW];
    Resident aligned_on_device[MAX_WINDOW];
    bool has_chroma; /* it has made the result's U and V */

    int64_t kept_area;
    atomic_int tiles_left;
    atomic_bool met_nan;
} PictureTask;

static inline SourceFrame *task_source(const PictureTask *task, int frame)
{
    return (SourceFrame *)task->window[frame]->data;
}

/* Converts the window's frames and takes a canvas, unless another of its jobs has. */
int task_begin(PictureTask *task, VinferError *error);

void task_free(PictureTask *task);

typedef struct Tile {
    PictureTask *task;
    int start[AXES];  /* in the picture that the model is given; negative in a border */
    int origin[AXES]; /* where its output begins in the result */
    Rect share;       /* of the result */
    TilePlanes planes;
} Tile;

/* `tile` is the job's state, and must outlive it. */
PictureJob tile_job(Tile *tile, PictureTask *task, int index);
