#include "filters/picture/plan.h"

#include <math.h>
#include <stdlib.h>

#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>

#include "base/numbers.h"
#include "filters/picture/packing.h"
#include "filters/picture/tiles.h"
#include "picture/motion.h"
#include "signature/self_check.h"

/* Frames that are held beside a window: those of the tasks in flight. */
enum { FRAMES_IN_FLIGHT = 3 };

bool plan_suits(const FramePlan *plan, const AVFrame *frame)
{
    const AVFrame *like = plan->like;
    return like->width == frame->width && like->height == frame->height &&
           like->format == frame->format && like->colorspace == frame->colorspace &&
           like->color_range == frame->color_range &&
           like->chroma_location == frame->chroma_location;
}

static void describe_like(AVFrame *to, const AVFrame *from, enum AVPixelFormat format)
{
    to->width = from->width;
    to->height = from->height;
    to->format = format;
    to->colorspace = from->colorspace;
    to->color_range = from->color_range;
    to->chroma_location = from->chroma_location;
}

AVFrame plan_frame_like(const FramePlan *plan, enum AVPixelFormat format)
{
    AVFrame frame = {0};
    describe_like(&frame, plan->like, format);
    return frame;
}

int plan_results(FramePlan *plan, enum AVPixelFormat format, VinferError *error)
{
    const AVFrame *frame = plan->like;
    const Scaling x = plan->frame_scaling[AXIS_X], y = plan->frame_scaling[AXIS_Y];
    const int64_t width = (int64_t)frame->width * x.num / x.den;
    const int64_t height = (int64_t)frame->height * y.num / y.den;
    /* libavutil's own limit, past which no encoder takes a frame. */
    if (8.0 * (double)(width + 128) * (double)(height + 128) >= INT_MAX)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "%s: a frame of %dx%d would become %lldx%lld, more than FFmpeg's frames "
                           "hold; crop it or scale it down first",
                           plan->signature->path, frame->width, frame->height, (long long)width,
                           (long long)height);
    if (scaled_size(x, frame->width) < 1 || scaled_size(y, frame->height) < 1)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s: the model takes %dx%d pixels off its picture, which leaves nothing "
                           "of a frame of %dx%d; add border=keep to pad the video",
                           plan->signature->path, x.shaved, y.shaved, frame->width, frame->height);
    return frame_pool_init(&plan->results, format, scaled_size(x, frame->width),
                           scaled_size(y, frame->height), error);
}

static void plan_border(FramePlan *plan, const Filter *filter, bool is_first)
{
    const Scaling *scaling = plan->signature->geometry.scaling;
    const bool keeps =
        filter->picture->border == BORDER_KEEP || filter->class->purpose != PURPOSE_PICTURE;
    for (int axis = 0; axis < AXES; axis++) {
        const Scaling model = plan->frame_scaling[axis] = scaling[axis];
        if (!keeps)
            continue;
        const int lost = max_int(divide_up(model.shaved, 2), 0);
        plan->lead[axis] = divide_up(lost, model.num) * model.den;
        plan->surplus[axis] = scaled_position(model, plan->lead[axis]) - model.shaved / 2;
        plan->frame_scaling[axis].shaved = 0;
    }
    if (is_first && !keeps && (scaling[AXIS_X].shaved > 0 || scaling[AXIS_Y].shaved > 0))
        log_message(&filter->log, VINFER_LOG_NOTICE,
                    "%s takes %dx%d pixels off its result; add border=keep to pad the video and "
                    "keep its edges",
                    plan->signature->path, max_int(scaling[AXIS_X].shaved, 0),
                    max_int(scaling[AXIS_Y].shaved, 0));
}

static int check_memory(const FramePlan *plan, int64_t needed, VinferError *error)
{
    const Signature *signature = plan->signature;
    const int64_t memory = signature->config.base->memory;
    if (needed <= memory || (signature->frames == 1 && !signature->has_state))
        return VINFER_OK;
    return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                       "%s: at %dx%d, its window of %d frame%s%s does not fit memory=%.6gMi; set "
                       "memory=%.0fMi or more",
                       signature->path, plan->like->width, plan->like->height, signature->frames,
                       signature->frames == 1 ? "" : "s",
                       signature->has_state ? " and its state" : "", (double)memory / 0x1p20,
                       ceil((double)needed / 0x1p20));
}

/* Sets task_bytes and window_bytes, and gives frames tensors if they fit. Reading a frame gives the
 * same values either way. */
