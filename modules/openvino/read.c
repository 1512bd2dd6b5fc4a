/* Hands a file to OpenVINO's readers, and describes the tensors of what they make. */
#include <stdlib.h>
#include <string.h>

#include "openvino/model.h"

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && !strcmp(dot, extension);
}

/* OpenVINO loads its readers one after another until one takes the file, starting with that of the
 * file's extension. The one for TensorFlow registers the same protobuf types as TensorFlow itself,
 * which aborts the process. */
static int read_from_path(Model *model, const char *extension, VinferError *error)
{
    const VinferModelConfig *config = model->config;
    if (config->format == VINFER_FORMAT_TENSORFLOW && loaded_library("libtensorflow"))
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "OpenVINO cannot read a TensorFlow graph in a process that has loaded "
                           "TensorFlow, as their protobuf types clash; use one of the two "
                           "backends for every .pb model");
    if (config->in_memory || !has_extension(config->path, extension))
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "OpenVINO reads this model only from a file whose name ends in %s",
                           extension);
    return ov.core_read_model(model->core, config->path, NULL, &model->graph)
               ? ov_fail(VINFER_ERROR_UNSUPPORTED, error)
               : VINFER_OK;
}

static int read_graph(Model *model, VinferError *error)
{
    const VinferModelConfig *config = model->config;
    if (config->format == VINFER_FORMAT_TENSORFLOW)
        return read_from_path(model, ".pb", error);
    if (config->external_data) /* from memory, it would be sought in the working directory */
        return read_from_path(model, ".onnx", error);
    int64_t size = (int64_t)config->weights.size;
    if (size && ov.tensor_create_from_host_ptr(ov_type_code(VINFER_TYPE_U8), (OvShape){1, &size},
                                               config->weights.data, &model->weights))
        return ov_fail(VINFER_ERROR_RUNTIME, error);
    return ov.core_read_model_from_memory_buffer(model->core, (const char *)config->data.data,
                                                 config->data.size, model->weights, &model->graph)
               ? ov_fail(VINFER_ERROR_UNSUPPORTED, error)
               : VINFER_OK;
}

/* Frees the port. The tensor owns its name. */
static int describe_port(VinferTensor *tensor, OvPort *port, const char *name, VinferError *error)
{
    char *own_name = NULL;
    int code = 0, status = VINFER_OK;
    OvPartialShape shape = {0};
    if (!name && !ov.port_get_any_name(port, &own_name))
        name = own_name;
    if (!(tensor->name = strdup(name ? name : "")))
        status = OUT_OF_MEMORY(error);
    else if (ov.port_get_element_type(port, &code) || ov.port_get_partial_shape(port, &shape))
        status = ov_fail(VINFER_ERROR_RUNTIME, error);
    else if (shape.rank.max > VINFER_MAX_RANK)
        status = fail_on_rank(tensor->name, error);

    tensor->type = ov_type_from_code(code);
    tensor->rank =
        shape.rank.min == shape.rank.max && status >= 0 ? (int)shape.rank.max : VINFER_DYNAMIC;
    for (int axis = 0; axis < tensor->rank; axis++) {
        const OvDimension size = shape.dims[axis];
        tensor->shape[axis] = size.min == size.max ? size.min : VINFER_DYNAMIC;
    }
    ov.partial_shape_free(&shape);
    ov.free(own_name);
    ov.output_const_port_free(port);
    return status;
}

typedef int (*FindPort)(const OvModel *, const char *, OvPort **);

/* A TensorFlow node stands for its first tensor. */
static OvPort *find_port(const Model *model, FindPort find, const char *name)
{
    char first[1024];
    (void)snprintf(first, sizeof first, "%s:0", name);
    OvPort *port = NULL;
    return !find(model->graph, name, &port) || !find(model->graph, first, &port) ? port : NULL;
}

static int describe_input(Model *model, VinferError *error)
{
    const char *name = model->config->input;
    size_t count = 0;
    OvPort *port = NULL;
    if (ov.model_inputs_size(model->graph, &count) || count != 1)
        return fail_on_inputs(count, error);
    if (name && !(port = find_port(model, ov.model_const_input_by_name, name)))
        return fail_on_name("input", name, error);
    if (!name && ov.model_const_input_by_index(model->graph, 0, &port))
        return ov_fail(VINFER_ERROR_RUNTIME, error);
    return describe_port(&model->input, port, name, error);
}

