#include "filters/picture/process.h"

#include <stdlib.h>

#include <libavutil/pixdesc.h>

#include "filters/picture/packing.h"
#include "picture/properties.h"

int picture_open(Filter *filter, PictureRecipe recipe, VinferError *error)
{
    (void)error;
    PictureState *state = filter->state;
    state->planner.recipe = recipe;
    return VINFER_OK;
}

/* Makes the state's plan one that suits the frame. */
static int follow_frame(Filter *filter, const AVFrame *frame, VinferError *error)
{
    PictureState *state = filter->state;
    if (state->plan && plan_suits((const FramePlan *)state->plan->data, frame))
        return VINFER_OK;
    av_buffer_unref(&state->plan);
    state->cuts = (CutFinder){0};
    return plan_create(&state->plan, &state->planner, filter, frame, error);
}

int picture_expect(Filter *filter, const AVFrame *like, VinferOutput *output, VinferError *error)
{
    TRY(follow_frame(filter, like, error));
    const FramePlan *plan = (const FramePlan *)((PictureState *)filter->state)->plan->data;
    output->width = plan->results.width;
    output->height = plan->results.height;
    output->format = av_get_pix_fmt_name(plan->formats.output);
    output->decisions = plan->decisions;
    const AVRational aspect = properties_aspect(like->sample_aspect_ratio, plan->frame_scaling);
    output->aspect_num = aspect.num;
    output->aspect_den = aspect.den;
    return VINFER_OK;
}

int picture_prepare(Filter *filter, Moment *moment, VinferError *error)
{
    PictureState *state = filter->state;
    TRY(follow_frame(filter, moment->frame, error));
    TRY(source_create(&moment->prepared, state->plan, moment->frame, error));
    const bool minds_cuts = filter->signature.frames > 1 || filter->signature.has_state;
    moment->starts_shot =
        cut_finder_next(&state->cuts, &((const SourceFrame *)moment->prepared->data)->picture,
                        minds_cuts ? filter->picture->scene : 0);
    return VINFER_OK;
}

static int hold_window(PictureTask *work, const Filter *filter, VinferError *error)
{
    const Signature *signature = &filter->signature;
    const int before = frames_before(signature);
    for (int frame = 0; frame < signature->frames; frame++)
        if (!(work->window[frame] =
                  av_buffer_ref(window_at(&filter->window, frame - before)->prepared)))
            return OUT_OF_MEMORY(error);
    return VINFER_OK;
}

/* Gives the task the frame that was planned before it, if its result can be reused. */
static int hold_previous(PictureTask *work, PictureState *state, const Moment *now,
                         VinferError *error)
{
    if (state->last_source && ((const SourceFrame *)state->last_source->data)->plan == work->plan)
        work->previous = state->last_source;
    else
        av_buffer_unref(&state->last_source);
    state->last_source = work->plan->reuses ? av_buffer_ref(now->prepared) : NULL;
    return state->last_source || !work->plan->reuses ? VINFER_OK : OUT_OF_MEMORY(error);
}

int picture_plan(Filter *filter, Task *task, VinferError *error)
{
    PictureState *state = filter->state;
    PictureTask *work = task->state;
    const Moment *now = window_at(&filter->window, 0);
    work->source = (const SourceFrame *)now->prepared->data;
    const FramePlan *plan = work->plan = work->source->plan;
    pthread_mutex_init(&work->lock, NULL);
    TRY(hold_window(work, filter, error));
    TRY(hold_previous(work, state, now, error));

    /* State also starts again after frames that passed the model by. */
    work->starts_state = plan->states && now->number >= state->next_number &&
                         (now->starts_shot || now->number != state->next_number);
    state->next_number = now->number + 1;

    task->job_count = plan_tile_count(plan);
    atomic_init(&work->tiles_left, task->job_count);
    task->batch_key = plan->serial;
    task->task_bytes = plan->task_bytes;
    task->job_bytes = plan->job_bytes;
    task->shared_bytes = plan->window_bytes;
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

int picture_run(Filter *filter, Worker *worker, const BatchItem *jobs, int count,
                VinferError *error)
{
    PictureWorker *state = worker->state;
    TRY(reserve_jobs(state, count, error));
    int needed = 0;
    for (int i = 0; i < count; i++) {
        PictureTask *work = ((const Task *)jobs[i].task)->state;
        TRY(task_begin(work, error));
        if (work->reuse.likeness != LIKENESS_SAME) {
            state->jobs[needed] = tile_job(&state->tiles[needed], work, jobs[i].index);
            needed++;
        }
    }
    if (!needed)
        return VINFER_OK;

    const FramePlan *plan = state->tiles[0].task->plan;
    Runner *runner = &state->runner;
    runner->signature = &filter->signature;
    runner->context = worker->context;
    runner->exact = plan->runner.exact;
    runner->depth = plan->runner.depth;
    runner->factor = plan->runner.factor;
    TRY(runner_run(runner, &plan->call, state->jobs, needed, error));
    for (int i = 0; i < needed; i++)
        if (atomic_fetch_sub(&state->tiles[i].task->tiles_left, 1) == 1)
            plan->packing->complete(state->tiles[i].task);
    return VINFER_OK;
}

/* Only now is the frame before sure to be complete. */
static int take_from_previous(PictureState *state, PictureTask *work, VinferError *error)
{
    const FramePlan *plan = work->plan;
    if (work->reuse.out_of_memory)
        return OUT_OF_MEMORY(error);
    if (work->reuse.likeness == LIKENESS_SAME) {
        work->kept_area = (int64_t)plan->results.width * plan->results.height;
        return canvas_share(&work->canvas, &state->last_canvas, error);
    }
    if (work->reuse.kept_count) {
        reuse_copy_kept(&work->reuse, &plan->mapping, &work->canvas.picture,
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
                           filter->signature.path);
    TRY(take_from_previous(filter->state, work, error));
    TRY(hand_over(work, task->output, error));
    filter->area += (double)task->output->width * task->output->height;
    filter->reused_area += (double)work->kept_area;
    return properties_copy(task->output, task->input, work->plan->frame_scaling, error);
}

void picture_reset(Filter *filter)
{
    PictureState *state = filter->state;
    av_buffer_unref(&state->last_source);
    canvas_free(&state->last_canvas);
    state->cuts = (CutFinder){0};
    state->next_number = 0;
}

void picture_release_task(Task *task)
{
    task_free(task->state);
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
    picture_reset(filter);
    av_buffer_unref(&((PictureState *)filter->state)->plan);
}
