/* Runs batches: whole where the model allows it, else in parts of the size that it declares. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"
#include "execute/internal.h"

/* Beside the statuses: the batch ran, but its outputs are not those of its inputs one by one. */
enum { INSEPARABLE = 1 };

int network_open_context(NetworkContext **context, Network *network, VinferError *error)
{
    NetworkContext *opened = calloc(1, sizeof *opened);
    *context = NULL;
    if (!opened)
        return OUT_OF_MEMORY(error);
    opened->network = network;
    opened->items.output_count = network->info.output_count;
    VinferError spare;
    const int status = network->executor.backend->open_context(&opened->runtime, network->model,
                                                               error ? error : &spare);
    if (status < 0)
        free(opened);
    else
        *context = opened;
    return status;
}

int network_open_trial(NetworkContext **context, Network *network, VinferError *error)
{
    TRY(network_open_context(context, network, error));
    (*context)->is_trial = true;
    return VINFER_OK;
}

void network_close_context(NetworkContext **context)
{
    if (!*context)
        return;
    (*context)->network->executor.backend->close_context((*context)->runtime);
    items_free(&(*context)->items);
    for (int i = 0; i < MAX_PORTS; i++)
        free((*context)->buffers[i].data);
    free((*context)->last_taken);
    free(*context);
    *context = NULL;
}

static int64_t first_dimension(const VinferTensor *declared)
{
    return declared->rank > 0 && declared->shape[0] > 0 ? declared->shape[0] : VINFER_DYNAMIC;
}

/* The input whose first dimension is the batch for certain: the first that can hold a picture. */
static const VinferTensor *leading_input(const NetworkInfo *info)
{
    for (int i = 0; i < info->input_count; i++)
        if (info->inputs[i].rank >= 4 || info->inputs[i].rank < 0)
            return &info->inputs[i];
    return info->inputs;
}

/* 1 if the batch is dynamic. */
static int declared_batch(const Network *network)
{
    return max_int((int)first_dimension(leading_input(&network->info)), 1);
}

/* Whether an input's first dimension is the batch. If not, its items run one by one. */
static bool is_batched(const NetworkContext *context, int input)
{
    const NetworkInfo *info = &context->network->info;
    return context->item_inputs[input].rank > 0 && context->item_inputs[input].shape[0] == 1 &&
           first_dimension(&info->inputs[input]) == first_dimension(leading_input(info));
}

/* The inputs for `count` items from `first`. */
static void select_items(const NetworkContext *context, int first, int count, VinferTensor *inputs)
{
    for (int i = 0; i < context->network->info.input_count; i++) {
        inputs[i] = context->item_inputs[i];
        inputs[i].data = (char *)context->buffers[i].data + first * tensor_bytes(&inputs[i]);
        if (is_batched(context, i))
            inputs[i].shape[0] = count;
    }
}

static void fill_constant(void *data, VinferType type, float value, size_t count)
{
    const size_t size = type_size(type), total = count * size;
    elements_from_float(data, type, &value, count > 0);
    for (size_t done = size; done < total; done *= 2)
        memcpy((char *)data + done, data, done < total - done ? done : total - done);
}

int network_inputs(NetworkContext *context, const Ports *ports, int batch, VinferTensor **inputs,
                   VinferError *error)
{
    const int room = round_up(batch, declared_batch(context->network));
    for (int i = 0; i < ports->input_count; i++) {
        const Port *port = &ports->inputs[i];
        const size_t size = tensor_bytes(&port->tensor);
        context->item_inputs[i] = port->tensor;
        TRY(buffer_reserve(&context->buffers[i], room * size, error));
        char *data = context->buffers[i].data;
        if (port->is_constant)
            fill_constant(data, port->tensor.type, port->value,
                          room * tensor_elements(&port->tensor));
        else
            memset(data + batch * size, 0, (room - batch) * size);
    }
    TRY(items_reserve(&context->items, batch, error));
    context->batch = batch;
    select_items(context, 0, batch, *inputs = context->batch_inputs);
    return VINFER_OK;
}

/* Where the results of a run go: the first `count` of its `batch` become the items from `first`. */
typedef struct Delivery {
    int batch;
    Items *items;
    int first, count;
    bool copy; /* they must outlast the next run */
} Delivery;

static int run_into(NetworkContext *context, VinferRun *run, Delivery to, VinferError *error)
{
    Network *network = context->network;
    run->input = run->inputs[0];
    run->padded_batch = 0;
    const int status = network->executor.backend->run(context->runtime, run, error);
    if (status < 0) {
        VinferError shapes = {""};
        for (int i = 0; i < run->input_count; i++)
            error_append(&shapes, " %s", tensor_shape_text(&run->inputs[i]).text);
        error_prepend(error, "%s failed on %s with the input%s%.600s: ", network->info.backend,
                      network->info.path, run->input_count > 1 ? "s" : "", shapes.message);
        return status;
    }
    for (int i = 0; i < to.items->output_count; i++)
        if (!type_size(run->outputs[i].type))
            return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                               "%s: the output '%s' has the element type %s, which is read from "
                               "no backend; export it as f32, or name another with output=NAME",
                               network->info.path, run->outputs[i].name,
                               type_name(run->outputs[i].type));
    const int batch = run->padded_batch ? run->padded_batch : to.batch;
    if (!items_can_divide(to.items, run->outputs, batch))
        return INSEPARABLE;
    return items_divide(to.items, to.first, to.count, run->outputs, batch, to.copy, error);
}

