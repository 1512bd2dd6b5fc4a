/* How frames of one size, format and colour go through the network. */
#pragma once

#include "filters/filter.h"
#include "filters/picture/reach.h"
#include "picture/formats.h"
#include "picture/pool.h"
#include "picture/tiling.h"

/* What sets one picture filter apart from another. */
typedef struct Recipe {
    bool residual;
    int enlargement; /* before a model that keeps the scale; 0 is none */
    int factor;      /* as in Runner */
} Recipe;

/* What a filter asks for, and what has been learnt of its model. */
typedef struct Planner {
    Recipe recipe;

    Geometry geometry; /* once `multiple` is set */
    Reach reach[AXES]; /* each once its `period` is set */
    bool warned_of_seams;
    uint64_t plans_made;
} Planner;

/* Constant once made. */
typedef struct Plan {
    uint64_t serial;
    AVFrame *like; /* the properties of the frames that it is for */
    FormatChoice formats;
    Transfer transfer;
    bool exact;
    int factor;         /* as in Runner */
    float black, white; /* as in RowJob */

    int size[AXES];        /* of the picture that the network is given, before any padding */
    Scaling scaling[AXES]; /* the network's */
    Tiling tiling[AXES];
    OutputForm tile_form;
    bool reuses;

    /* All but `results` are used only where needed. */
    FramePool unpacked, results, full_chroma, packed;
    int64_t task_bytes, job_bytes;
} Plan;

/* The buffer's data is a Plan, which tasks in flight keep alive. */
int plan_create(AVBufferRef **buffer, Planner *planner, Filter *filter, const AVFrame *frame,
                VinferError *error);

bool plan_suits(const Plan *plan, const AVFrame *frame);

static inline int plan_tile_count(const Plan *plan)
{
    return plan->tiling[AXIS_X].count * plan->tiling[AXIS_Y].count;
}
