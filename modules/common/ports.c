#include "common/ports.h"

#include <stdlib.h>
#include <string.h>

int ports_reserve(Ports *ports, size_t count, VinferError *error)
{
    ports->tensors = calloc(count + 1, sizeof *ports->tensors);
    ports->names = (const char **)calloc(count + 1, sizeof *ports->names);
    if (!ports->tensors || !ports->names)
        return OUT_OF_MEMORY(error);
    ports->count = (int)count;
    for (size_t i = 0; i < count; i++)
        ports->tensors[i].rank = VINFER_DYNAMIC;
    return VINFER_OK;
}

int ports_name(Ports *ports, int index, const char *name, VinferError *error)
{
    free((char *)ports->names[index]);
    ports->tensors[index].name = ports->names[index] = strdup(name);
    return ports->names[index] ? VINFER_OK : OUT_OF_MEMORY(error);
}

int ports_copy(Ports *copy, const Ports *ports, VinferError *error)
{
    TRY(ports_reserve(copy, ports->count, error));
    for (int i = 0; i < ports->count; i++) {
        copy->tensors[i] = ports->tensors[i];
        TRY(ports_name(copy, i, ports->names[i], error));
    }
    return VINFER_OK;
}

void ports_free(Ports *ports)
{
    for (int i = 0; i < ports->count; i++)
        free((char *)ports->names[i]);
    free((void *)ports->names);
    free(ports->tensors);
    *ports = (Ports){0};
}

VinferModelInfo ports_info(const Ports *inputs, const Ports *outputs)
{
    return (VinferModelInfo){.input = inputs->tensors[0],
                             .inputs = inputs->tensors,
                             .input_count = inputs->count,
                             .outputs = outputs->tensors,
                             .output_count = outputs->count};
}

int tensor_set_shape(VinferTensor *tensor, int64_t rank, const int64_t *shape, VinferError *error)
{
    if (rank > VINFER_MAX_RANK)
        return fail_on_rank(tensor->name, error);
    tensor->rank = (int)rank;
    for (int axis = 0; axis < rank; axis++)
        tensor->shape[axis] = shape[axis];
    return VINFER_OK;
}

size_t input_bytes(const VinferTensor *input)
{
    size_t size = vinfer_type_size(input->type);
    for (int axis = 0; axis < input->rank; axis++)
        size *= input->shape[axis];
    return size;
}

int check_input_count(const VinferModelConfig *config, size_t count, VinferError *error)
{
    if (!count)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID, "it has no input");
    if (config->input_count && (size_t)config->input_count != count)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID, "it needs %zu inputs, but is given %d",
                           count, config->input_count);
    return VINFER_OK;
}

int check_run_inputs(VinferRun *run, const Ports *inputs, VinferError *error)
{
    if (!run->input_count) {
        run->inputs = &run->input;
        run->input_count = 1;
    }
    return check_input_count(&(VinferModelConfig){.input_count = run->input_count}, inputs->count,
                             error);
}
