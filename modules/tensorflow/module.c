/* The TensorFlow backend, for frozen graphs. Its contexts share one session, which may be run from
 * several threads at once. */
#include <stdlib.h>
#include <string.h>

#include "tensorflow/api.h"

typedef struct Settings {
    VinferBinary sess_config;
} Settings;

typedef struct Model {
    TF_Status *result; /* for opening and closing */
    TF_Graph *graph;
    TF_Session *session;
    VinferTensor input, *outputs;
    TF_Output input_port, *output_ports;
    int output_count;
} Model;

typedef struct Context {
    const Model *model;
    TF_Status *result;
    TF_Tensor **values;
    VinferTensor outputs[];
} Context;

static const VinferOption options[] = {
    {.name = "sess_config",
     .type = VINFER_OPTION_BINARY,
     .offset = offsetof(Settings, sess_config),
     .help = "a serialised ConfigProto for the session"},
    {0},
};

static Model *new_model(void)
{
    Model *model = calloc(1, sizeof *model);
    if (model) {
        model->result = tf.NewStatus();
        model->graph = tf.NewGraph();
    }
    return model;
}

static void close_model(void *opaque)
{
    Model *model = opaque;
    if (model->session) {
        tf.CloseSession(model->session, model->result);
        tf.DeleteSession(model->session, model->result);
    }
    tf.DeleteGraph(model->graph);
    tf.DeleteStatus(model->result);
    free(model->outputs);
    free(model->output_ports);
    free(model);
}

/* Messages that follow each other merge, and the later wins: so the user's comes after this one. */
static int configure(TF_SessionOptions *choices, TF_Status *result, const VinferModelConfig *config,
                     VinferError *error)
{
    const int threads = config->threads < 1024 ? config->threads : 1024;
    const int contexts = config->contexts < threads ? config->contexts : threads;
    // clang-format off
    const uint8_t own[] = {
        2 << 3, threads | 0x80, threads >> 7,       /* intra_op_parallelism_threads */
        5 << 3, contexts | 0x80, contexts >> 7,     /* inter_op_parallelism_threads */
        9 << 3, 1,                                  /* use_per_session_threads */
        7 << 3, 1,                                  /* allow_soft_placement */
        6 << 3 | 2, 2, 4 << 3, 1,                   /* gpu_options.allow_growth */
    };
    // clang-format on
    const VinferBinary *given = &((const Settings *)config->settings)->sess_config;
    uint8_t *merged = malloc(sizeof own + given->size);
    if (!merged)
        return OUT_OF_MEMORY(error);
    memcpy(merged, own, sizeof own);
    if (given->size)
        memcpy(merged + sizeof own, given->data, given->size);
    tf.SetConfig(choices, merged, sizeof own + given->size, result);
    free(merged);
    if (tf.GetCode(result) != TF_OK)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "sess_config is not a serialised ConfigProto; make one in Python with "
                           "tf.compat.v1.ConfigProto(...).SerializeToString().hex()");
    return VINFER_OK;
}

/* `config` may be NULL. */
static int create_session(Model *model, const VinferModelConfig *config, VinferError *error)
{
    TF_SessionOptions *choices = tf.NewSessionOptions();
    int status = config ? configure(choices, model->result, config, error) : VINFER_OK;
    if (status >= 0) {
        model->session = tf.NewSession(model->graph, choices, model->result);
        status = tf_check(model->result, VINFER_ERROR_RUNTIME, error);
    }
    tf.DeleteSessionOptions(choices);
    return status;
}

/* Lists the session's devices, and tells whether one is `wanted`, such as "/device:GPU:0". */
static bool find_device(const Model *model, const char *wanted, char *list, size_t size)
{
    TF_DeviceList *devices = tf.SessionListDevices(model->session, model->result);
    bool found = false;
    list[0] = 0;
    for (int i = 0; i < tf.DeviceListCount(devices); i++) {
        const char *name = tf.DeviceListName(devices, i, model->result);
        if (!name || !(name = strstr(name, "/device:")))
            continue;
        list_add(list, size, "%s", name + strlen("/device:"));
        found |= !strcmp(name, wanted);
    }
    tf.DeleteDeviceList(devices);
    return found;
}

static int probe(VinferRuntimeInfo *info, VinferError *error)
{
    TRY(tf_load(error));
    (void)snprintf(info->version, sizeof info->version, "%s", tf.Version());
    Model *model = new_model();
    if (!model)
        return OUT_OF_MEMORY(error);
    const int status = create_session(model, NULL, error);
    if (status >= 0)
        find_device(model, "", info->devices, sizeof info->devices);
    close_model(model);
    return status;
}

static int import_graph(Model *model, const VinferModelConfig *config, VinferError *error)
{
    char device[32] = "/device:CPU:0", devices[256];
    int index = -1;
    if (config->device)
        (void)snprintf(device, sizeof device, "/device:GPU:%d",
                       parse_gpu(config, &index) ? index : -1);
    if (!find_device(model, device, devices, sizeof devices))
        return fail_on_device(config, devices, error);

    TF_ImportGraphDefOptions *choices = tf.NewImportGraphDefOptions();
    tf.ImportGraphDefOptionsSetDefaultDevice(choices, device);
    const TF_Buffer file = {.data = config->data.data, .length = config->data.size};
    tf.GraphImportGraphDef(model->graph, &file, choices, model->result);
    tf.DeleteImportGraphDefOptions(choices);
    TRY(tf_check(model->result, VINFER_ERROR_UNSUPPORTED, error));
    return tf_refuse_file_access(model->graph, model->result, error);
}

