/* The usual packing: the model takes and gives luma or RGB, as picture/mapping.h converts them. */
#include <string.h>

#include <libavutil/pixdesc.h>

#include "base/numbers.h"
#include "filters/picture/packing.h"

bool plan_is_bgr(const FramePlan *plan)
{
    const ChannelOrder order = plan->signature->config.base->channel_order;
    return order == CHANNEL_ORDER_BGR ||
           (order == CHANNEL_ORDER_AUTO && plan->like->format == AV_PIX_FMT_BGR24);
}

static int plan_pixels(FramePlan *plan, const PictureRecipe *recipe, VinferError *error)
{
    const Signature *signature = plan->signature;
    PixelMappingConfig config = {
        .input = signature->input_encoding,
        .output = signature->output_encoding,
        .bgr = plan_is_bgr(plan),
        .residual = recipe->residual,
        .amount = signature->config.picture->amount,
        .enlargement = keeps_scale(plan->frame_scaling) ? max_int(recipe->enlargement, 1) : 1,
    };
    const int frame[AXES] = {plan->like->width, plan->like->height};
    for (int axis = 0; axis < AXES; axis++) {
        plan->frame_scaling[axis].num *= config.enlargement;
        config.scaling[axis] = plan->frame_scaling[axis];
        plan->size[axis] = frame[axis] * config.enlargement;
    }
    enum AVPixelFormat format = plan->formats.working;
    if (config.output.channels > config.input.channels &&
        av_pix_fmt_desc_get(format)->nb_components < 3)
        format = plan->formats.output = format_with_colour(format);
    TRY(plan_results(plan, format, error));
    const int width = plan->result_size[AXIS_X] = plan->results.width;
    const int height = plan->result_size[AXIS_Y] = plan->results.height;

    const AVFrame source = plan_frame_like(plan, plan->formats.working);
    const AVFrame result = plan_frame_like(plan, format);
    mapping_init(&plan->mapping, &config, &source, &result);
    plan->converts = signature->frames > 1 && !mapping_reads_directly(&plan->mapping) &&
                     !network_info(signature->network)->converts_frames;
    plan->reuses = signature->frames == 1 && !signature->has_state;
    if (plan->mapping.reduces_chroma) /* U above V */
        TRY(frame_pool_init(&plan->full_chroma, AV_PIX_FMT_GRAY16, width, 2 * height, error));
    return VINFER_OK;
}

static int convert(SourceFrame *source, VinferError *error)
{
    const FramePlan *plan = source->plan;
    if (!plan->tensors)
        return VINFER_OK;
    float *values = source_take_tensor(source);
    if (!values)
        return OUT_OF_MEMORY(error);
    const int width = plan->size[AXIS_X], height = plan->size[AXIS_Y];
    for (int y = 0; y < height; y++)
        mapping_read(&plan->mapping, &source->picture, 0, y, width, values + (size_t)y * width,
                     width * height);
    return VINFER_OK;
}

void pixels_read(const PictureTask *task, int frame, int x, int y, int count, float *values,
                 int stride)
{
    const FramePlan *plan = task->plan;
    const SourceFrame *source = task_source(task, frame);
    if (!source->tensor) {
        mapping_read(&plan->mapping, &source->picture, x, y, count, values, stride);
        return;
    }
    const size_t width = plan->size[AXIS_X], height = plan->size[AXIS_Y];
    const float *tensor = (const float *)source->tensor->data;
    for (int c = 0; c < plan->signature->channels; c++)
        memcpy(values + (ptrdiff_t)c * stride, tensor + (c * height + y) * width + x,
               count * sizeof *values);
}

static bool write_pixels(PictureTask *task, int x, int y, int count, const float *values,
                         int stride)
{
    return mapping_write(&task->plan->mapping, &task->source->picture, &task->canvas.picture, x, y,
                         count, values, stride);
}

static bool describe(PictureTask *task, TilePlanes *planes)
{
    planes->pixels = &task->plan->mapping;
    planes->canvas = &task->canvas.picture;
    if ((planes->makes_chroma = plan_tile_count(task->plan) == 1))
        planes->result = picture_of(task->canvas.result);
    return true;
}

/* The components that bypass the model. */
static void complete(PictureTask *task)
{
    const PixelMapping *mapping = &task->plan->mapping;
    const Picture *canvas = &task->canvas.picture;
    for (int c = task->has_chroma ? 3 : mapping->written_count; c < canvas->count; c++)
        reuse_resample(&task->reuse, mapping, &task->source->picture, canvas, c);
    if (!task->reuse.kept_count && !task->has_chroma)
        canvas_complete(&task->canvas, task->plan);
}

const Packing pixels_packing = {
    .plan = plan_pixels,
    .convert = convert,
    .read = pixels_read,
    .write = write_pixels,
    .describe = describe,
    .complete = complete,
};