static int plan_buffers(FramePlan *plan, VinferError *error)
{
    const AVFrame *frame = plan->like;
    const Signature *signature = plan->signature;
    if (plan->formats.working != frame->format)
        TRY(frame_pool_init(&plan->unpacked, plan->formats.working, frame->width, frame->height,
                            error));
    if (plan->formats.output != plan->results.format)
        TRY(frame_pool_init(&plan->packed, plan->formats.output, plan->results.width,
                            plan->results.height, error));

    int64_t source_bytes =
        max_int(av_image_get_buffer_size(frame->format, frame->width, frame->height, 1), 0) +
        (int64_t)(plan->unpacked.bytes + plan->reduced.bytes);
    const int64_t tensor_bytes = (int64_t)plan->size[AXIS_X] * plan->size[AXIS_Y] *
                                 signature->channels * (int64_t)sizeof(float);
    const int64_t held = (signature->frames + FRAMES_IN_FLIGHT) * (source_bytes + tensor_bytes);
    if (plan->needs_tensors || (plan->converts && held <= signature->config.base->memory / 3)) {
        if (!(plan->tensors = av_buffer_pool_init(tensor_bytes, NULL)))
            return OUT_OF_MEMORY(error);
        source_bytes += tensor_bytes;
    }
    plan->window_bytes = (signature->frames - 1) * source_bytes;
    plan->task_bytes = source_bytes + (int64_t)(plan->drafts.bytes + plan->results.bytes +
                                                plan->full_chroma.bytes + plan->packed.bytes);
    if (plan->aligned.buffers)
        plan->task_bytes += (int64_t)((signature->frames - 1) * plan->aligned.bytes +
                                      motion_memory(frame->width, frame->height));
    return VINFER_OK;
}

static int plan_states(FramePlan *plan, VinferError *error)
{
    const int64_t bytes = plan_tile_count(plan) * runner_state_bytes(plan->signature, &plan->call);
    plan->window_bytes += bytes;
    TRY(check_memory(plan, plan->window_bytes + plan->task_bytes, error));
    if (!plan->signature->has_state)
        return VINFER_OK;
    if (!(plan->states = calloc(plan_tile_count(plan), sizeof *plan->states)))
        return OUT_OF_MEMORY(error);
    for (int tile = 0; tile < plan_tile_count(plan); tile++)
        TRY(runner_create_state(plan->signature, &plan->call, &plan->states[tile], error));
    return VINFER_OK;
}

static int check_interpolator(const FramePlan *plan, VinferError *error)
{
    const Signature *signature = plan->signature;
    const Geometry *geometry = &signature->geometry;
    const bool is_shaved = geometry->scaling[AXIS_X].shaved || geometry->scaling[AXIS_Y].shaved;
    if (signature->config.purpose != PURPOSE_INTERPOLATION ||
        (keeps_scale(geometry->scaling) && geometry->form.shape.channels == signature->channels &&
         (signature->has_time || !is_shaved)))
        return VINFER_OK;
    return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                       "%s changes the size or the channels of its frames, so its results cannot "
                       "stand between them; use dnn_processing",
                       signature->path);
}

static int fill_plan(FramePlan *plan, FramePlanner *planner, Filter *filter, Runner *runner,
                     VinferError *error)
{
    const int size[AXES] = {plan->like->width, plan->like->height};
    TRY(signature_complete(&filter->signature, runner, size, planner->recipe.residual, error));
    TRY(check_interpolator(plan, error));
    TRY(self_check_run(runner, error));
    plan_border(plan, filter, !planner->plans_made);
    TRY(plan->packing->plan(plan, &planner->recipe, error));
    TRY(plan_buffers(plan, error));
    if (!filter->signature.has_state)
        TRY(check_memory(plan, plan->window_bytes + plan->task_bytes, error));
    TRY(plan_tiles(plan, planner, filter, runner, error));
    TRY(plan_states(plan, error));
    plan->reuses &= network_info(filter->network)->reuses && plan_tile_count(plan) == 1 &&
                    !plan->lead[AXIS_X] && !plan->lead[AXIS_Y];
    plan->serial = ++planner->plans_made;
    return VINFER_OK;
}

static void free_plan(void *opaque, uint8_t *data)
{
    (void)opaque;
    FramePlan *plan = (FramePlan *)data;
    FramePool *pools[] = {&plan->unpacked, &plan->reduced,     &plan->aligned, &plan->drafts,
                          &plan->results,  &plan->full_chroma, &plan->packed};
    for (int i = 0; i < COUNT_OF(pools); i++)
        frame_pool_free(pools[i]);
    av_buffer_pool_uninit(&plan->tensors);
    for (int tile = 0; plan->states && tile < plan_tile_count(plan); tile++)
        state_free(&plan->states[tile]);
    free(plan->states);
    av_frame_free(&plan->like);
    free(plan);
}

