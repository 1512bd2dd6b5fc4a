/* Runs batches: whole where the model allows it, else in parts of the size that it declares. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"
#include "execute/cpu/native.h"
#include "execute/internal.h"
#include "execute/items.h"

/* Beside the statuses: the batch ran, but its outputs are not those of its inputs one by one. */
enum { INSEPARABLE = 1 };

struct NetworkContext {
    Network *network;
    void *runtime; /* the backend's context */
    VinferTensor input;
    Buffer input_buffer; /* has room to pad the batch to a multiple of the declared one */
    Items items;
};

int network_open_context(NetworkContext **context, Network *network, VinferError *error)
{
    NetworkContext *opened = calloc(1, sizeof *opened);
    *context = NULL;
    if (!opened)
        return OUT_OF_MEMORY(error);
    opened->network = network;
    opened->items.output_count = network->info.output_count;
    VinferError spare;
    const int status = network->info.streams_rows
                           ? VINFER_OK
                           : network->backend->open_context(&opened->runtime, network->model,
                                                            error ? error : &spare);
    if (status < 0)
        free(opened);
    else
        *context = opened;
    return status;
}

void network_close_context(NetworkContext **context)
{
    if (!*context)
        return;
    if (!(*context)->network->info.streams_rows)
        (*context)->network->backend->close_context((*context)->runtime);
    items_free(&(*context)->items);
    free((*context)->input_buffer.data);
    free(*context);
    *context = NULL;
}

static size_t item_bytes(const VinferTensor *input)
{
    return tensor_bytes(input) / input->shape[0];
}

int network_input(NetworkContext *context, int batch, int width, int height, VinferTensor **input,
                  VinferError *error)
{
    const Network *network = context->network;
    VinferTensor *tensor = &context->input;
    *tensor = network->declared.input;
    picture_shape(tensor, network->info.layout, batch, network->info.channels, width, height);
    const int room = round_up(batch, network_declared_batch(network));
    TRY(buffer_reserve(&context->input_buffer, room * item_bytes(tensor), error));
    TRY(items_reserve(&context->items, batch, error));
    tensor->data = context->input_buffer.data;
    *input = tensor;
    return VINFER_OK;
}

/* Runs the input, and makes its first `count` results the items from `first` on. */
static int run_into(NetworkContext *context, VinferRun run, Items *items, int first, int count,
                    bool copy, VinferError *error)
{
    Network *network = context->network;
    const int status = network->backend->run(context->runtime, &run, error);
    if (status < 0) {
        error_prepend(error, "%s failed on %s with the input %s: ", network->info.backend,
                      network->info.path, tensor_shape_text(&run.input).text);
        return status;
    }
    network_note_precision(network, run.precision);
    for (int i = 0; i < items->output_count; i++)
        if (!type_size(run.outputs[i].type))
            return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                               "%s: the output '%s' has the element type %s, which is read from "
                               "no backend; export it as f32, or name another with output=NAME",
                               network->info.path, run.outputs[i].name,
                               type_name(run.outputs[i].type));
    const int batch = run.padded_batch ? run.padded_batch : (int)run.input.shape[0];
    if (!items_can_divide(items, run.outputs, batch))
        return INSEPARABLE;
    return items_divide(items, first, count, run.outputs, batch, copy, error);
}

static int run_in_parts(NetworkContext *context, VinferRun run, VinferError *error)
{
    const int batch = (int)run.input.shape[0], part = network_declared_batch(context->network);
    const size_t size = item_bytes(&run.input);
    char *data = run.input.data;
    memset(data + batch * size, 0, (round_up(batch, part) - batch) * size);
    run.input.shape[0] = part;
    for (int first = 0; first < batch; first += part) {
        run.input.data = data + first * size;
        const int status = run_into(context, run, &context->items, first,
                                    min_int(part, batch - first), first + part < batch, error);
        if (status == INSEPARABLE)
            return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                               "%s takes %d inputs at once, but its outputs do not start with that "
                               "dimension; export it with a batch of 1",
                               context->network->info.path, part);
        TRY(status);
    }
    return VINFER_OK;
}

static bool has_operator(const Model *model, const char *name)
{
    int count;
    const OperatorCount *operators = model_operators(model, &count);
    for (int i = 0; i < count; i++)
        if (!strcmp(operators[i].name, name))
            return true;
    return false;
}

/* A graph that was made for one batch size may have it written into a Reshape. It can then run on
 * another, and give outputs of the right shape in which the inputs are mixed. */
static bool may_mix_inputs(const Network *network)
{
    const VinferTensor *input = &network->declared.input;

    if (network->info.format == VINFER_FORMAT_TORCHSCRIPT)
        return true;
    if (input->rank > 0 && input->shape[0] > 0)
        return network->file.model && has_operator(network->file.model, "Reshape");
    /* A list of boxes may be as long as the batch by chance. */
    for (int i = 0; i < network->info.output_count && !network->config.picture; i++)
        if (network->info.outputs[i].rank <= 2)
            return true;
    return false;
}

