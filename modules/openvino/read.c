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

/* Frees the port. */
static int describe_port(Ports *ports, int place, OvPort *port, const char *name,
                         VinferError *error)
{
    VinferTensor *tensor = &ports->tensors[place];
    char *own_name = NULL;
    int code = 0, status = VINFER_OK;
    OvPartialShape shape = {0};
    if (!name && !ov.port_get_any_name(port, &own_name))
        name = own_name;
    if (ports_name(ports, place, name ? name : "", error) < 0)
        status = VINFER_ERROR_MEMORY;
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

/* The calls that reach a model's inputs, or those that reach its outputs. */
typedef struct Side {
    const char *role;
    int (*count)(const OvModel *, size_t *);
    int (*by_index)(const OvModel *, size_t, OvPort **);
    int (*by_name)(const OvModel *, const char *, OvPort **);
} Side;

/* A TensorFlow node stands for its first tensor. */
static OvPort *find_port(const OvModel *graph, const Side *side, const char *name)
{
    char first[1024];
    (void)snprintf(first, sizeof first, "%s:0", name);
    OvPort *port = NULL;
    return !side->by_name(graph, name, &port) || !side->by_name(graph, first, &port) ? port : NULL;
}

/* Ports do not tell their index, but each has one name that it gives first. */
static size_t port_index(const OvModel *graph, const Side *side, const OvPort *port, size_t count)
{
    char *wanted = NULL;
    size_t found = count;
    ov.port_get_any_name(port, &wanted);
    for (size_t i = 0; wanted && i < count && found == count; i++) {
        OvPort *other = NULL;
        char *name = NULL;
        if (!side->by_index(graph, i, &other) && !ov.port_get_any_name(other, &name) &&
            !strcmp(name, wanted))
            found = i;
        ov.free(name);
        ov.output_const_port_free(other);
    }
    ov.free(wanted);
    return found;
}

/* Describes the ports that `names` lists, or with no names all of them. */
static int describe_side(Ports *ports, size_t **indices, const OvModel *graph, const Side *side,
                         const char *const *names, int name_count, VinferError *error)
{
    size_t total = 0;
    if (side->count(graph, &total))
        return ov_fail(VINFER_ERROR_RUNTIME, error);
    TRY(ports_reserve(ports, name_count ? (size_t)name_count : total, error));
    if (!(*indices = calloc(ports->count + 1, sizeof **indices)))
        return OUT_OF_MEMORY(error);
    for (int i = 0; i < ports->count; i++) {
        const char *name = name_count ? names[i] : NULL;
        OvPort *port = NULL;
        if (name && !(port = find_port(graph, side, name)))
            return fail_on_name(side->role, name, error);
        if (!name && side->by_index(graph, i, &port))
            return ov_fail(VINFER_ERROR_RUNTIME, error);
        (*indices)[i] = name ? port_index(graph, side, port, total) : (size_t)i;
        TRY(describe_port(ports, i, port, name, error));
    }
    return VINFER_OK;
}

static int describe_model(Model *model, VinferError *error)
{
    const VinferModelConfig *config = model->config;
    const Side inputs = {"input", ov.model_inputs_size, ov.model_const_input_by_index,
                         ov.model_const_input_by_name};
    const Side outputs = {"output", ov.model_outputs_size, ov.model_const_output_by_index,
                          ov.model_const_output_by_name};
    size_t count = 0;
    if (inputs.count(model->graph, &count))
        return ov_fail(VINFER_ERROR_RUNTIME, error);
    TRY(check_input_count(config, count, error));
    TRY(describe_side(&model->inputs, &model->input_ports, model->graph, &inputs, config->inputs,
                      config->input_count, error));
    return describe_side(&model->outputs, &model->output_ports, model->graph, &outputs,
                         config->outputs, config->output_count, error);
}

static bool widen_input(OvProcessor *processor, size_t port)
{
    void *input = NULL, *tensor = NULL;
    const bool failed =
        ov.preprocess_prepostprocessor_get_input_info_by_index(processor, port, &input) ||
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
    bool needed = false;
    bool good = !ov.preprocess_prepostprocessor_create(model->graph, &processor);
    for (int i = 0; good && i < model->inputs.count; i++)
        if (model->inputs.tensors[i].type == VINFER_TYPE_F16) {
            good = widen_input(processor, model->input_ports[i]);
            model->inputs.tensors[i].type = VINFER_TYPE_F32;
            needed = true;
        }
    for (int i = 0; good && i < model->outputs.count; i++)
        if (model->outputs.tensors[i].type == VINFER_TYPE_F16) {
            good = widen_output(processor, model->output_ports[i]);
            model->outputs.tensors[i].type = VINFER_TYPE_F32;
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
    TRY(describe_model(model, error));
    return widen_halves(model, error);
}
