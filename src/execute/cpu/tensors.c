#include "execute/cpu/tensors.h"

#include <stdlib.h>

#include "base/error.h"

/* One item of the batch. */
typedef struct TensorItem {
    const Ports *ports;
    const VinferRun *run;
    int index;
} TensorItem;

static char *item_data(const Port *port, const VinferTensor *whole, int index)
{
    const size_t bytes = tensor_bytes(&port->tensor);
    return (char *)whole->data + (tensor_bytes(whole) > bytes ? index * bytes : 0);
}

static void read_tensor(void *opaque, int input, int x, int y, int count, float *values, int stride)
{
    const TensorItem *item = opaque;
    const Port *port = &item->ports->inputs[input];
    port_load_row(port, item_data(port, &item->run->inputs[input], item->index), x, y, count,
                  values, stride);
}

static void write_tensor(void *opaque, int output, int x, int y, int count, const float *values,
                         int stride)
{
    const TensorItem *item = opaque;
    const Port *port = &item->ports->outputs[output];
    port_store_row(port, item_data(port, &item->run->outputs[output], item->index), x, y, count,
                   values, stride);
}

/* A single number is taken as a constant, since it may decide a shape. */
static void describe_input(Port *port, const VinferTensor *tensor, int64_t batch)
{
    port->tensor = *tensor;
    if (tensor->rank >= 4 && tensor->shape[0] == batch)
        port->tensor.shape[0] = 1;
    port->is_constant = tensor->rank < 4 && tensor_elements(tensor) == 1;
    if (port->is_constant)
        elements_to_float(&port->value, tensor->data, tensor->type, 1);
}

static int reserve_output(TensorResults *results, int index, Port *port, int64_t batch,
                          VinferError *error)
{
    VinferTensor *tensor = &results->tensors[index];
    if (!type_size(port->tensor.type))
        port->tensor.type = VINFER_TYPE_F32;
    if (batch > 1 && port->tensor.shape[0] != 1)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID, "the output '%s' has no batch",
                           port->tensor.name);
    void *data = tensor->data;
    *tensor = port->tensor;
    tensor->shape[0] *= batch;
    tensor->data = data;
    if (tensor_bytes(tensor) > results->capacities[index]) {
        free(data);
        tensor->data = malloc(tensor_bytes(tensor));
        results->capacities[index] = tensor->data ? tensor_bytes(tensor) : 0;
    }
    return tensor->data ? VINFER_OK : OUT_OF_MEMORY(error);
}

int run_tensors(const Executor *executor, void *model, void *context, const Ports *declared,
                VinferRun *run, TensorResults *results, VinferError *error)
{
    Ports ports = *declared;
    Estimate estimate;
    const int64_t batch = run->inputs->rank >= 4 ? run->inputs->shape[0] : 1;
    for (int i = 0; i < ports.input_count; i++)
        describe_input(&ports.inputs[i], &run->inputs[i], batch);
    TRY(executor->measure(model, &ports, &estimate, error));
    for (int i = 0; i < ports.output_count; i++)
        TRY(reserve_output(results, i, &ports.outputs[i], batch, error));
    run->outputs = results->tensors;

    for (TensorItem item = {&ports, run, 0}; item.index < batch; item.index++) {
        const RowJob job = {.opaque = &item, .read = read_tensor, .write = write_tensor};
        RowRun rows = {
            .ports = &ports, .jobs = &job, .job_count = 1, .exact = true, .memory = INT64_MAX};
        TRY(executor->run_rows(context, &rows, error));
        run->precision = rows.precision;
    }
    return VINFER_OK;
}

void tensor_results_free(TensorResults *results)
{
    for (int i = 0; i < MAX_PORTS; i++)
        free(results->tensors[i].data);
    *results = (TensorResults){0};
}
