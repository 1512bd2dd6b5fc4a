/* The packing for a matting model. The frame's colours pass by, and the mask becomes its alpha. */
#include <math.h>

#include "base/numbers.h"
#include "filters/picture/packing.h"
#include "picture/crop.h"

static int plan_mask(FramePlan *plan, const PictureRecipe *recipe, VinferError *error)
{
    (void)recipe;
    const Signature *signature = plan->signature;
    const int frame[AXES] = {plan->like->width, plan->like->height};
    PixelMappingConfig config = {.input = signature->input_encoding,
                                 .output = signature->input_encoding,
                                 .bgr = plan_is_bgr(plan),
                                 .enlargement = 1};
    /* A tile would show the model too little to find its subject, so a fixed size is filled by
     * stretching. */
    for (int axis = 0; axis < AXES; axis++) {
        const Geometry *geometry = &signature->geometry;
        plan->size[axis] = geometry->fixed[axis] ? geometry->proven[axis] : frame[axis];
        if (geometry->fixed[axis])
            plan->lead[axis] = plan->surplus[axis] = 0;
        plan->result_size[axis] = geometry->fixed[axis]
                                      ? output_length(&geometry->form, axis)
                                      : scaled_size(plan->frame_scaling[axis], plan->size[axis]);
        plan->frame_scaling[axis] = config.scaling[axis] = (Scaling){1, 1, 0};
        plan->converts |= plan->size[axis] != frame[axis];
    }
    plan->needs_tensors = plan->converts;
    plan->formats.output = format_with_alpha(plan->formats.working);
    if (plan->formats.output == AV_PIX_FMT_NONE)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "this version of FFmpeg has no pixel format like the frame's with "
                           "alpha; put format=rgba64 before the filter");
    TRY(plan_results(plan, plan->formats.output, error));

    const AVFrame source = plan_frame_like(plan, plan->formats.working);
    const AVFrame result = plan_frame_like(plan, plan->formats.output);
    mapping_init(&plan->mapping, &config, &source, &source);
    Grid from[AXES], to[AXES];
    grid_of(from, &source, 1, KERNEL_BICUBIC);
    grid_of(to, &result, 1, KERNEL_BICUBIC);
    resampler_init(&plan->chroma_copier, from, to, config.scaling, KERNEL_BICUBIC);
    return frame_pool_init(&plan->drafts, AV_PIX_FMT_GRAYF32, plan->result_size[AXIS_X],
                           plan->result_size[AXIS_Y], error);
}

static int stretch(SourceFrame *source, VinferError *error)
{
    const FramePlan *plan = source->plan;
    if (!plan->tensors)
        return VINFER_OK;
    const Encoding *encoding = &plan->signature->input_encoding;
    const int width = plan->size[AXIS_X], height = plan->size[AXIS_Y];
    const VinferTensor tensor = {NULL,
                                 VINFER_TYPE_F32,
                                 4,
                                 {1, encoding->channels, height, width},
                                 source_take_tensor(source)};
    if (!tensor.data)
        return OUT_OF_MEMORY(error);
    CropStyle style = {LAYOUT_NCHW, encoding->channels, plan_is_bgr(plan), .antialias = true};
    for (int c = 0; c < 3; c++) {
        style.mean[c] = encoding->mean[c];
        style.scale[c] = encoding->scale[c];
    }
    const CropSource whole = crop_source(source->frame);
    CropScratch scratch = {0};
    const int status =
        crop_to_tensor(&whole, (Rect){0, 0, source->frame->width, source->frame->height}, &style,
                       &tensor, 0, (Rect){0, 0, width, height}, &scratch, error);
    crop_scratch_free(&scratch);
    return status;
}

/* Of two channels, the first is the background and the second the subject. */
static bool write_mask(PictureTask *task, int x, int y, int count, const float *values, int stride)
{
    const Signature *signature = task->plan->signature;
    const Encoding *encoding = &signature->output_encoding;
    const float *subject = values + (ptrdiff_t)(encoding->channels - 1) * stride;
    float *mask = (float *)plane_at(&task->draft_picture.planes[0], x, y);
    const bool invalid = loops()->map(mask, subject, count,
                                      (Affine){encoding->scale[0] / 255, encoding->mean[0] / 255});
    for (int i = 0; signature->mask_is_logits && i < count; i++)
        mask[i] = 1 / (1 + expf((subject == values ? 0 : values[i]) - subject[i]));
    loops()->clip(mask, count, 0, 1);
    return invalid;
}

/* The mask is small or plain, so it comes back as floats. */
static bool describe(PictureTask *task, TilePlanes *planes)
{
    planes->pixels = &task->plan->mapping;
    return !task->plan->needs_tensors;
}

/* Where a pixel of the frame falls between two of the mask's. */
typedef struct MaskPosition {
    int first, second;
    float weight; /* of the second */
} MaskPosition;

static MaskPosition between(int position, int frame_length, int mask_length)
{
    const float at = ((float)position + 0.5f) * (float)mask_length / (float)frame_length - 0.5f;
    const int first = clamp_int((int)floorf(at), 0, mask_length - 1);
    return (MaskPosition){first, min_int(first + 1, mask_length - 1), fmaxf(at - (float)first, 0)};
}

static float blend(const float *row, MaskPosition at)
{
    return row[at.first] + at.weight * (row[at.second] - row[at.first]);
}

/* The mask is scaled bilinearly, which cannot overshoot. Alpha that the frame had still counts. */
static void write_alpha(const PictureTask *task, int x, int count)
{
    const Picture *source = &task->source->picture, *result = &task->canvas.picture;
    const Plane *mask = &task->draft_picture.planes[0], *alpha = &result->planes[result->count - 1];
    const Plane *old = source->count == result->count ? &source->planes[source->count - 1] : NULL;
    const float amount = task->plan->signature->config.picture->amount;
    MaskPosition columns[SPAN];
    for (int i = 0; i < count; i++)
        columns[i] = between(x + i, alpha->width, mask->width);
    for (int y = 0; y < alpha->height; y++) {
        const MaskPosition rows = between(y, alpha->height, mask->height);
        const float *upper = (const float *)plane_at(mask, 0, rows.first);
        const float *lower = (const float *)plane_at(mask, 0, rows.second);
        float values[SPAN], opacities[SPAN];
        if (old)
            plane_read(old, x, y, count, opacities, (Affine){1 / old->max, 0});
        for (int i = 0; i < count; i++) {
            const float top = blend(upper, columns[i]);
            const float value = top + rows.weight * (blend(lower, columns[i]) - top);
            values[i] = (1 - amount + amount * value) * (old ? opacities[i] : 1);
        }
        plane_write(alpha, x, y, count, values, (Affine){alpha->max, 0});
    }
}

static void complete(PictureTask *task)
{
    const FramePlan *plan = task->plan;
    const Picture *result = &task->canvas.picture;
    for (int c = 0; c < result->count - 1; c++) {
        const Plane *to = &result->planes[c];
        resample_rect(c ? &plan->chroma_copier : &plan->mapping.to_result[0], to,
                      &task->source->picture.planes[c], (Rect){0, 0, to->width, to->height});
    }
    for (int x = 0; x < plan->results.width; x += SPAN)
        write_alpha(task, x, min_int(plan->results.width - x, SPAN));
}

const Packing mask_packing = {
    .plan = plan_mask,
    .convert = stretch,
    .read = pixels_read,
    .write = write_mask,
    .describe = describe,
    .complete = complete,
};
