#include "filters/analysis/analysis.h"

#include <libavutil/mem.h>

#include "base/error.h"
#include "base/numbers.h"
#include "filters/analysis/side_inputs.h"
#include "picture/formats.h"

/* A runtime does not tell what a run needs; a detector's or classifier's activations are about
 * this many times its input. */
enum { ACTIVATIONS_PER_INPUT = 8 };

const char *const older_positional_options[] = {"dnn_backend", "model",           "input",
                                                "output",      "backend_configs", NULL};

static int64_t frame_bytes(const AVFrame *frame)
{
    int64_t bytes = 0;
    for (int i = 0; frame && i < COUNT_OF(frame->buf) && frame->buf[i]; i++)
        bytes += (int64_t)frame->buf[i]->size;
    return bytes;
}

static int make_plain(AVFrame **converted, const AVFrame *frame, VinferError *error)
{
    FormatChoice formats;
    TRY(format_choose(&formats, frame->format, error));
    if (formats.working == frame->format)
        return VINFER_OK;
    AVFrame *plain = *converted = av_frame_alloc();
    if (!plain)
        return OUT_OF_MEMORY(error);
    plain->format = formats.working;
    plain->width = frame->width;
    plain->height = frame->height;
    plain->colorspace = frame->colorspace;
    plain->color_range = frame->color_range;
    plain->chroma_location = frame->chroma_location;
    if (av_frame_get_buffer(plain, 0) < 0)
        return OUT_OF_MEMORY(error);
    return format_convert(plain, frame, error);
}

int subject_open(Subject *subject, const AVFrame *frame, VinferError *error)
{
    if (!subject->source.frame) {
        TRY(make_plain(&subject->converted, frame, error));
        subject->source = crop_source(subject->converted ? subject->converted : frame);
    }
    return VINFER_OK;
}

int subject_plan(Subject *subject, const Filter *filter, Task *task, int width, int height,
                 VinferError *error)
{
    if (task->job_count) {
        TRY(subject_open(subject, task->input, error));
        subject->exact = filter->base->precision == PRECISION_EXACT ||
                         subject->source.picture.planes[0].size > 1;
        task->batch_key = (uint64_t)width << 32 | (uint64_t)height << 1 | subject->exact;
        task->job_bytes = (int64_t)width * height * 3 * sizeof(float) * ACTIVATIONS_PER_INPUT;
    }
    task->task_bytes = frame_bytes(task->input) + frame_bytes(subject->converted);
    return VINFER_OK;
}

void subject_free(Subject *subject)
{
    av_frame_free(&subject->converted);
}

static bool any_set(const float triple[3])
{
    return triple[0] != 0 || triple[1] != 0 || triple[2] != 0;
}

bool analysis_has_range(const Filter *filter)
{
    return any_set(filter->base->mean) || any_set(filter->base->scale);
}

int analysis_style(CropStyle *style, const Filter *filter, VinferError *error)
{
    const NetworkInfo *info = network_info(filter->network);
    const BaseSettings *base = filter->base;
    if (filter->signature.channels != 1 && filter->signature.channels != 3)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "%s takes %d channels, and only gray or colour pictures can be given "
                           "to it; check `layout`",
                           info->path, filter->signature.channels);
    TRY(side_inputs_check(&filter->signature, error));
    style->layout = filter->signature.layout;
    style->channels = filter->signature.channels;
    if (base->channel_order != CHANNEL_ORDER_AUTO)
        style->bgr = base->channel_order == CHANNEL_ORDER_BGR;
    /* A kind's own mean goes with its own scale, and neither suits a model that takes bytes. */
    const bool takes_bytes = filter->signature.type == VINFER_TYPE_U8;
    for (int c = 0; c < 3; c++) {
        if (takes_bytes || analysis_has_range(filter))
            style->mean[c] = base->mean[c];
        if (base->scale[c] != 0)
            style->scale[c] = base->scale[c];
        else if (takes_bytes || style->scale[c] == 0)
            style->scale[c] = 1;
    }
    return VINFER_OK;
}

int float_outputs_get(FloatOutputs *floats, const VinferTensor *outputs, int count,
                      VinferError *error)
{
    size_t elements = 1;
    for (int i = 0; i < count; i++) {
        if (!type_size(outputs[i].type))
            return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                               "the output '%s' does not hold numbers of a known type; name the "
                               "others with `output`",
                               outputs[i].name);
        if (outputs[i].type != VINFER_TYPE_F32)
            elements += tensor_elements(&outputs[i]);
    }
    av_fast_malloc((void *)&floats->tensors, &floats->tensors_size, count * sizeof *outputs);
    av_fast_malloc((void *)&floats->values, &floats->values_size, elements * sizeof(float));
    if (!floats->tensors || !floats->values)
        return OUT_OF_MEMORY(error);
    float *next = floats->values;
    for (int i = 0; i < count; i++) {
        floats->tensors[i] = outputs[i];
        if (outputs[i].type == VINFER_TYPE_F32)
            continue;
        elements_to_float(next, outputs[i].data, outputs[i].type, tensor_elements(&outputs[i]));
        floats->tensors[i].type = VINFER_TYPE_F32;
        floats->tensors[i].data = next;
        next += tensor_elements(&outputs[i]);
    }
    return VINFER_OK;
}

void analysis_worker_free(AnalysisWorker *worker)
{
    crop_scratch_free(&worker->scratch);
    av_free(worker->outputs.tensors);
    av_free(worker->outputs.values);
}

void analysis_release_worker(Worker *worker)
{
    analysis_worker_free(worker->state);
}

int analysis_input(const Filter *filter, NetworkContext *context, int count, int width, int height,
                   VinferTensor **input, VinferError *error)
{
    TRY(side_inputs_prepare(&filter->signature, context, count, width, height, input, error));
    *input += filter->signature.picture_input;
    return VINFER_OK;
}

int analysis_trial(const Filter *filter, const CropStyle *style, int width, int height,
                   NetworkContext **context, VinferError *error)
{
    VinferTensor *input;
    TRY(network_open_trial(context, filter->network, error));
    TRY(analysis_input(filter, *context, 1, width, height, &input, error));

    uint8_t gray = 114;
    const AVFrame pixel = {.data = {&gray}, .width = 1, .height = 1, .format = AV_PIX_FMT_GRAY8};
    const CropSource source = crop_source(&pixel);
    CropScratch scratch = {0};
    const int status = crop_to_tensor(&source, (Rect){0, 0, 1, 1}, style, input, 0,
                                      (Rect){0, 0, width, height}, &scratch, error);
    crop_scratch_free(&scratch);
    TRY(status);
    return network_run(*context, filter->base->precision == PRECISION_EXACT, error);
}

bool outputs_are_declared(const Filter *filter)
{
    const NetworkInfo *info = network_info(filter->network);
    for (int i = 0; i < info->output_count; i++) {
        const VinferTensor *output = &info->outputs[i];
        if (output->rank < 1 || output->shape[0] != 1)
            return false;
        for (int axis = 1; axis < output->rank; axis++)
            if (output->shape[axis] < 1)
                return false;
    }
    return filter->signature.width > 0 && filter->signature.height > 0;
}
