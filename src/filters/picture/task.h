/* One frame's work, and the job that gives a tile of it to the network. */
#pragma once

#include <stdatomic.h>

#include "filters/picture/canvas.h"
#include "filters/picture/reuse.h"

typedef struct PictureTask {
    AVBufferRef *plan_buffer;
    const Plan *plan;
    AVFrame *source_frame;   /* in the working format */
    AVFrame *previous_frame; /* the source before it, if the result may be reused */
    Picture source;
    Canvas canvas;
    Reuse reuse;
    int64_t kept_area;
    atomic_int tiles_left;
    atomic_bool met_nan;
} PictureTask;

typedef struct Tile {
    PictureTask *task;
    int start[AXES];  /* in the network's input */
    int origin[AXES]; /* where its output begins in the result */
    Rect share;       /* of the result */
} Tile;

/* `tile` is the job's state, and must outlive it. */
RowJob tile_job(Tile *tile, PictureTask *task, int index);
