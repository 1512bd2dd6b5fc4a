#include "filters/picture/task.h"

#include "base/numbers.h"
#include "filters/picture/packing.h"

static int begin(PictureTask *task, VinferError *error)
{
    const FramePlan *plan = task->plan;
    if (task->previous) {
        const int padded[AXES] = {plan->call.width, plan->call.height};
        if (!reuse_compare(&task->reuse, &plan->mapping, &task->source->picture,
                           &((const SourceFrame *)task->previous->data)->picture, plan->size,
                           padded))
            return OUT_OF_MEMORY(error);
    }
    if (task->reuse.likeness == LIKENESS_SAME)
        return VINFER_OK;
    /* The newest first: an earlier task is most likely converting the others. */
    for (int frame = plan->signature->frames - 1; frame >= 0; frame--)
        TRY(source_convert(task_source(task, frame), error));
    TRY(canvas_allocate(&task->canvas, plan, error));
    if (plan->drafts.buffers) {
        TRY(frame_pool_get(&plan->drafts, &task->draft, error));
        task->draft_picture = picture_of(task->draft);
    }
    _Static_assert((int)MAX_WINDOW <= (int)MAX_SHARED_FRAMES, "an executor has room for a window");
    for (int frame = 0; frame < plan->signature->frames; frame++) {
        SourceFrame *source = task_source(task, frame);
        task->shared[frame] = (SharedFrame){&source->picture, &source->on_device, &source->lock};
    }
    return plan->packing->begin ? plan->packing->begin(task, error) : VINFER_OK;
}

int task_begin(PictureTask *task, VinferError *error)
{
    pthread_mutex_lock(&task->lock);
    if (!task->has_begun) {
        task->has_begun = true;
        task->begin_status = begin(task, error);
    } else if (task->begin_status < 0) {
        vinfer_describe(error, "out of memory");
    }
    const int status = task->begin_status;
    pthread_mutex_unlock(&task->lock);
    return status;
}

void task_free(PictureTask *task)
{
    if (!task->plan)
        return;
    canvas_free(&task->canvas);
    av_frame_free(&task->draft);
    reuse_free(&task->reuse);
    av_buffer_unref(&task->previous);
    for (int frame = 0; frame < MAX_WINDOW; frame++) {
        resident_release(&task->aligned_on_device[frame]);
        av_frame_free(&task->aligned[frame]);
        av_buffer_unref(&task->window[frame]);
    }
    pthread_mutex_destroy(&task->lock);
}

/* Padding repeats the pixel at the edge. */
static void read_tile(void *opaque, int frame, int x, int y, int count, float *values, int stride)
{
    const Tile *tile = opaque;
    const FramePlan *plan = tile->task->plan;
    x += tile->start[AXIS_X];
    y = clamp_int(y + tile->start[AXIS_Y], 0, plan->size[AXIS_Y] - 1);
    const int before = clamp_int(-x, 0, count - 1);
    const int first = clamp_int(x, 0, plan->size[AXIS_X] - 1);
    const int end = before + min_int(count - before, plan->size[AXIS_X] - first);
    plan->packing->read(tile->task, frame, first, y, end - before, values + before, stride);

    for (int c = 0; (before || end < count) && c < plan->signature->channels; c++) {
        float *row = values + (ptrdiff_t)c * stride;
        for (int i = 0; i < before; i++)
            row[i] = row[before];
        for (int i = end; i < count; i++)
            row[i] = row[end - 1];
    }
}

static Rect shared_part(const Tile *tile, int x, int y, int width, int height)
{
    return rect_intersection(
        (Rect){x + tile->origin[AXIS_X], y + tile->origin[AXIS_Y], width, height}, tile->share);
}

static void write_tile(void *opaque, int x, int y, int count, const float *values, int stride)
{
    const Tile *tile = opaque;
    PictureTask *task = tile->task;
    const Rect part = shared_part(tile, x, y, count, 1);
    if (part.width > 0 && part.height > 0 &&
        task->plan->packing->write(task, part.x, part.y, part.width,
                                   values + (part.x - tile->origin[AXIS_X] - x), stride))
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

static const TilePlanes *describe_tile(Tile *tile)
{
    PictureTask *task = tile->task;
    const FramePlan *plan = task->plan;
    tile->planes = (TilePlanes){
        .frames = task->shared,
        .frame_count = plan->signature->frames,
        .middle = frames_before(plan->signature),
        .size = {plan->size[AXIS_X], plan->size[AXIS_Y]},
        .start = {tile->start[AXIS_X], tile->start[AXIS_Y]},
        .origin = {tile->origin[AXIS_X], tile->origin[AXIS_Y]},
        .share = tile->share,
        .met_nan = &task->met_nan,
        .has_chroma = &task->has_chroma,
    };
    return plan->packing->describe(task, &tile->planes) ? &tile->planes : NULL;
}

PictureJob tile_job(Tile *tile, PictureTask *task, int index)
{
    const FramePlan *plan = task->plan;
    const int columns = plan->tiling[AXIS_X].count;
    const int place[AXES] = {index % columns, index / columns};
    Interval share[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        const Tiling *tiling = &plan->tiling[axis];
        const Scaling scaling = plan->signature->geometry.scaling[axis];
        const int start = tile_start(tiling, place[axis]), surplus = plan->surplus[axis];
        tile->start[axis] = start - plan->lead[axis];
        tile->origin[axis] = scaled_position(scaling, start) - surplus;
        share[axis] = tile_share(tiling, place[axis], scaling, plan->result_size[axis] + surplus);
        share[axis] =
            (Interval){max_int(share[axis].start - surplus, 0), share[axis].end - surplus};
    }
    tile->task = task;
    tile->share =
        (Rect){share[AXIS_X].start, share[AXIS_Y].start, share[AXIS_X].end - share[AXIS_X].start,
               share[AXIS_Y].end - share[AXIS_Y].start};
    return (PictureJob){
        .opaque = tile,
        .read = read_tile,
        .write = write_tile,
        .changed = task->reuse.likeness == LIKENESS_SOME ? task->reuse.network.blocks : NULL,
        .keep = keep_tile,
        .planes = describe_tile(tile),
        .time = task->time,
        .state = plan->states ? &plan->states[index] : NULL,
        .starts_state = task->starts_state,
    };
}
