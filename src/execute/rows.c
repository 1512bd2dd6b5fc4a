/* Measures a model and runs rows through it: by the executor's own calls where it has them, and
 * otherwise by way of whole tensors. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"
#include "execute/internal.h"

enum { ROW_FLOATS = 8192 }; /* that pass through the stack at once, for all channels together */

/* ---- Measuring ---- */

static int run_blank(NetworkContext *context, const Ports *ports, bool exact, VinferError *error)
{
    VinferTensor *inputs;
    TRY(network_inputs(context, ports, 1, &inputs, error));
    for (int i = 0; i < ports->input_count; i++)
        if (!ports->inputs[i].is_constant)
            memset(inputs[i].data, 0, tensor_bytes(&inputs[i]));
    const char *ignored;
    return network_run_batch(context, exact, &ignored, error);
}

/* A module of ABI 1 need not tell a refused shape from a failure of its own. The shape was refused
 * if it fails again, while the one that last ran still does. */
static bool was_refused(NetworkContext *context, const Ports *ports, bool exact, int status)
{
    if (status != VINFER_ERROR_RUNTIME)
        return status != VINFER_ERROR_MEMORY;
    VinferError ignored;
    return !context->network->declared.input_count &&
           run_blank(context, ports, exact, &ignored) < 0 &&
           (!context->last_taken || run_blank(context, context->last_taken, exact, &ignored) >= 0);
}

int network_measure(NetworkContext *context, Ports *ports, bool exact, Measurement *measurement,
                    VinferError *error)
{
    const Network *network = context->network;
    VinferError spare;
    error = error ? error : &spare;
    *measurement = (Measurement){0};
    ports->output_count = min_int(network->info.output_count, MAX_PORTS);
    if (network->executor.measure) {
        Estimate estimate = {0};
        const int status = network->executor.measure(network->model, ports, &estimate, error);
        measurement->job_bytes = estimate.job_bytes;
        measurement->device_share = estimate.device_share;
        measurement->is_slow = estimate.is_slow;
        measurement->refused = status == VINFER_ERROR_INVALID || status == VINFER_ERROR_UNSUPPORTED;
        return status;
    }
    const int status = run_blank(context, ports, exact, error);
    if (status < 0) {
        measurement->refused = was_refused(context, ports, exact, status);
        return status;
    }
    for (int i = 0; i < ports->output_count; i++) {
        ports->outputs[i] = (Port){.tensor = network_outputs(context, 0)[i]};
        ports->outputs[i].tensor.name = network->info.outputs[i].name;
        ports->outputs[i].tensor.data = NULL;
    }
    if (!context->last_taken && !(context->last_taken = malloc(sizeof *ports)))
        return OUT_OF_MEMORY(error);
    *context->last_taken = *ports;
    return VINFER_OK;
}

/* ---- Running ---- */

/* Whether a tensor is already laid out as the callbacks want their values. */
static bool is_plain(const Port *port, PictureShape shape)
{
    return port->tensor.type == VINFER_TYPE_F32 &&
           (port->layout == LAYOUT_NCHW || shape.channels == 1);
}

static void fill_tensor(const RowJob *job, int input, const Port *port, void *data)
{
    const PictureShape shape = port_shape(port);
    const int span = ROW_FLOATS / shape.channels;
    float values[ROW_FLOATS];
    for (int y = 0; y < shape.height; y++) {
        if (is_plain(port, shape)) {
            job->read(job->opaque, input, 0, y, shape.width,
                      (float *)data + (size_t)y * shape.width, shape.width * shape.height);
            continue;
        }
        for (int x = 0; x < shape.width; x += span) {
            const int count = min_int(shape.width - x, span);
            job->read(job->opaque, input, x, y, count, values, span);
            port_store_row(port, data, x, y, count, values, span);
        }
    }
}

static void drain_tensor(const RowJob *job, int output, const Port *port, const void *data)
{
    const PictureShape shape = port_shape(port);
    const int span = ROW_FLOATS / shape.channels;
    float values[ROW_FLOATS];
    for (int y = 0; y < shape.height; y++) {
        if (is_plain(port, shape)) {
            job->write(job->opaque, output, 0, y, shape.width,
                       (const float *)data + (size_t)y * shape.width, shape.width * shape.height);
            continue;
        }
        for (int x = 0; x < shape.width; x += span) {
            const int count = min_int(shape.width - x, span);
            port_load_row(port, data, x, y, count, values, span);
            job->write(job->opaque, output, x, y, count, values, span);
        }
    }
}

static int check_channels(const NetworkInfo *info, const Port *port, VinferError *error)
{
    if (port_shape(port).channels <= ROW_FLOATS)
        return VINFER_OK;
    return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                       "%s: the tensor '%s' %s is past the limit of %d channels", info->path,
                       port->tensor.name, tensor_shape_text(&port->tensor).text, ROW_FLOATS);
}

static int drain_outputs(NetworkContext *context, const RowRun *run, int item, VinferError *error)
{
    const NetworkInfo *info = &context->network->info;
    for (int i = 0; i < run->ports->output_count; i++) {
        const Port *expected = &run->ports->outputs[i];
        if (!expected->layout)
            continue;
        const Port got = {.tensor = network_outputs(context, item)[i], .layout = expected->layout};
        const PictureShape shape = port_shape(&got), promised = port_shape(expected);
        const PictureShape input = port_shape(&run->ports->inputs[0]);
        if (memcmp(&shape, &promised, sizeof shape) != 0)
            return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                               "%s: the model gave %dx%d for a picture of %dx%d, where trials at "
                               "other sizes promised %dx%d; scale or pad the video to a size it "
                               "was made for",
                               info->path, shape.width, shape.height, input.width, input.height,
                               promised.width, promised.height);
        TRY(check_channels(info, &got, error));
        drain_tensor(&run->jobs[item], i, &got, got.tensor.data);
    }
    return VINFER_OK;
}

static int run_by_tensors(NetworkContext *context, RowRun *run, VinferError *error)
{
    VinferTensor *inputs;
    TRY(network_inputs(context, run->ports, run->job_count, &inputs, error));
    for (int i = 0; i < run->ports->input_count; i++) {
        const Port *port = &run->ports->inputs[i];
        if (port->is_constant)
            continue;
        TRY(check_channels(&context->network->info, port, error));
        for (int item = 0; item < run->job_count; item++)
            fill_tensor(&run->jobs[item], i, port,
                        (char *)inputs[i].data + item * tensor_bytes(&port->tensor));
    }
    TRY(network_run_batch(context, run->exact, &run->precision, error));
    for (int item = 0; item < run->job_count; item++)
        TRY(drain_outputs(context, run, item, error));
    return VINFER_OK;
}

int network_run_rows(NetworkContext *context, RowRun *run, VinferError *error)
{
    Network *network = context->network;
    VinferError spare;
    error = error ? error : &spare;
    run->is_trial = context->is_trial;
    run->log = network->config.log;
    TRY(network->executor.run_rows ? network->executor.run_rows(context->runtime, run, error)
                                   : run_by_tensors(context, run, error));
    network_note_precision(context, run->precision);
    return VINFER_OK;
}
