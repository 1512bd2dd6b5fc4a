/* The ways in which frames become a model's values, and its output a frame.
 *
 * A packing works in the model's own coordinates, on pieces of rows that lie inside the picture.
 * Padding, tiles, windows and threads are the same for all, and are none of its concern. */
#pragma once

#include "filters/picture/task.h"

typedef struct Packing {
    /* Sets the part of the plan that says so, and the pool of results. It finds `frame_scaling`
     * set to the model's own. */
    int (*plan)(FramePlan *plan, const PictureRecipe *recipe, VinferError *error);

    /* The rest are called on a worker's thread. These two are optional: `convert` once for each
     * frame, however many windows hold it, and then `begin` once for each task. */
    int (*convert)(SourceFrame *source, VinferError *error);
    int (*begin)(PictureTask *task, VinferError *error);
    /* As in PictureJob. Writing tells whether a value was NaN. */
    void (*read)(const PictureTask *task, int frame, int x, int y, int count, float *values,
                 int stride);
    bool (*write)(PictureTask *task, int x, int y, int count, const float *values, int stride);
    /* Sets the mapping, and if the executor may write the result, where. False if it may not even
     * read the frames. */
    bool (*describe)(PictureTask *task, TilePlanes *planes);
    /* After the last tile: makes the canvas whole. */
    void (*complete)(PictureTask *task);
} Packing;

/* Luma or RGB, in and out. */
extern const Packing pixels_packing;
/* The six half-size planes of 4:2:0, in and out. */
extern const Packing planes_packing;
/* Luma or RGB in, and a mask out, which becomes the frame's alpha. */
extern const Packing mask_packing;

/* Fails if the result would be empty, or larger than a frame can be. */
int plan_results(FramePlan *plan, enum AVPixelFormat format, VinferError *error);

/* What the mask shares with pixels_packing: the order of the colours, and reading, from the frame's
 * tensor if it has one. */
bool plan_is_bgr(const FramePlan *plan);
void pixels_read(const PictureTask *task, int frame, int x, int y, int count, float *values,
                 int stride);
