#include "filters/picture/process.h"

#include <stdlib.h>

#include "picture/properties.h"

int picture_open(Filter *filter, Recipe recipe, VinferError *error)
{
    const NetworkInfo *info = network_info(filter->network);
    if (info->channels != 1 && info->channels != 3)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "%s: the input has %d channels, and %s gives a model 1 (luma) or 3 "
                           "(RGB); if that is not the channel axis, set layout=",
                           info->path, info->channels, filter->class->info.name);
    PictureState *state = filter->state;
    state->planner.recipe = recipe;
    return VINFER_OK;
}

static int take_source(PictureTask *work, const AVFrame *input, VinferError *error)
{
    if (work->plan->unpacked.buffers) {
        TRY(frame_pool_get(&work->plan->unpacked, &work->source_frame, error));
        TRY(format_convert(work->source_frame, input, error));
    } else if (!(work->source_frame = av_frame_clone(input))) {
        return OUT_OF_MEMORY(error);
    }
    work->source = picture_of(work->source_frame);
    return VINFER_OK;
}

int picture_plan(Filter *filter, Task *task, VinferError *error)
{
    PictureState *state = filter->state;
    PictureTask *work = task->state;
    if (!state->plan || !plan_suits((const Plan *)state->plan->data, task->input)) {
        av_buffer_unref(&state->plan);
        av_frame_free(&state->last_source);
        TRY(plan_create(&state->plan, &state->planner, filter, task->input, error));
    }
    if (!(work->plan_buffer = av_buffer_ref(state->plan)))
        return OUT_OF_MEMORY(error);
    const Plan *plan = work->plan = (const Plan *)state->plan->data;
    TRY(take_source(work, task->input, error));

    if (plan->reuses) {
        work->previous_frame = state->last_source;
        if (!(state->last_source = av_frame_clone(work->source_frame)))
            return OUT_OF_MEMORY(error);
    }
    /* Tiles may run at once. A lone job takes its canvas when it starts, and only if it must. */
    task->job_count = plan_tile_count(plan);
    if (task->job_count > 1)
        TRY(canvas_allocate(&work->canvas, plan, error));
    atomic_init(&work->tiles_left, task->job_count);
    task->batch_key = plan->serial;
    task->task_bytes = plan->task_bytes;
    task->job_bytes = plan->job_bytes;
    return VINFER_OK;
}

static int reserve_jobs(PictureWorker *worker, int count, VinferError *error)
{
    if (count <= worker->capacity)
        return VINFER_OK;
    free(worker->tiles);
    free(worker->jobs);
    worker->tiles = calloc(count, sizeof *worker->tiles);
    worker->jobs = calloc(count, sizeof *worker->jobs);
    worker->capacity = worker->tiles && worker->jobs ? count : 0;
    return worker->capacity ? VINFER_OK : OUT_OF_MEMORY(error);
}

static int begin_frame(PictureTask *work, VinferError *error)
{
    const Plan *plan = work->plan;
    if (work->previous_frame) {
        const Picture previous = picture_of(work->previous_frame);
        const int padded[AXES] = {plan->tiling[AXIS_X].size, plan->tiling[AXIS_Y].size};
        if (!reuse_compare(&work->reuse, &plan->transfer, &work->source, &previous, plan->size,
                           padded))
            return OUT_OF_MEMORY(error);
    }
    if (work->reuse.likeness == LIKENESS_SAME)
        return VINFER_OK;
    return canvas_allocate(&work->canvas, plan, error);
}

/* After the last tile: the components that bypass the network. */
static void end_frame(PictureTask *work)
{
    const Transfer *transfer = &work->plan->transfer;
    const Picture *canvas = &work->canvas.picture;
    for (int c = transfer->written_count; c < canvas->count; c++)
        reuse_resample(&work->reuse, transfer, &work->source, canvas, c);
    if (!work->reuse.kept_count)
        canvas_complete(&work->canvas, work->plan);
}

