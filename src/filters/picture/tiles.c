#include "filters/picture/tiles.h"

#include <math.h>
#include <stdio.h>

#include "base/numbers.h"
#include "signature/reach.h"

enum {
    USUAL_LAYER_CHANNELS = 64,
    LARGE_MODEL_WEIGHTS = 1500000,
    /* For each pixel, in interpolators and matting models, which do most at a reduced size. */
    COARSE_MODEL_FLOATS = 180,
    /* An interpolator reaches as far as things move, but tiles only allow for this much. */
    MOTION_MARGIN = 128,

    /* A tile gets this share of the budget, whatever nireq is, so that nireq cannot change the
     * picture. */
    TILES_IN_BUDGET = 4,
    SMALLEST_AUTOMATIC_TILE = 64,
};

/* Runtimes do not tell what a run will need, so this judges by the model's size. */
static double estimate_pixel_bytes(const Runner *runner)
{
    const Signature *signature = runner->signature;
    const Geometry *geometry = &signature->geometry;
    const NetworkInfo *info = network_info(signature->network);
    if (signature->config.purpose != PURPOSE_PICTURE)
        return COARSE_MODEL_FLOATS * sizeof(float) + runner_pixel_bytes(runner);
    const Scaling x = geometry->scaling[AXIS_X], y = geometry->scaling[AXIS_Y];
    const double growth = (double)x.num * y.num / (x.den * y.den);
    const double weights = (double)info->model_bytes / sizeof(float);

    /* Three layers are live at once, and there are a few copies of the output. */
    const double layer = fmin(sqrt(weights), USUAL_LAYER_CHANNELS);
    double floats =
        3 * layer * (runner->factor ? 4 : 1) + 4 * geometry->form.shape.channels * growth;
    /* Large models concatenate layers, and go on convolving after they enlarge. */
    if (weights > LARGE_MODEL_WEIGHTS)
        floats += 2 * layer * (2 + growth);
    /* The further frames of a window are held as a tensor, and again inside the runtime. */
    floats += 2 * (signature->frames - 1) * signature->channels;
    return floats * sizeof(float) + runner_pixel_bytes(runner);
}

/* A plan's tiles being chosen. */
typedef struct Cutting {
    FramePlan *plan;
    FramePlanner *planner;
    Filter *filter;
    Runner *runner;
    int size[AXES]; /* of the picture, with all its padding */
    double pixel_bytes;
    double device_area; /* the most pixels that the device holds at once */
} Cutting;

static int bind_call(Cutting *cutting, int width, int height, VinferError *error)
{
    FramePlan *plan = cutting->plan;
    if (plan->call.width == width && plan->call.height == height)
        return VINFER_OK;
    const OutputForm form = geometry_output(&plan->signature->geometry, width, height);
    return runner_bind(cutting->runner, &plan->call, width, height, &form, plan->size, error);
}

static int find_pixel_bytes(Cutting *cutting, VinferError *error)
{
    const Geometry *geometry = &cutting->plan->signature->geometry;
    if (!network_info(cutting->filter->network)->measures) {
        cutting->pixel_bytes = estimate_pixel_bytes(cutting->runner);
        return VINFER_OK;
    }
    int size[AXES];
    for (int axis = 0; axis < AXES; axis++)
        size[axis] = geometry->fixed[axis] ? geometry->proven[axis] : cutting->size[axis];
    TRY(bind_call(cutting, size[AXIS_X], size[AXIS_Y], error));
    cutting->pixel_bytes = (double)cutting->plan->call.job_bytes / size[AXIS_X] / size[AXIS_Y] +
                           runner_pixel_bytes(cutting->runner);
    if (cutting->plan->call.device_share > 1)
        cutting->device_area =
            (double)size[AXIS_X] * size[AXIS_Y] / cutting->plan->call.device_share;
    return VINFER_OK;
}

/* Such a model gets the largest tiles that fit, since it cannot follow motion out of one. */
static bool interpolates(const FramePlan *plan)
{
    return plan->signature->config.purpose == PURPOSE_INTERPOLATION;
}

/* The largest tile that the options and the device allow. */
static void find_limits(int limits[AXES], const Cutting *cutting)
{
    const FramePlan *plan = cutting->plan;
    const BaseSettings *base = cutting->filter->base;
    const int *size = cutting->size;
    const double pixel_bytes = cutting->pixel_bytes;
    const double budget = (double)base->memory;
    const double room = fmax(budget - (double)(plan->task_bytes + plan->window_bytes), budget / 2);
    const bool fits = pixel_bytes * size[AXIS_X] * size[AXIS_Y] <= room;
    for (int axis = 0; axis < AXES; axis++) {
        if (plan->signature->config.purpose == PURPOSE_MATTE) { /* it must see all of its subject */
            limits[axis] = size[axis];
            continue;
        }
        if (base->tile || (fits && isinf(cutting->device_area))) {
            limits[axis] = base->tile ? base->tile : size[axis];
            continue;
        }
        const double in_budget = room / (interpolates(plan) ? 1 : TILES_IN_BUDGET) / pixel_bytes;
        const double area = fmin(fits ? INFINITY : in_budget, cutting->device_area);
        const double side = area / fmin(sqrt(area), size[AXES - 1 - axis]);
        limits[axis] = (int)fmin(fmax(side, SMALLEST_AUTOMATIC_TILE), size[axis]);
    }
}