/* Ports do not tell their index, but each has one name that it gives first. */
static size_t output_index(const Model *model, const OvPort *port, size_t count)
{
    char *wanted = NULL;
    size_t found = count;
    ov.port_get_any_name(port, &wanted);
    for (size_t i = 0; wanted && i < count && found == count; i++) {
        OvPort *other = NULL;
        char *name = NULL;
        if (!ov.model_const_output_by_index(model->graph, i, &other) &&
            !ov.port_get_any_name(other, &name) && !strcmp(name, wanted))
            found = i;
        ov.free(name);
        ov.output_const_port_free(other);
    }
    ov.free(wanted);
    return found;
}

static int describe_outputs(Model *model, VinferError *error)
{
    const VinferModelConfig *config = model->config;
    size_t total = 0;
    if (ov.model_outputs_size(model->graph, &total))
        return ov_fail(VINFER_ERROR_RUNTIME, error);
    const size_t count = config->output_count ? (size_t)config->output_count : total;
    model->outputs = calloc(count + 1, sizeof *model->outputs);
    model->output_ports = calloc(count + 1, sizeof *model->output_ports);
    if (!model->outputs || !model->output_ports)
        return OUT_OF_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        const char *name = config->output_count ? config->outputs[i] : NULL;
        OvPort *port = NULL;
        if (name && !(port = find_port(model, ov.model_const_output_by_name, name)))
            return fail_on_name("output", name, error);
        if (!name && ov.model_const_output_by_index(model->graph, i, &port))
            return ov_fail(VINFER_ERROR_RUNTIME, error);
        model->output_ports[i] = name ? output_index(model, port, total) : i;
        TRY(describe_port(&model->outputs[model->output_count++], port, name, error));
    }
    return VINFER_OK;
}

static bool widen_input(OvProcessor *processor)
{
    void *input = NULL, *tensor = NULL;
    const bool failed =
        ov.preprocess_prepostprocessor_get_input_info_by_index(processor, 0, &input) ||
        ov.preprocess_input_info_get_tensor_info(input, &tensor) ||
        ov.preprocess_input_tensor_info_set_element_type(tensor, ov_type_code(VINFER_TYPE_F32));
    ov.preprocess_input_tensor_info_free(tensor);
    ov.preprocess_input_info_free(input);
    return !failed;
}

static bool widen_output(OvProcessor *processor, size_t port)
{
    void *output = NULL, *tensor = NULL;
    const bool failed =
        ov.preprocess_prepostprocessor_get_output_info_by_index(processor, port, &output) ||
        ov.preprocess_output_info_get_tensor_info(output, &tensor) ||
        ov.preprocess_output_set_element_type(tensor, ov_type_code(VINFER_TYPE_F32));
    ov.preprocess_output_tensor_info_free(tensor);
    ov.preprocess_output_info_free(output);
    return !failed;
}

/* OpenVINO picks its own arithmetic whatever the file's type, so f16 at the ends would only round
 * the values and cost two conversions. */
static int widen_halves(Model *model, VinferError *error)
{
    OvProcessor *processor = NULL;
    OvModel *widened = NULL;
    bool needed = model->input.type == VINFER_TYPE_F16;
    bool good = !ov.preprocess_prepostprocessor_create(model->graph, &processor);
    if (good && needed) {
        good = widen_input(processor);
        model->input.type = VINFER_TYPE_F32;
    }
    for (int i = 0; good && i < model->output_count; i++)
        if (model->outputs[i].type == VINFER_TYPE_F16) {
            good = widen_output(processor, model->output_ports[i]);
            model->outputs[i].type = VINFER_TYPE_F32;
            needed = true;
        }
    if (good && needed && (good = !ov.preprocess_prepostprocessor_build(processor, &widened))) {
        ov.model_free(model->graph);
        model->graph = widened;
    }
    ov.preprocess_prepostprocessor_free(processor);
    return good ? VINFER_OK : ov_fail(VINFER_ERROR_UNSUPPORTED, error);
}

int model_read(Model *model, VinferError *error)
{
    TRY(read_graph(model, error));
    TRY(describe_input(model, error));
    TRY(describe_outputs(model, error));
    return widen_halves(model, error);
}
