#include "filters/picture/tiles.h"

#include <math.h>
#include <stdio.h>

#include "base/numbers.h"

enum {
    USUAL_LAYER_CHANNELS = 64,
    LARGE_MODEL_WEIGHTS = 1500000,

    /* A tile gets this share of the budget, whatever nireq is, so that nireq cannot change the
     * picture. */
    TILES_IN_BUDGET = 4,
    SMALLEST_AUTOMATIC_TILE = 64,
};

/* Runtimes do not tell what a run will need, so this judges by the model's size. */
static double bytes_per_pixel(const Geometry *geometry, const Runner *runner)
{
    const NetworkInfo *info = network_info(runner->network);
    if (info->streams_rows)
        return runner_pixel_bytes(runner);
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
    return floats * sizeof(float) + runner_pixel_bytes(runner);
}

/* The largest tile that the options allow, for a picture of `size`. */
static void find_limits(int limits[AXES], const int size[AXES], const Plan *plan,
                        const BaseSettings *base, double pixel_bytes)
{
    const double budget = (double)base->memory;
    const double room = fmax(budget - (double)plan->task_bytes, budget / 2);
    const bool fits = pixel_bytes * size[AXIS_X] * size[AXIS_Y] <= room;
    for (int axis = 0; axis < AXES; axis++) {
        if (base->tile || fits) {
            limits[axis] = base->tile ? base->tile : size[axis];
            continue;
        }
        const double area = room / TILES_IN_BUDGET / pixel_bytes;
        const double side = area / fmin(sqrt(area), size[AXES - 1 - axis]);
        limits[axis] = (int)fmin(fmax(side, SMALLEST_AUTOMATIC_TILE), size[axis]);
    }
}

static void warn_of_seams(Planner *planner, const Filter *filter, const Plan *plan, int axis,
                          const Runner *runner)
{
    if (planner->warned_of_seams)
        return;
    planner->warned_of_seams = true;
    const Geometry *geometry = &planner->geometry;
    double pixels = 1;
    for (int i = 0; i < AXES; i++)
        pixels *= geometry_round_up(geometry, i, plan->size[i]);
    const double needed = bytes_per_pixel(geometry, runner) * pixels + (double)plan->task_bytes;
    char more_memory[64];
    (void)snprintf(more_memory, sizeof more_memory, "set memory=%.0fMi", ceil(needed / 0x1p20));
    log_message(&filter->log, VINFER_LOG_NOTICE,
                "%s gives other results on tiles than on a whole frame, so seams may show; to "
                "avoid tiles, %s",
                network_info(filter->network)->path,
                geometry->fixed[axis] ? "export it with dynamic axes"
                : filter->base->tile  ? "leave out tile="
                                      : more_memory);
}

static int cut_axis(Plan *plan, Planner *planner, Filter *filter, Runner *runner, int axis,
                    int length, int limit, VinferError *error)
{
    const Geometry *geometry = &planner->geometry;
    Reach *reach = &planner->reach[axis];
    if (!reach->period) {
        TRY(reach_measure(reach, axis, length, runner, geometry, &plan->transfer.config, error));
        log_message(&filter->log, VINFER_LOG_VERBOSE,
                    "%s, tiles need a margin of %d and start at multiples of %d",
                    axis == AXIS_X ? "across" : "down", reach->margin, reach->period);
    }
    if (reach->unbounded)
        warn_of_seams(planner, filter, plan, axis, runner);
    if (!geometry->fixed[axis]) {
        plan->tiling[axis] = tiling_even(length, limit, reach->margin, reach->period);
        return VINFER_OK;
    }

    /* A fixed tile cannot grow to make room for its margins. It must cover its share, though. */
    const Scaling scaling = geometry->scaling[axis];
    const int lost = divide_up(scaling.shaved * scaling.den, 2 * scaling.num);
    const int margin = max_int(min_int(reach->margin, limit * 3 / 8), lost);
    if (margin < reach->margin)
        warn_of_seams(planner, filter, plan, axis, runner);
    const int period = reach->period <= limit - 2 * margin ? reach->period : scaling.den;
    if (period > limit - 2 * margin)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "%s: the model's fixed size of %d is too small to make tiles of; export "
                           "it with dynamic axes",
                           network_info(filter->network)->path, limit);
    plan->tiling[axis] = tiling_fixed(length, limit, margin, period);
    return VINFER_OK;
}

int plan_tiles(Plan *plan, Planner *planner, Filter *filter, Runner *runner, VinferError *error)
{
    const Geometry *geometry = &planner->geometry;
    const double pixel_bytes = bytes_per_pixel(geometry, runner);
    int size[AXES] = {plan->size[AXIS_X], plan->size[AXIS_Y]}, limits[AXES];
    TRY(geometry_fit(geometry, runner, size, error));
    find_limits(limits, size, plan, filter->base, pixel_bytes);

    for (int axis = 0; axis < AXES; axis++) {
        const int proven = geometry->proven[axis];
        const int limit = geometry->fixed[axis] ? proven : limits[axis];
        Tiling *tiling = &plan->tiling[axis];
        *tiling = tiling_whole(geometry->fixed[axis] ? proven : size[axis]);
        if (size[axis] > limit)
            TRY(cut_axis(plan, planner, filter, runner, axis, size[axis], limit, error));
    }
    const int width = plan->tiling[AXIS_X].size, height = plan->tiling[AXIS_Y].size;
    plan->tile_form = geometry_output(geometry, width, height);
    if (!runner->factor)
        TRY(feed_confirm(filter->network, width, height, plan->tile_form.shape, error));
    plan->job_bytes = (int64_t)(pixel_bytes * width * height);
    log_message(&filter->log, VINFER_LOG_VERBOSE, "%dx%d becomes %dx%d, in %dx%d tiles of %dx%d",
                plan->like->width, plan->like->height, plan->results.width, plan->results.height,
                plan->tiling[AXIS_X].count, plan->tiling[AXIS_Y].count, width, height);
    return VINFER_OK;
}