static int run_in_parts(NetworkContext *context, VinferRun *run, VinferTensor *inputs,
                        VinferError *error)
{
    const int batch = context->batch, part = declared_batch(context->network);
    for (int first = 0; first < batch; first += part) {
        select_items(context, first, part, inputs);
        const Delivery to = {part, &context->items, first, min_int(part, batch - first),
                             .copy = first + part < batch};
        const int status = run_into(context, run, to, error);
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
    const VinferTensor *input = leading_input(&network->info);
    if (network->info.format == VINFER_FORMAT_TORCHSCRIPT)
        return true;
    if (input->rank > 0 && input->shape[0] > 0)
        return network->file.model && has_operator(network->file.model, "Reshape");
    /* A list of boxes may be as long as the batch by chance. */
    for (int i = 0; i < network->info.output_count && !network->config.makes_pictures; i++)
        if (network->info.outputs[i].rank <= 2)
            return true;
    return false;
}

/* Only this operator is known to give the rows of a whole batch, each with its image's number. */
static bool has_unnumbered_rows(const NetworkContext *context)
{
    const Network *network = context->network;
    if (network->config.makes_pictures ||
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
static int check_independence(NetworkContext *context, VinferRun *run, VinferTensor *inputs,
                              VinferError *error)
{
    const NetworkInfo *info = &context->network->info;
    VinferTensor *input = &inputs[leading_input(info) - info->inputs];
    const size_t total = tensor_bytes(input), kept = total / context->batch;
    const size_t element = type_size(input->type);
    const bool unit = context->network->config.makes_pictures && input->type != VINFER_TYPE_U8;
    Buffer altered = {0};
    Items again = {.output_count = context->items.output_count};
    int status = buffer_reserve(&altered, total, error);
    if (status >= 0)
        status = items_reserve(&again, 1, error);
    if (status >= 0) {
        input->data = memcpy(altered.data, input->data, kept);
        for (size_t at = kept; at < total; at += element) {
            const float value = (float)(at * 37 % 251) / (unit ? 255.0f : 1.0f);
            elements_from_float((char *)altered.data + at, input->type, &value, 1);
        }
        status = run_into(context, run, (Delivery){context->batch, &again, 0, 1, false}, error);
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
    const int batch = declared_batch(network);
    for (int i = 0; i < network->info.output_count; i++) {
        const VinferTensor *output = &network->info.outputs[i];
        if (output->rank == 0 ||
            (output->rank > 0 && output->shape[0] > 1 && output->shape[0] != batch))
            return true;
    }
    return false;
}

/* Several inputs would have to be reshaped together, so their batch must be open already. */
static bool may_change_batch(const NetworkContext *context)
{
    const NetworkInfo *info = &context->network->info;
    for (int i = 0; i < info->input_count && info->input_count > 1; i++)
        if (!is_batched(context, i) || first_dimension(&info->inputs[i]) > 0)
            return false;
    return !declares_inseparable(context->network);
}

static int run_batch(NetworkContext *context, VinferRun *run, VinferTensor *inputs,
                     VinferError *error)
{
    Network *network = context->network;
    const int batch = context->batch, declared = declared_batch(network);
    const Batching batching = atomic_load(&network->batching);
    run->may_pad = batching == BATCHING_FREE;
    const bool doubtful = batching == BATCHING_UNTRIED && may_mix_inputs(network);
    if (batch == declared || batching == BATCHING_FIXED || !may_change_batch(context) ||
        (doubtful && batch == 1))
        return run_in_parts(context, run, inputs, error);

    select_items(context, 0, batch, inputs);
    int status =
        run_into(context, run, (Delivery){batch, &context->items, 0, batch, doubtful}, error);
    if (status == VINFER_OK && has_unnumbered_rows(context))
        status = INSEPARABLE;
    if (status == VINFER_OK && doubtful)
        status = check_independence(context, run, inputs, error);
    if (status == VINFER_OK && batch > 1)
        atomic_compare_exchange_strong(&network->batching, &(int){BATCHING_UNTRIED}, BATCHING_FREE);
    /* A module that lists its inputs also tells its own failures from a refusal. */
    const bool own_failure = status == VINFER_ERROR_RUNTIME && network->declared.input_count;
    if (status == VINFER_OK || own_failure || (status < 0 && batching == BATCHING_FREE))
        return status;

    /* If this fails too, the fault was not in the batch size. */
    run->may_pad = false;
    TRY(run_in_parts(context, run, inputs, error));
    if (atomic_exchange(&network->batching, BATCHING_FIXED) != BATCHING_FIXED)
        log_message(network->config.log, VINFER_LOG_VERBOSE,
                    "%s takes only batches of %d on %s; others are padded or run in parts",
                    network->info.path, declared, network->info.backend);
    return VINFER_OK;
}

int network_run_batch(NetworkContext *context, bool exact, const char **precision,
                      VinferError *error)
{
    VinferTensor inputs[MAX_PORTS];
    VinferRun run = {.inputs = inputs,
                     .input_count = context->network->info.input_count,
                     .exact = exact,
                     .is_trial = context->is_trial,
                     .contexts = atomic_load(&context->network->contexts)};
    const int status = run_batch(context, &run, inputs, error);
    *precision = run.precision;
    return status;
}

int network_run(NetworkContext *context, bool exact, VinferError *error)
{
    VinferError spare;
    const char *precision;
    TRY(network_run_batch(context, exact, &precision, error ? error : &spare));
    network_note_precision(context, precision);
    return VINFER_OK;
}

const VinferTensor *network_outputs(NetworkContext *context, int item)
{
    return &context->items.tensors[item * context->items.output_count];
}
