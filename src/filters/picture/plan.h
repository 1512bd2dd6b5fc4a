/* How frames of one size, format and colour go through the model.
 *
 * A plan is made when such a frame is first met. It holds the conversions, the tiles, and the pools
 * that frames come from. Tasks in flight keep it alive, and share it between threads. */
#pragma once

#include "filters/filter.h"
#include "picture/formats.h"
#include "picture/mapping.h"
#include "picture/planes.h"
#include "picture/pool.h"
#include "picture/tiling.h"
#include "signature/runner.h"

/* What sets one picture filter apart from another. */
typedef struct PictureRecipe {
    bool residual;
    int enlargement; /* before a model that keeps the scale; 0 is none */
    int factor;      /* as in Runner */
} PictureRecipe;

/* What a filter asks for, and what its plans so far have told the user. */
typedef struct FramePlanner {
    PictureRecipe recipe;
    bool warned_of_seams;
    uint64_t plans_made;
} FramePlanner;

/* Constant once made, but for `states`. */
typedef struct FramePlan {
    uint64_t serial;
    AVFrame *like; /* the properties of the frames that it is for */
    const Signature *signature;
    const struct Packing *packing;
    FormatChoice formats;
    Runner runner; /* how to run; it has no context */

    /* Set by the packing. */
    Scaling frame_scaling[AXES]; /* from the frame to the result */
    int size[AXES];              /* of the picture that the model is given, before any padding */
    int result_size[AXES];       /* of the part of its output that is used */
    bool converts;               /* frames are worth converting once, into tensors */
    bool needs_tensors;          /* or cannot be read otherwise */
    PixelMapping mapping;
    PlanesMapping planes;
    Resampler chroma_copier; /* for a mask: to the nearest format that has alpha */

    /* To make up for a border that the model shaves: pixels added before the picture, and those
     * then left over at the start of its output. */
    int lead[AXES], surplus[AXES];
    Tiling tiling[AXES];
    Call call; /* for one tile */
    bool reuses;
    State *states; /* one for each tile, for a recurrent model; only its one worker touches them */
    char decisions[128]; /* as in VinferOutput */

    /* All but `results` are used only where needed. */
    FramePool unpacked, reduced, aligned, drafts, results, full_chroma, packed;
    AVBufferPool *tensors;
    int64_t task_bytes, job_bytes; /* as in Task */
    int64_t window_bytes;          /* held all along: the other frames of the window, and state */
} FramePlan;

/* The buffer's data is a FramePlan. */
int plan_create(AVBufferRef **buffer, FramePlanner *planner, Filter *filter, const AVFrame *frame,
                VinferError *error);

bool plan_suits(const FramePlan *plan, const AVFrame *frame);

/* The plan's frames as they would be in another format and with no data, to ask about them. */
AVFrame plan_frame_like(const FramePlan *plan, enum AVPixelFormat format);

static inline int plan_tile_count(const FramePlan *plan)
{
    return plan->tiling[AXIS_X].count * plan->tiling[AXIS_Y].count;
}
