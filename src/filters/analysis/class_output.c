#include "filters/analysis/class_output.h"

#include "base/error.h"

int class_output_check(const VinferTensor *output, const Filter *filter, VinferError *error)
{
    int long_axes = 0;
    for (int i = 0; i < output->rank; i++)
        long_axes += output->shape[i] != 1;
    if (long_axes <= 1 && tensor_elements(output) > 0 && tensor_elements(output) <= INT32_MAX)
        return VINFER_OK;
    return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                       "%s: dnn_classify expects [1,classes], but the model gives %s %s; name "
                       "another tensor with `output`, or use dnn_detect for a detector",
                       network_info(filter->network)->path, output->name,
                       tensor_shape_text(output).text);
}

static int output_for_labels(const VinferTensor *outputs, int count, int labels)
{
    int found = -1;
    for (int i = 0; i < count && labels; i++) {
        if (tensor_elements(&outputs[i]) != (size_t)labels)
            continue;
        if (found >= 0)
            return -1;
        found = i;
    }
    return found;
}

static int choose(int *index, const VinferTensor *outputs, const Filter *filter, ClassNames *names,
                  VinferError *error)
{
    const NetworkInfo *info = network_info(filter->network);
    const int labels = names->from_file.count;
    const int found =
        filter->base->output ? -1 : output_for_labels(outputs, info->output_count, labels);
    *index = found < 0 ? 0 : found;
    const VinferTensor *output = &outputs[*index];
    TRY(class_output_check(output, filter, error));
    if (info->output_count > 1) {
        VinferError all = {""};
        for (int i = 0; i < info->output_count; i++)
            error_append(&all, "%s%s %s", i ? ", " : "", outputs[i].name,
                         tensor_shape_text(&outputs[i]).text);
        log_message(&filter->log, found < 0 ? VINFER_LOG_WARNING : VINFER_LOG_NOTICE,
                    "%s has the outputs %s; reading %s. Set `output` to the one you want",
                    info->path, all.message, output->name);
    }
    labels_suit_classes(&names->from_file, (int)tensor_elements(output));
    if (labels && tensor_elements(output) != (size_t)names->from_file.count)
        log_message(&filter->log, VINFER_LOG_WARNING,
                    "%s has %d labels, but the output %s has %zu classes; is it this model's file?",
                    names->path, labels, output->name, tensor_elements(output));
    return VINFER_OK;
}

int class_output_choose(int *index, const Filter *filter, const CropStyle *style, int width,
                        int height, ClassNames *names, VinferError *error)
{
    const NetworkInfo *info = network_info(filter->network);
    if (outputs_are_declared(filter))
        return choose(index, info->outputs, filter, names, error);
    NetworkContext *context = NULL;
    int status = analysis_trial(filter, style, width, height, &context, error);
    if (status >= 0)
        status = choose(index, network_outputs(context, 0), filter, names, error);
    if (context)
        network_close_context(&context);
    return status;
}