int picture_run(Filter *filter, Worker *worker, const Job *jobs, int count, VinferError *error)
{
    PictureWorker *state = worker->state;
    TRY(reserve_jobs(state, count, error));
    int needed = 0;
    for (int i = 0; i < count; i++) {
        PictureTask *work = ((const Task *)jobs[i].task)->state;
        if (plan_tile_count(work->plan) == 1)
            TRY(begin_frame(work, error));
        if (work->reuse.likeness != LIKENESS_SAME) {
            state->jobs[needed] = tile_job(&state->tiles[needed], work, jobs[i].index);
            needed++;
        }
    }
    if (!needed)
        return VINFER_OK;

    const Plan *plan = state->tiles[0].task->plan;
    Runner *runner = &state->runner;
    runner->network = filter->network;
    runner->context = worker->context;
    runner->exact = plan->exact;
    runner->factor = plan->factor;
    TRY(runner_run(runner, state->jobs, needed, &plan->tile_form, error));
    for (int i = 0; i < needed; i++)
        if (atomic_fetch_sub(&state->tiles[i].task->tiles_left, 1) == 1)
            end_frame(state->tiles[i].task);
    return VINFER_OK;
}

/* Only now is the frame before sure to be complete. */
static int take_from_previous(PictureState *state, PictureTask *work, VinferError *error)
{
    const Plan *plan = work->plan;
    if (work->reuse.out_of_memory)
        return OUT_OF_MEMORY(error);
    if (work->reuse.likeness == LIKENESS_SAME) {
        work->kept_area = (int64_t)plan->results.width * plan->results.height;
        return canvas_share(&work->canvas, &state->last_canvas, error);
    }
    if (work->reuse.kept_count) {
        reuse_copy_kept(&work->reuse, &plan->transfer, &work->canvas.picture,
                        &state->last_canvas.picture);
        canvas_complete(&work->canvas, plan);
    }
    canvas_free(&state->last_canvas);
    return plan->reuses ? canvas_share(&state->last_canvas, &work->canvas, error) : VINFER_OK;
}

static int hand_over(PictureTask *work, AVFrame *output, VinferError *error)
{
    if (!work->plan->packed.buffers) {
        av_frame_move_ref(output, work->canvas.result);
        return VINFER_OK;
    }
    AVFrame *packed = NULL;
    TRY(frame_pool_get(&work->plan->packed, &packed, error));
    av_frame_move_ref(output, packed);
    av_frame_free(&packed);
    return format_convert(output, work->canvas.result, error);
}

int picture_finish(Filter *filter, Task *task, VinferError *error)
{
    PictureTask *work = task->state;
    if (!task->job_count)
        return VINFER_OK;
    if (atomic_load(&work->met_nan))
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s: the model returned NaN in place of a picture; check that scale= "
                           "and mean= are what it was trained with, or try precision=exact",
                           network_info(filter->network)->path);
    TRY(take_from_previous(filter->state, work, error));
    TRY(hand_over(work, task->output, error));
    filter->area += (double)task->output->width * task->output->height;
    filter->reused_area += (double)work->kept_area;
    return properties_copy(task->output, task->input, work->plan->transfer.config.scaling, error);
}

void picture_release_task(Task *task)
{
    PictureTask *work = task->state;
    av_frame_free(&work->source_frame);
    av_frame_free(&work->previous_frame);
    canvas_free(&work->canvas);
    reuse_free(&work->reuse);
    av_buffer_unref(&work->plan_buffer);
}

void picture_release_worker(Worker *worker)
{
    PictureWorker *state = worker->state;
    runner_free(&state->runner);
    free(state->tiles);
    free(state->jobs);
}

void picture_close(Filter *filter)
{
    PictureState *state = filter->state;
    av_frame_free(&state->last_source);
    canvas_free(&state->last_canvas);
    av_buffer_unref(&state->plan);
}
