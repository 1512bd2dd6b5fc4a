#include "filters/picture/task.h"

#include "base/numbers.h"

static void read_tile(void *opaque, int port, int x, int y, int count, float *values, int stride)
{
    (void)port;
    const Tile *tile = opaque;
    const Plan *plan = tile->task->plan;
    x = min_int(x + tile->start[AXIS_X], plan->size[AXIS_X] - 1);
    y = min_int(y + tile->start[AXIS_Y], plan->size[AXIS_Y] - 1);
    const int inside = min_int(count, plan->size[AXIS_X] - x);
    transfer_read(&plan->transfer, &tile->task->source, x, y, inside, values, stride);

    /* Padding repeats the last pixel. */
    for (int c = 0; inside < count && c < plan->transfer.config.input.channels; c++) {
        float *row = values + (ptrdiff_t)c * stride;
        for (int i = inside; i < count; i++)
            row[i] = row[inside - 1];
    }
}

static Rect shared_part(const Tile *tile, int x, int y, int width, int height)
{
    return rect_intersection(
        (Rect){x + tile->origin[AXIS_X], y + tile->origin[AXIS_Y], width, height}, tile->share);
}

static void write_tile(void *opaque, int port, int x, int y, int count, const float *values,
                       int stride)
{
    (void)port;
    const Tile *tile = opaque;
    PictureTask *task = tile->task;
    const Rect part = shared_part(tile, x, y, count, 1);
    if (part.width > 0 && part.height > 0 &&
        transfer_write(&task->plan->transfer, &task->source, &task->canvas.picture, part.x, part.y,
                       part.width, values + (part.x - tile->origin[AXIS_X] - x), stride))
        atomic_store(&task->met_nan, true);
}

static void keep_tile(void *opaque, int x, int y, int width, int height)
{
    const Tile *tile = opaque;
    PictureTask *task = tile->task;
    const Rect part = shared_part(tile, x, y, width, height);
    if (part.width <= 0 || part.height <= 0)
        return;
    task->kept_area += (int64_t)part.width * part.height;
    reuse_keep(&task->reuse, KEPT_BY_NETWORK, part);
}

RowJob tile_job(Tile *tile, PictureTask *task, int index)
{
    const Plan *plan = task->plan;
    const int columns = plan->tiling[AXIS_X].count;
    const int place[AXES] = {index % columns, index / columns};
    const int lengths[AXES] = {plan->results.width, plan->results.height};
    Interval share[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        const Tiling *tiling = &plan->tiling[axis];
        tile->start[axis] = tile_start(tiling, place[axis]);
        tile->origin[axis] = scaled_position(plan->scaling[axis], tile->start[axis]);
        share[axis] = tile_share(tiling, place[axis], plan->scaling[axis], lengths[axis]);
    }
    tile->task = task;
    tile->share =
        (Rect){share[AXIS_X].start, share[AXIS_Y].start, share[AXIS_X].end - share[AXIS_X].start,
               share[AXIS_Y].end - share[AXIS_Y].start};
    return (RowJob){
        .width = plan->tiling[AXIS_X].size,
        .height = plan->tiling[AXIS_Y].size,
        .black = plan->black,
        .white = plan->white,
        .opaque = tile,
        .read = read_tile,
        .write = write_tile,
        .changed = task->reuse.likeness == LIKENESS_SOME ? task->reuse.network.blocks : NULL,
        .keep = keep_tile,
    };
}
