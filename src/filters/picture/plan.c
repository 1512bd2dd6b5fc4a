#include "filters/picture/plan.h"

#include <stdlib.h>

#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>

#include "base/numbers.h"
#include "filters/picture/tiles.h"

bool plan_suits(const Plan *plan, const AVFrame *frame)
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

static Encoding encoding_of(const BaseSettings *base, int channels, VinferType type)
{
    Encoding encoding = {.channels = channels};
    for (int c = 0; c < 3; c++) {
        encoding.scale[c] = base->scale[c] ? base->scale[c] : type == VINFER_TYPE_U8 ? 1 : 255;
        encoding.mean[c] = base->mean[c];
    }
    return encoding;
}

static TransferConfig transfer_config(const Planner *planner, const Filter *filter,
                                      const AVFrame *frame)
{
    const NetworkInfo *info = network_info(filter->network);
    const Geometry *geometry = &planner->geometry;
    const ChannelOrder order = filter->base->channel_order;
    TransferConfig config = {
        .input = encoding_of(filter->base, info->channels, info->type),
        .output = encoding_of(filter->base, geometry->form.shape.channels, geometry->form.type),
        .bgr = order == CHANNEL_ORDER_BGR ||
               (order == CHANNEL_ORDER_AUTO && frame->format == AV_PIX_FMT_BGR24),
        .residual = planner->recipe.residual,
        .enlargement = keeps_scale(geometry->scaling) ? max_int(planner->recipe.enlargement, 1) : 1,
    };
    for (int axis = 0; axis < AXES; axis++) {
        config.scaling[axis] = geometry->scaling[axis];
        config.scaling[axis].num *= config.enlargement;
    }
    return config;
}

static int check_result_size(const Filter *filter, const AVFrame *frame, const Scaling *scaling,
                             VinferError *error)
{
    const char *path = network_info(filter->network)->path;
    const int64_t width = (int64_t)frame->width * scaling[AXIS_X].num / scaling[AXIS_X].den;
    const int64_t height = (int64_t)frame->height * scaling[AXIS_Y].num / scaling[AXIS_Y].den;
    /* libavutil's own limit, past which no encoder takes a frame. */
    if (8.0 * (double)(width + 128) * (double)(height + 128) >= INT_MAX)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "%s: a frame of %dx%d would become %lldx%lld, more than FFmpeg's frames "
                           "hold; crop it or scale it down first",
                           path, frame->width, frame->height, (long long)width, (long long)height);
    if (scaled_size(scaling[AXIS_X], frame->width) < 1 ||
        scaled_size(scaling[AXIS_Y], frame->height) < 1)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s: the model takes %dx%d pixels off its picture, which leaves nothing "
                           "of a frame of %dx%d; pad the video first",
                           path, scaling[AXIS_X].shaved, scaling[AXIS_Y].shaved, frame->width,
                           frame->height);
    return VINFER_OK;
}

static int plan_transfer(Plan *plan, const TransferConfig *config, VinferError *error)
{
    AVFrame *source = av_frame_alloc(), *result = av_frame_alloc();
    const bool allocated = source && result;
    if (allocated) {
        describe_like(source, plan->like, plan->formats.working);
        describe_like(result, plan->like, plan->results.format);
        transfer_init(&plan->transfer, config, source, result);
    }
    av_frame_free(&source);
    av_frame_free(&result);
    return allocated ? VINFER_OK : OUT_OF_MEMORY(error);
}