static void warn_of_seams(const Cutting *cutting, int axis)
{
    if (cutting->planner->warned_of_seams)
        return;
    cutting->planner->warned_of_seams = true;
    const FramePlan *plan = cutting->plan;
    const Filter *filter = cutting->filter;
    const Geometry *geometry = &plan->signature->geometry;
    const double needed = cutting->pixel_bytes * cutting->size[AXIS_X] * cutting->size[AXIS_Y] +
                          (double)(plan->task_bytes + plan->window_bytes);
    char more_memory[64];
    (void)snprintf(more_memory, sizeof more_memory, "set memory=%.0fMi", ceil(needed / 0x1p20));
    log_message(&filter->log, VINFER_LOG_NOTICE,
                "%s gives other results on tiles than on a whole frame, so seams may show; to "
                "avoid tiles, %s",
                plan->signature->path,
                geometry->fixed[axis]            ? "export it with dynamic axes"
                : filter->base->tile             ? "leave out tile="
                : isfinite(cutting->device_area) ? "use a device with more memory, or the CPU"
                                                 : more_memory);
}

static int cut_axis(const Cutting *cutting, int axis, int limit, VinferError *error)
{
    FramePlan *plan = cutting->plan;
    const Geometry *geometry = &plan->signature->geometry;
    const int length = cutting->size[axis];
    Reach reach;
    TRY(reach_measure(&reach, axis, length, cutting->runner, error));
    if (interpolates(plan) && (reach.unbounded || reach.margin > MOTION_MARGIN))
        reach = (Reach){MOTION_MARGIN, reach.period, .unbounded = true};
    log_message(&cutting->filter->log, VINFER_LOG_VERBOSE,
                "%s, tiles need a margin of %d and start at multiples of %d",
                axis == AXIS_X ? "across" : "down", reach.margin, reach.period);
    /* Each tile has state of its own, through which its edges reach further with every frame. */
    if (reach.unbounded || plan->signature->has_state)
        warn_of_seams(cutting, axis);
    if (!geometry->fixed[axis]) {
        plan->tiling[axis] = tiling_even(length, limit, reach.margin, reach.period);
        return VINFER_OK;
    }

    /* A fixed tile cannot grow to make room for its margins. It must cover its share, though. */
    const Scaling scaling = geometry->scaling[axis];
    const int lost = divide_up(scaling.shaved * scaling.den, 2 * scaling.num);
    const int margin = max_int(min_int(reach.margin, limit * 3 / 8), lost);
    if (margin < reach.margin)
        warn_of_seams(cutting, axis);
    const int period = reach.period <= limit - 2 * margin ? reach.period : scaling.den;
    if (period > limit - 2 * margin)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "%s: the model's fixed size of %d is too small to make tiles of; export "
                           "it with dynamic axes",
                           plan->signature->path, limit);
    plan->tiling[axis] = tiling_fixed(length, limit, margin, period);
    return VINFER_OK;
}

static void describe_tiles(FramePlan *plan)
{
    const Tiling *x = &plan->tiling[AXIS_X], *y = &plan->tiling[AXIS_Y];
    if (plan_tile_count(plan) > 1)
        (void)snprintf(plan->decisions, sizeof plan->decisions, "%dx%d tiles of %dx%d, %dx%d apart",
                       x->count, y->count, x->size, y->size, x->step, y->step);
}

int plan_tiles(FramePlan *plan, FramePlanner *planner, Filter *filter, Runner *runner,
               VinferError *error)
{
    const Geometry *geometry = &plan->signature->geometry;
    Cutting cutting = {.plan = plan,
                       .planner = planner,
                       .filter = filter,
                       .runner = runner,
                       .device_area = INFINITY};
    for (int axis = 0; axis < AXES; axis++)
        cutting.size[axis] = plan->size[axis] + 2 * plan->lead[axis];
    TRY(geometry_fit(geometry, runner, cutting.size, error));
    TRY(find_pixel_bytes(&cutting, error));
    int limits[AXES];
    find_limits(limits, &cutting);

    for (int axis = 0; axis < AXES; axis++) {
        const int proven = geometry->proven[axis];
        const int limit = geometry->fixed[axis] ? proven : limits[axis];
        plan->tiling[axis] = tiling_whole(geometry->fixed[axis] ? proven : cutting.size[axis]);
        if (cutting.size[axis] > limit)
            TRY(cut_axis(&cutting, axis, limit, error));
    }
    const int width = plan->tiling[AXIS_X].size, height = plan->tiling[AXIS_Y].size;
    TRY(bind_call(&cutting, width, height, error));
    plan->job_bytes = (int64_t)(cutting.pixel_bytes * width * height);
    describe_tiles(plan);
    log_message(&filter->log, VINFER_LOG_VERBOSE, "%dx%d becomes %dx%d, in %dx%d tiles of %dx%d",
                plan->like->width, plan->like->height, plan->results.width, plan->results.height,
                plan->tiling[AXIS_X].count, plan->tiling[AXIS_Y].count, width, height);
    return VINFER_OK;
}