/* `name` is a node's, for its first tensor, or "node:index". */
static int find_tensor(VinferTensor *tensor, TF_Output *port, const Model *model, const char *role,
                       const char *name, VinferError *error)
{
    const size_t length = strcspn(name, ":");
    char *node = strndup(name, length);
    if (!node)
        return OUT_OF_MEMORY(error);
    *port = (TF_Output){tf.GraphOperationByName(model->graph, node),
                        name[length] ? (int)strtol(name + length + 1, NULL, 10) : 0};
    free(node);
    if (!port->oper || port->index < 0 || port->index >= tf.OperationNumOutputs(port->oper))
        return fail_on_name(role, name, error);

    *tensor =
        (VinferTensor){.name = name, .type = tf_type_from_code(tf.OperationOutputType(*port))};
    tensor->rank = tf.GraphGetTensorNumDims(model->graph, *port, model->result);
    if (tensor->rank > VINFER_MAX_RANK)
        return fail_on_rank(name, error);
    if (tensor->rank > 0)
        tf.GraphGetTensorShape(model->graph, *port, tensor->shape, tensor->rank, model->result);
    return tf_check(model->result, VINFER_ERROR_RUNTIME, error);
}

static int prepare(Model *model, const VinferModelConfig *config, VinferError *error)
{
    TRY(create_session(model, config, error));
    TRY(import_graph(model, config, error));
    TRY(find_tensor(&model->input, &model->input_port, model, "input", config->input, error));
    model->output_count = config->output_count;
    model->outputs = calloc(model->output_count, sizeof *model->outputs);
    model->output_ports = calloc(model->output_count, sizeof *model->output_ports);
    if (!model->outputs || !model->output_ports)
        return OUT_OF_MEMORY(error);
    for (int i = 0; i < model->output_count; i++)
        TRY(find_tensor(&model->outputs[i], &model->output_ports[i], model, "output",
                        config->outputs[i], error));

    /* A graph that still has variables gives them their values in a node of this name. */
    const TF_Operation *init = tf.GraphOperationByName(model->graph, "init");
    if (init)
        tf.SessionRun(model->session, NULL, NULL, NULL, 0, NULL, NULL, 0, &init, 1, NULL,
                      model->result);
    return tf_check(model->result, VINFER_ERROR_INVALID, error);
}

static int open_model(void **opaque, const VinferModelConfig *config, VinferModelInfo *info,
                      VinferError *error)
{
    TRY(tf_load(error));
    Model *model = new_model();
    if (!model)
        return OUT_OF_MEMORY(error);
    const int status = prepare(model, config, error);
    if (status < 0) {
        close_model(model);
        return status;
    }
    *info = (VinferModelInfo){model->input, model->outputs, model->output_count};
    *opaque = model;
    return VINFER_OK;
}

static int open_context(void **opaque, void *model, VinferError *error)
{
    const int count = ((Model *)model)->output_count;
    Context *context = calloc(1, sizeof *context + count * sizeof *context->outputs);
    if (!context || !(context->values = (TF_Tensor **)calloc(count, sizeof *context->values))) {
        free(context);
        return OUT_OF_MEMORY(error);
    }
    context->model = model;
    context->result = tf.NewStatus();
    *opaque = context;
    return VINFER_OK;
}

static void release_values(Context *context)
{
    for (int i = 0; i < context->model->output_count; i++) {
        tf.DeleteTensor(context->values[i]);
        context->values[i] = NULL;
    }
}

static void close_context(void *opaque)
{
    Context *context = opaque;
    release_values(context);
    tf.DeleteStatus(context->result);
    free((void *)context->values);
    free(context);
}

static void leave_data(void *data, size_t size, void *opaque)
{
    (void)data, (void)size, (void)opaque;
}

static int view_output(VinferTensor *output, const char *name, const TF_Tensor *value,
                       VinferError *error)
{
    *output = (VinferTensor){.name = name,
                             .type = tf_type_from_code(tf.TensorType(value)),
                             .rank = tf.NumDims(value),
                             .data = tf.TensorData(value)};
    if (output->rank > VINFER_MAX_RANK)
        return fail_on_rank(name, error);
    for (int axis = 0; axis < output->rank; axis++)
        output->shape[axis] = tf.Dim(value, axis);
    return VINFER_OK;
}

static int run_model(void *opaque, VinferRun *run, VinferError *error)
{
    Context *context = opaque;
    const Model *model = context->model;
    const VinferTensor *input = &run->input;
    release_values(context);
    TF_Tensor *value = tf.NewTensor(tf_type_code(input->type), input->shape, input->rank,
                                    input->data, input_bytes(input), leave_data, NULL);
    if (!value)
        return OUT_OF_MEMORY(error);
    tf.SessionRun(model->session, NULL, &model->input_port, &value, 1, model->output_ports,
                  context->values, model->output_count, NULL, 0, NULL, context->result);
    tf.DeleteTensor(value);
    TRY(tf_check(context->result, VINFER_ERROR_RUNTIME, error));
    for (int i = 0; i < model->output_count; i++)
        TRY(view_output(&context->outputs[i], model->outputs[i].name, context->values[i], error));
    run->outputs = context->outputs;
    run->precision = input->type == VINFER_TYPE_F16 ? "f16" : "f32";
    return VINFER_OK;
}

const VinferBackend vinfer_module = {
    .abi = VINFER_MODULE_ABI,
    .name = "tensorflow",
    .formats = VINFER_FORMAT_TENSORFLOW,
    .options = &(const VinferOptionGroup){"dnn_tensorflow", options, sizeof(Settings)},
    .probe = probe,
    .open = open_model,
    .close = close_model,
    .open_context = open_context,
    .close_context = close_context,
    .run = run_model,
};
