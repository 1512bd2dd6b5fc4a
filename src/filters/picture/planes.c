/* The packing for a model that works on 4:2:0 as it is coded; picture/planes.h converts. */
#include "base/numbers.h"
#include "filters/picture/packing.h"
#include "picture/motion.h"

static int plan_planes(FramePlan *plan, const PictureRecipe *recipe, VinferError *error)
{
    const Signature *signature = plan->signature;
    const Scaling x = plan->frame_scaling[AXIS_X], y = plan->frame_scaling[AXIS_Y];
    if (recipe->residual || x.den != 1 || y.den != 1 || x.shaved || y.shaved ||
        x.num > MAX_PLANES_SCALE || y.num > MAX_PLANES_SCALE)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "%s: with planes=yuv420, a model must give the finished picture at a "
                           "whole scale up to %d; leave out residual, and add border=keep if it "
                           "shaves one",
                           signature->path, MAX_PLANES_SCALE);
    TRY(plan_results(plan, plan->formats.working, error));
    const AVFrame *frame = plan->like;
    plan->size[AXIS_X] = divide_up(frame->width, 2);
    plan->size[AXIS_Y] = divide_up(frame->height, 2);
    plan->result_size[AXIS_X] = divide_up(plan->results.width, 2);
    plan->result_size[AXIS_Y] = divide_up(plan->results.height, 2);

    const AVFrame source = plan_frame_like(plan, plan->formats.working);
    planes_init(&plan->planes, &source, &signature->input_encoding, &signature->output_encoding,
                plan->frame_scaling, signature->config.picture->amount);
    if (signature->config.picture->align == ALIGN_MOTION)
        TRY(frame_pool_init(&plan->aligned,
                            plan->planes.reduces ? REDUCED_FORMAT : plan->formats.working,
                            frame->width, frame->height, error));
    if (!plan->planes.reduces)
        return VINFER_OK;
    TRY(frame_pool_init(&plan->reduced, REDUCED_FORMAT, frame->width, frame->height, error));
    return frame_pool_init(&plan->drafts, REDUCED_FORMAT, plan->results.width, plan->results.height,
                           error);
}

static int convert(SourceFrame *source, VinferError *error)
{
    const FramePlan *plan = source->plan;
    if (!plan->planes.reduces)
        return VINFER_OK;
    TRY(frame_pool_get(&plan->reduced, &source->reduced, error));
    const Picture reduced = picture_of(source->reduced);
    planes_reduce(&plan->planes, &reduced, &source->picture);
    return VINFER_OK;
}

/* A frame as 4:2:0, or as gray. */
static Picture planes_of(const SourceFrame *source)
{
    return source->reduced ? picture_of(source->reduced) : source->picture;
}

static const Picture *middle_of(const PictureTask *task)
{
    const Signature *signature = task->plan->signature;
    return &task->planes[frames_before(signature)];
}

static int begin(PictureTask *task, VinferError *error)
{
    const FramePlan *plan = task->plan;
    for (int frame = 0; frame < plan->signature->frames; frame++) {
        task->planes[frame] = planes_of(task_source(task, frame));
        task->shared[frame].picture = &task->planes[frame];
    }
    for (int frame = 0; plan->aligned.buffers && frame < plan->signature->frames; frame++) {
        if (task_source(task, frame) == task->source)
            continue;
        TRY(frame_pool_get(&plan->aligned, &task->aligned[frame], error));
        Picture aligned = picture_of(task->aligned[frame]);
        aligned.count -= aligned.count % 2 == 0; /* the model sees no alpha */
        if (!motion_align(&aligned, &task->planes[frame], middle_of(task), 0))
            return OUT_OF_MEMORY(error);
        task->planes[frame] = aligned;
        task->shared[frame].resident = &task->aligned_on_device[frame];
        task->shared[frame].lock = &task->lock;
    }
    return VINFER_OK;
}

static void read_planes(const PictureTask *task, int frame, int x, int y, int count, float *values,
                        int stride)
{
    planes_read(&task->plan->planes, &task->planes[frame], x, y, count, values, stride);
}

static const Picture *target_of(const PictureTask *task)
{
    return task->draft ? &task->draft_picture : &task->canvas.picture;
}

static bool write_planes(PictureTask *task, int x, int y, int count, const float *values,
                         int stride)
{
    return planes_write(&task->plan->planes, middle_of(task), target_of(task), x, y, count, values,
                        stride);
}

static bool describe(PictureTask *task, TilePlanes *planes)
{
    planes->phases = &task->plan->planes;
    planes->canvas = target_of(task);
    return true;
}

static void complete(PictureTask *task)
{
    const PlanesMapping *planes = &task->plan->planes;
    const Picture *source = &task->source->picture, *result = &task->canvas.picture;
    if (task->draft)
        planes_merge(planes, result, &task->draft_picture, source, middle_of(task));
    if (result->count % 2 == 0) {
        const Plane *alpha = &result->planes[result->count - 1];
        resample_rect(&planes->source_to_result[0], alpha, &source->planes[source->count - 1],
                      (Rect){0, 0, alpha->width, alpha->height});
    }
}

const Packing planes_packing = {
    .plan = plan_planes,
    .convert = convert,
    .begin = begin,
    .read = read_planes,
    .write = write_planes,
    .describe = describe,
    .complete = complete,
};