static int plan_frames(Plan *plan, const TransferConfig *config, VinferError *error)
{
    const AVFrame *frame = plan->like;
    const int width = scaled_size(config->scaling[AXIS_X], frame->width);
    const int height = scaled_size(config->scaling[AXIS_Y], frame->height);
    enum AVPixelFormat format = plan->formats.working;
    if (config->output.channels > config->input.channels &&
        av_pix_fmt_desc_get(format)->nb_components < 3)
        format = plan->formats.output = format_with_colour(format);

    TRY(frame_pool_init(&plan->results, format, width, height, error));
    TRY(plan_transfer(plan, config, error));
    if (plan->formats.working != frame->format)
        TRY(frame_pool_init(&plan->unpacked, plan->formats.working, frame->width, frame->height,
                            error));
    if (plan->transfer.reduces_chroma) /* U above V */
        TRY(frame_pool_init(&plan->full_chroma, AV_PIX_FMT_GRAY16, width, 2 * height, error));
    if (plan->formats.output != format)
        TRY(frame_pool_init(&plan->packed, plan->formats.output, width, height, error));

    plan->task_bytes =
        max_int(av_image_get_buffer_size(frame->format, frame->width, frame->height, 1), 0) +
        (int64_t)(plan->unpacked.bytes + plan->results.bytes + plan->full_chroma.bytes +
                  plan->packed.bytes);
    return VINFER_OK;
}

static void tell_of_border(const Filter *filter, const Scaling *scaling)
{
    if (scaling[AXIS_X].shaved > 0 || scaling[AXIS_Y].shaved > 0)
        log_message(&filter->log, VINFER_LOG_NOTICE,
                    "%s takes %dx%d pixels off its result; pad the video first to keep its edges",
                    network_info(filter->network)->path, max_int(scaling[AXIS_X].shaved, 0),
                    max_int(scaling[AXIS_Y].shaved, 0));
}

static int fill_plan(Plan *plan, Planner *planner, Filter *filter, Runner *runner,
                     VinferError *error)
{
    const AVFrame *frame = plan->like;
    TRY(format_choose(&plan->formats, frame->format, error));
    plan->exact = filter->base->precision == PRECISION_EXACT ||
                  av_pix_fmt_desc_get(plan->formats.working)->comp[0].depth > 8;

    runner->exact = plan->exact;
    runner->factor = plan->factor = planner->recipe.factor;

    const int size[AXES] = {frame->width, frame->height};
    if (!planner->geometry.multiple) {
        TRY(geometry_find(&planner->geometry, runner, size, error));
        tell_of_border(filter, planner->geometry.scaling);
    }
    const TransferConfig config = transfer_config(planner, filter, frame);
    TRY(check_result_size(filter, frame, config.scaling, error));
    TRY(plan_frames(plan, &config, error));
    transfer_input_range(&plan->transfer, &plan->black, &plan->white);

    for (int axis = 0; axis < AXES; axis++) {
        plan->size[axis] = size[axis] * config.enlargement;
        plan->scaling[axis] = planner->geometry.scaling[axis];
    }
    TRY(plan_tiles(plan, planner, filter, runner, error));
    plan->reuses = network_info(filter->network)->reuses && plan_tile_count(plan) == 1;
    plan->serial = ++planner->plans_made;
    return VINFER_OK;
}

static void free_plan(void *opaque, uint8_t *data)
{
    (void)opaque;
    Plan *plan = (Plan *)data;
    av_frame_free(&plan->like);
    frame_pool_free(&plan->unpacked);
    frame_pool_free(&plan->results);
    frame_pool_free(&plan->full_chroma);
    frame_pool_free(&plan->packed);
    free(plan);
}

int plan_create(AVBufferRef **buffer, Planner *planner, Filter *filter, const AVFrame *frame,
                VinferError *error)
{
    *buffer = NULL;
    TRY(network_suit_size(filter->network, frame->width, frame->height, !planner->plans_made,
                          error));
    Plan *plan = calloc(1, sizeof *plan);
    *buffer = plan ? av_buffer_create((uint8_t *)plan, sizeof *plan, free_plan, NULL, 0) : NULL;
    if (!*buffer) {
        free(plan);
        return OUT_OF_MEMORY(error);
    }
    Runner runner = {.network = filter->network};
    plan->like = av_frame_alloc();
    int status = plan->like ? network_open_context(&runner.context, filter->network, error)
                            : OUT_OF_MEMORY(error);
    if (status >= 0) {
        describe_like(plan->like, frame, frame->format);
        status = fill_plan(plan, planner, filter, &runner, error);
        runner_free(&runner);
        network_close_context(&runner.context);
    }
    if (status < 0)
        av_buffer_unref(buffer);
    return status;
}
