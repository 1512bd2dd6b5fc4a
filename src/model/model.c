#include <stdlib.h>
#include <string.h>

#include "model/source.h"

static int compare_operators(const void *a, const void *b)
{
    return strcmp(((const OperatorCount *)a)->name, ((const OperatorCount *)b)->name);
}

static int count_operators(Model *model)
{
    OperatorCount *all;
    ARENA_NEW(&model->arena, all, model->node_count);
    int count = 0;
    for (int i = 0; i < model->node_count; i++)
        if (model->nodes[i].role == ROLE_OPERATOR)
            all[count++] = (OperatorCount){model->nodes[i].op, 1};
    qsort(all, count, sizeof *all, compare_operators);

    int kinds = 0;
    for (int i = 0; i < count; i++) {
        if (kinds && !strcmp(all[kinds - 1].name, all[i].name))
            all[kinds - 1].count++;
        else
            all[kinds++] = all[i];
    }
    model->operators = all;
    model->operator_count = kinds;
    return VINFER_OK;
}

static int read_format(Model *model, const VinferModelConfig *config)
{
    if (config->data.size > MAX_MODEL_BYTES)
        return source_past_limit(model, 2, "GiB in its main file");
    switch (config->format) {
    case VINFER_FORMAT_OPENVINO_IR:
        return read_openvino(model, config);
    case VINFER_FORMAT_ONNX:
        return read_onnx(model, config);
    case VINFER_FORMAT_TENSORFLOW:
        return read_tensorflow(model, config);
    default:
        return VINFER_FAIL(model->arena.error, VINFER_ERROR_UNSUPPORTED,
                           "the model is not OpenVINO IR, ONNX or a frozen TensorFlow graph");
    }
}

int model_read(Model **result, const VinferModelConfig *config, VinferError *error)
{
    *result = NULL;
    Model *model = calloc(1, sizeof *model);
    if (!model)
        return OUT_OF_MEMORY(error);
    model->arena = (Arena){.limit = MAX_SOURCE_BYTES, .error = error};
    model->format = config->format;

    int status = read_format(model, config);
    if (status == VINFER_OK)
        status = count_operators(model);
    model->arena.error = NULL;
    if (status < 0)
        model_free(&model);
    *result = model;
    return status;
}

void model_free(Model **model)
{
    if (*model)
        arena_free(&(*model)->arena);
    free(*model);
    *model = NULL;
}

const VinferTensor *model_inputs(const Model *model, int *count)
{
    *count = model->inputs.count;
    return model->inputs.tensors;
}

const VinferTensor *model_outputs(const Model *model, int *count)
{
    *count = model->outputs.count;
    return model->outputs.tensors;
}

int model_find_input(const Model *model, const char *name, VinferTensor *tensor, VinferError *error)
{
    int index;
    TRY(source_find_input(model, name, &index, error));
    *tensor = model->inputs.tensors[index];
    return VINFER_OK;
}

int model_find_output(const Model *model, const char *name, VinferTensor *tensor,
                      VinferError *error)
{
    Outlet port;
    TRY(source_find_output(model, name, &port, error));
    *tensor = (VinferTensor){.name = name, .rank = VINFER_DYNAMIC};
    for (int i = model->outputs.count - 1; i >= 0; i--)
        if (!memcmp(&model->outputs.ports[i], &port, sizeof port))
            *tensor = model->outputs.tensors[i];
    return VINFER_OK;
}

const char *model_external_file(const Model *model, int index)
{
    return index < model->external_file_count ? model->external_files[index] : NULL;
}

const char *model_metadata(const Model *model, const char *key)
{
    for (int i = 0; i < model->metadata_count; i++)
        if (!strcmp(model->metadata[i].name, key))
            return model->metadata[i].text;
    return NULL;
}

const OperatorCount *model_operators(const Model *model, int *count)
{
    *count = model->operator_count;
    return model->operators;
}