/* Only this operator is known to give the rows of a whole batch, each with its image's number. */
static bool has_unnumbered_rows(const NetworkContext *context)
{
    const Network *network = context->network;
    if (network->config.picture ||
        (network->file.model && has_operator(network->file.model, "DetectionOutput")))
        return false;
    for (int i = 0; i < context->items.output_count; i++)
        if (holds_detection_rows(&context->items.tensors[i]))
            return true;
    return false;
}

static bool nearly_equal(const VinferTensor *a, const VinferTensor *b)
{
    if (a->rank != b->rank || memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) != 0)
        return false;
    const size_t size = type_size(a->type), count = tensor_elements(a);
    if (!count || !memcmp(a->data, b->data, count * size))
        return true;
    for (size_t i = 0; i < count; i++) {
        float x, y;
        elements_to_float(&x, (char *)a->data + i * size, a->type, 1);
        elements_to_float(&y, (char *)b->data + i * size, a->type, 1);
        if (fabsf(x - y) > 1e-3f * (1 + fabsf(x)))
            return false;
    }
    return true;
}

/* Runs the batch again with all but its first input replaced: that one's results must not move. */
static int check_independence(NetworkContext *context, VinferRun run, VinferError *error)
{
    const size_t kept = item_bytes(&run.input), total = tensor_bytes(&run.input);
    const size_t element = type_size(run.input.type);
    const bool unit = context->network->config.picture && run.input.type != VINFER_TYPE_U8;
    Buffer altered = {0};
    Items again = {.output_count = context->items.output_count};
    int status = buffer_reserve(&altered, total, error);
    if (status >= 0)
        status = items_reserve(&again, 1, error);
    if (status >= 0) {
        run.input.data = memcpy(altered.data, run.input.data, kept);
        for (size_t at = kept; at < total; at += element) {
            const float value = (float)(at * 37 % 251) / (unit ? 255.0f : 1.0f);
            elements_from_float((char *)altered.data + at, run.input.type, &value, 1);
        }
        status = run_into(context, run, &again, 0, 1, false, error);
    }
    for (int i = 0; i < again.output_count && status == VINFER_OK; i++)
        if (!nearly_equal(&context->items.tensors[i], &again.tensors[i]))
            status = INSEPARABLE;
    items_free(&again);
    free(altered.data);
    return status;
}

/* Where the declaration already shows an output without the batch, there is nothing to try. */
static bool declares_inseparable(const Network *network)
{
    const int batch = network_declared_batch(network);
    for (int i = 0; i < network->info.output_count; i++) {
        const VinferTensor *output = &network->info.outputs[i];
        if (output->rank == 0 ||
            (output->rank > 0 && output->shape[0] > 1 && output->shape[0] != batch))
            return true;
    }
    return false;
}

static int run_batch(NetworkContext *context, VinferRun run, VinferError *error)
{
    Network *network = context->network;
    const int batch = (int)run.input.shape[0], declared = network_declared_batch(network);
    const Batching batching = atomic_load(&network->batching);
    run.may_pad = batching == BATCHING_FREE;
    const bool doubtful = batching == BATCHING_UNTRIED && may_mix_inputs(network);
    if (batch == declared || batching == BATCHING_FIXED || declares_inseparable(network) ||
        (doubtful && batch == 1))
        return run_in_parts(context, run, error);

    int status = run_into(context, run, &context->items, 0, batch, doubtful, error);
    if (status == VINFER_OK && has_unnumbered_rows(context))
        status = INSEPARABLE;
    if (status == VINFER_OK && doubtful)
        status = check_independence(context, run, error);
    if (status == VINFER_OK && batch > 1)
        atomic_compare_exchange_strong(&network->batching, &(int){BATCHING_UNTRIED}, BATCHING_FREE);
    if (status == VINFER_OK || (status < 0 && batching == BATCHING_FREE))
        return status;

    /* If this fails too, the fault was not in the batch size. */
    run.may_pad = false;
    TRY(run_in_parts(context, run, error));
    if (atomic_exchange(&network->batching, BATCHING_FIXED) != BATCHING_FIXED)
        log_message(network->config.log, VINFER_LOG_VERBOSE,
                    "%s takes only batches of %d on %s; others are padded or run in parts",
                    network->info.path, declared, network->info.backend);
    return VINFER_OK;
}

int network_run(NetworkContext *context, bool exact, VinferError *error)
{
    VinferError spare;
    const int contexts = atomic_load(&context->network->contexts);
    return run_batch(context,
                     (VinferRun){.input = context->input, .exact = exact, .contexts = contexts},
                     error ? error : &spare);
}

const VinferTensor *network_outputs(NetworkContext *context, int item)
{
    return &context->items.tensors[item * context->items.output_count];
}

int network_run_rows(NetworkContext *context, const RowJob *jobs, int count, bool exact,
                     VinferError *error)
{
    const char *precision = NULL;
    VinferError spare;
    TRY(native_run_rows(context->network->model, jobs, count, exact, &precision,
                        error ? error : &spare));
    network_note_precision(context->network, precision);
    return VINFER_OK;
}
