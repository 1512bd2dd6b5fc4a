#include "filters/picture/feed.h"

#include <limits.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"
#include "picture/plane.h"

enum { MAX_CHANNELS = 3 };

static bool is_channel_count(int64_t count)
{
    return count == 1 || count == 3;
}

static int read_form(const VinferTensor *tensor, const char *path, OutputForm *form,
                     VinferError *error)
{
    /* Dimensions of 1 may have been dropped: the batch, and a lone channel. */
    const int rank = tensor->rank;
    bool valid = rank >= 2 && type_size(tensor->type);
    int64_t shape[3] = {1, 1, 1};
    for (int i = 0; valid && i < rank; i++) {
        valid = tensor->shape[i] >= 1 && tensor->shape[i] <= (i < rank - 3 ? 1 : INT_MAX);
        if (i >= rank - 3)
            shape[i - (rank - 3)] = tensor->shape[i];
    }
    if (form->layout == LAYOUT_UNKNOWN)
        form->layout = is_channel_count(shape[0]) ? LAYOUT_NCHW : LAYOUT_NHWC;
    form->type = tensor->type;
    form->shape = form->layout == LAYOUT_NCHW
                      ? (PictureShape){(int)shape[0], (int)shape[2], (int)shape[1]}
                      : (PictureShape){(int)shape[2], (int)shape[1], (int)shape[0]};
    if (valid && is_channel_count(form->shape.channels))
        return VINFER_OK;
    return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                       "%s: the output '%s' is %s %s, which is not a picture of 1 or 3 channels; "
                       "choose another with output=, or use dnn_detect or dnn_classify",
                       path, tensor->name ? tensor->name : "", type_name(tensor->type),
                       tensor_shape_text(tensor).text);
}

int feed_try(Network *network, NetworkContext *context, int width, int height, bool exact,
             OutputForm *form, VinferError *error)
{
    const NetworkInfo *info = network_info(network);
    if (info->streams_rows) {
        form->type = info->outputs[0].type;
        TRY(network_measure_rows(network, width, height, &form->shape, error));
        if (is_channel_count(form->shape.channels))
            return VINFER_OK;
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s: the output has %d channels, and a picture has 1 or 3; choose "
                           "another with output=, or use dnn_detect or dnn_classify",
                           info->path, form->shape.channels);
    }
    VinferTensor *input;
    TRY(network_input(context, 1, width, height, &input, error));
    memset(input->data, 0, tensor_bytes(input));
    TRY(network_run(context, exact, error));
    return read_form(network_outputs(context, 0), info->path, form, error);
}

static void fill_span(const RowJob *job, uint8_t *data, const NetworkInfo *info, int x, int y,
                      int count)
{
    const size_t area = (size_t)job->width * job->height, pixel = (size_t)y * job->width + x;
    const size_t size = type_size(info->type);
    float values[MAX_CHANNELS][SPAN], packed[MAX_CHANNELS * SPAN];
    job->read(job->opaque, 0, x, y, count, values[0], SPAN);
    if (info->layout == LAYOUT_NCHW || info->channels == 1) {
        for (int c = 0; c < info->channels; c++)
            elements_from_float(data + (c * area + pixel) * size, info->type, values[c], count);
        return;
    }
    for (int i = 0; i < count; i++)
        for (int c = 0; c < MAX_CHANNELS; c++)
            packed[i * MAX_CHANNELS + c] = values[c][i];
    elements_from_float(data + pixel * MAX_CHANNELS * size, info->type, packed,
                        (size_t)count * MAX_CHANNELS);
}

static void fill_tensor(const RowJob *job, void *data, const NetworkInfo *info)
{
    const bool in_place =
        info->type == VINFER_TYPE_F32 && (info->layout == LAYOUT_NCHW || info->channels == 1);
    for (int y = 0; y < job->height; y++)
        if (in_place)
            job->read(job->opaque, 0, 0, y, job->width, (float *)data + (size_t)y * job->width,
                      job->width * job->height);
        else
            for (int x = 0; x < job->width; x += SPAN)
                fill_span(job, data, info, x, y, min_int(job->width - x, SPAN));
}

static void drain_span(const RowJob *job, const uint8_t *data, const OutputForm *form, int x, int y,
                       int count)
{
    const PictureShape shape = form->shape;
    const size_t area = (size_t)shape.width * shape.height, pixel = (size_t)y * shape.width + x;
    const size_t size = type_size(form->type);
    float values[MAX_CHANNELS][SPAN], packed[MAX_CHANNELS * SPAN];
    if (form->layout == LAYOUT_NCHW || shape.channels == 1) {
        for (int c = 0; c < shape.channels; c++)
            elements_to_float(values[c], data + (c * area + pixel) * size, form->type, count);
    } else {
        elements_to_float(packed, data + pixel * MAX_CHANNELS * size, form->type,
                          (size_t)count * MAX_CHANNELS);
        for (int i = 0; i < count; i++)
            for (int c = 0; c < MAX_CHANNELS; c++)
                values[c][i] = packed[i * MAX_CHANNELS + c];
    }
    job->write(job->opaque, 0, x, y, count, values[0], SPAN);
}

static void drain_tensor(const RowJob *job, const void *data, const OutputForm *form)
{
    const PictureShape shape = form->shape;
    const bool in_place =
        form->type == VINFER_TYPE_F32 && (form->layout == LAYOUT_NCHW || shape.channels == 1);
    for (int y = 0; y < shape.height; y++)
        if (in_place)
            job->write(job->opaque, 0, 0, y, shape.width,
                       (const float *)data + (size_t)y * shape.width, shape.width * shape.height);
        else
            for (int x = 0; x < shape.width; x += SPAN)
                drain_span(job, data, form, x, y, min_int(shape.width - x, SPAN));
}

static int check_shape(const NetworkInfo *info, int width, int height, PictureShape got,
                       PictureShape expected, VinferError *error)
{
    if (got.width == expected.width && got.height == expected.height &&
        got.channels == expected.channels)
        return VINFER_OK;
    return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                       "%s: the model gave %dx%d for a picture of %dx%d, where trials at other "
                       "sizes promised %dx%d; scale or pad the video to a size it was made for",
                       info->path, got.width, got.height, width, height, expected.width,
                       expected.height);
}

int feed_confirm(Network *network, int width, int height, PictureShape expected, VinferError *error)
{
    const NetworkInfo *info = network_info(network);
    PictureShape shape = expected;
    if (info->streams_rows)
        TRY(network_measure_rows(network, width, height, &shape, error));
    return check_shape(info, width, height, shape, expected, error);
}

int feed_run(Network *network, NetworkContext *context, const RowJob *jobs, int count, bool exact,
             const OutputForm *expected, VinferError *error)
{
    const NetworkInfo *info = network_info(network);
    if (info->streams_rows)
        return network_run_rows(context, jobs, count, exact, error);

    VinferTensor *input;
    TRY(network_input(context, count, jobs->width, jobs->height, &input, error));
    for (int i = 0; i < count; i++)
        fill_tensor(&jobs[i], (uint8_t *)input->data + tensor_bytes(input) / count * i, info);
    TRY(network_run(context, exact, error));
    for (int i = 0; i < count; i++) {
        const VinferTensor *output = network_outputs(context, i);
        OutputForm form = *expected;
        TRY(read_form(output, info->path, &form, error));
        TRY(check_shape(info, jobs->width, jobs->height, form.shape, expected->shape, error));
        drain_tensor(&jobs[i], output->data, &form);
    }
    return VINFER_OK;
}