/* An executor that measures may have some operators only at some sizes. Gives 1 for such a size,
 * with the reason in `refusal`. */
static int is_beyond_executor(Filter *filter, const AVFrame *frame, bool *is_slow,
                              VinferError *refusal)
{
    const Signature *signature = &filter->signature;
    if (!network_info(filter->network)->measures)
        return 0;
    const bool is_fixed = signature->width > 0 && signature->height > 0;
    const int divisor = filter->picture->planes == PLANES_YUV420 ? 2 : 1;
    NetworkContext *context;
    TRY(network_open_trial(&context, filter->network, refusal));
    Ports ports;
    Measurement measurement;
    signature_ports(signature, is_fixed ? signature->width : divide_up(frame->width, divisor),
                    is_fixed ? signature->height : divide_up(frame->height, divisor), &ports);
    const int status = network_measure(context, &ports, true, &measurement, refusal);
    network_close_context(&context);
    *is_slow = measurement.is_slow;
    return status < 0 && !measurement.refused ? status : status == VINFER_ERROR_UNSUPPORTED;
}

/* Before the first plan, another executor can take over. After it, the frame is padded. */
static int suit_executor(Filter *filter, const AVFrame *frame, bool is_first, VinferError *error)
{
    VinferError refusal;
    bool is_slow = false;
    const int is_beyond = is_beyond_executor(filter, frame, &is_slow, &refusal);
    if (is_slow && is_first)
        return network_try_another(filter->network, error);
    if (is_beyond <= 0)
        return is_beyond ? VINFER_FAIL(error, is_beyond, "%s", refusal.message) : VINFER_OK;
    const NetworkInfo *info = network_info(filter->network);
    const char *backend = info->backend;
    if (is_first)
        TRY(network_try_another(filter->network, error));
    if (info->backend == backend)
        log_message(&filter->log, VINFER_LOG_WARNING,
                    "%s: at %dx%d, %.600s. Padding the frame can change the whole result; "
                    "dnn_backend=openvino or another runtime takes it as it is",
                    info->path, frame->width, frame->height, refusal.message);
    else
        log_message(&filter->log, VINFER_LOG_VERBOSE, "%s runs on %s: at %dx%d, %.600s", info->path,
                    info->backend, frame->width, frame->height, refusal.message);
    return VINFER_OK;
}

/* Only an executor that tries its faster arithmetic first can tell whether that will do for deep
 * video. */
static bool must_be_exact(const Filter *filter, int depth)
{
    const int precision = filter->base->precision;
    return precision == PRECISION_EXACT ||
           (depth > 8 &&
            (precision == PRECISION_AUTO_8_BIT || !network_info(filter->network)->measures));
}

static int start_plan(FramePlan *plan, FramePlanner *planner, Filter *filter, const AVFrame *frame,
                      VinferError *error)
{
    if (!(plan->like = av_frame_alloc()))
        return OUT_OF_MEMORY(error);
    describe_like(plan->like, frame, frame->format);
    TRY(format_choose(&plan->formats, frame->format, error));
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(plan->formats.working);
    const int depth = format->comp[0].depth;
    plan->signature = &filter->signature;
    plan->packing = filter->class->purpose == PURPOSE_MATTE ? &mask_packing
                    : filter->picture->planes               ? &planes_packing
                                                            : &pixels_packing;
    plan->runner = (Runner){.signature = plan->signature,
                            .exact = must_be_exact(filter, depth),
                            .depth = depth,
                            .unbounded = format->flags & AV_PIX_FMT_FLAG_FLOAT,
                            .factor = planner->recipe.factor};
    Runner runner = plan->runner;
    TRY(network_open_trial(&runner.context, filter->network, error));
    const int status = fill_plan(plan, planner, filter, &runner, error);
    runner_free(&runner);
    network_close_context(&runner.context);
    return status;
}

int plan_create(AVBufferRef **buffer, FramePlanner *planner, Filter *filter, const AVFrame *frame,
                VinferError *error)
{
    *buffer = NULL;
    TRY(suit_executor(filter, frame, !planner->plans_made, error));
    FramePlan *plan = calloc(1, sizeof *plan);
    *buffer = plan ? av_buffer_create((uint8_t *)plan, sizeof *plan, free_plan, NULL, 0) : NULL;
    if (!*buffer) {
        free(plan);
        return OUT_OF_MEMORY(error);
    }
    const int status = start_plan(plan, planner, filter, frame, error);
    if (status < 0)
        av_buffer_unref(buffer);
    return status;
}
