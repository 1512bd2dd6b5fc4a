/* The TensorFlow backend, for frozen graphs. Its contexts share one session, which may be run from
 * several threads at once. */
#include <stdlib.h>
#include <string.h>

#include "common/devices.h"
#include "tensorflow/api.h"

typedef struct Settings {
    VinferBinary sess_config;
} Settings;

typedef struct Model {
    TF_Status *result; /* for opening and closing */
    TF_Graph *graph;
    TF_Session *session;
    bool on_gpu;
    Ports inputs, outputs;
    TF_Output *ends; /* in the graph: those of the inputs, then of the outputs */
} Model;

typedef struct Context {
    const Model *model;
    TF_Status *result;
    Ports outputs;
    TF_Tensor *values[]; /* the inputs, then the outputs */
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
    ports_free(&model->inputs);
    ports_free(&model->outputs);
    free(model->ends);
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

static void find_devices(DeviceList *list, const Model *model)
{
    TF_DeviceList *devices = tf.SessionListDevices(model->session, model->result);
    bool has_gpu = false;
    for (int i = 0; i < tf.DeviceListCount(devices); i++) {
        const char *name = tf.DeviceListName(devices, i, model->result);
        if (!name || !(name = strstr(name, "/device:")))
            continue;
        devices_add(list, name += strlen("/device:"), "");
        has_gpu |= !strncmp(name, "GPU", 3);
    }
    tf.DeleteDeviceList(devices);
    if (!has_gpu)
        devices_add_missing(list, "GPU",
                            "install NVIDIA's driver, and a libtensorflow that is built for CUDA");
}

static int load_and_find_devices(DeviceList *list, VinferError *error)
{
    TRY(tf_load(error));
    Model *model = new_model();
    if (!model)
        return OUT_OF_MEMORY(error);
    const int status = create_session(model, NULL, error);
    if (status >= 0)
        find_devices(list, model);
    close_model(model);
    return status;
}

static int list_devices(VinferDevice *devices, VinferError *error)
{
    DeviceList list = {0};
    TRY(load_and_find_devices(&list, error));
    return devices_copy(devices, &list);
}

static int probe(VinferRuntimeInfo *info, VinferError *error)
{
    DeviceList list = {0};
    TRY(load_and_find_devices(&list, error));
    (void)snprintf(info->version, sizeof info->version, "%s", tf.Version());
    devices_join(&list, info->devices, sizeof info->devices);
    return VINFER_OK;
}

static int import_graph(Model *model, const VinferModelConfig *config, VinferError *error)
{
    char device[32] = "/device:CPU:0";
    int index = -1;
    if ((model->on_gpu = config->device != NULL))
        (void)snprintf(device, sizeof device, "/device:GPU:%d",
                       parse_gpu(config, &index) ? index : -1);
    DeviceList list = {0};
    bool exists = false;
    find_devices(&list, model);
    for (int i = 0; i < list.count; i++)
        exists |= !strcmp(list.items[i].name, device + strlen("/device:"));
    if (!exists)
        return fail_on_device(config, &list, error);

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

    tensor->type = tf_type_from_code(tf.OperationOutputType(*port));
    tensor->rank = tf.GraphGetTensorNumDims(model->graph, *port, model->result);
    if (tensor->rank > VINFER_MAX_RANK)
        return fail_on_rank(name, error);
    if (tensor->rank > 0)
        tf.GraphGetTensorShape(model->graph, *port, tensor->shape, tensor->rank, model->result);
    return tf_check(model->result, VINFER_ERROR_RUNTIME, error);
}

static int find_tensors(Ports *ports, TF_Output *ends, const Model *model, const char *role,
                        const char *const *names, int count, VinferError *error)
{
    TRY(ports_reserve(ports, count, error));
    for (int i = 0; i < count; i++) {
        TRY(ports_name(ports, i, names[i], error));
        TRY(find_tensor(&ports->tensors[i], &ends[i], model, role, names[i], error));
    }
    return VINFER_OK;
}

static int prepare(Model *model, const VinferModelConfig *config, VinferError *error)
{
    TRY(create_session(model, config, error));
    TRY(import_graph(model, config, error));
    const int input_count = config->input_count ? config->input_count : 1;
    if (!(model->ends = calloc(input_count + config->output_count, sizeof *model->ends)))
        return OUT_OF_MEMORY(error);
    TRY(find_tensors(&model->inputs, model->ends, model, "input",
                     config->input_count ? config->inputs : &config->input, input_count, error));
    TRY(find_tensors(&model->outputs, model->ends + input_count, model, "output", config->outputs,
                     config->output_count, error));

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
    *info = ports_info(&model->inputs, &model->outputs);
    *opaque = model;
    return VINFER_OK;
}

static void release_values(Context *context)
{
    for (int i = 0; i < context->model->inputs.count + context->model->outputs.count; i++) {
        tf.DeleteTensor(context->values[i]);
        context->values[i] = NULL;
    }
}

static void close_context(void *opaque)
{
    Context *context = opaque;
    release_values(context);
    tf.DeleteStatus(context->result);
    ports_free(&context->outputs);
    free(context);
}

static int open_context(void **opaque, void *opaque_model, VinferError *error)
{
    const Model *model = opaque_model;
    const int count = model->inputs.count + model->outputs.count;
    Context *context = calloc(1, sizeof *context + count * sizeof *context->values);
    if (!context)
        return OUT_OF_MEMORY(error);
    context->model = model;
    context->result = tf.NewStatus();
    const int status = ports_copy(&context->outputs, &model->outputs, error);
    if (status < 0)
        close_context(context);
    else
        *opaque = context;
    return status;
}

static void leave_data(void *data, size_t size, void *opaque)
{
    (void)data, (void)size, (void)opaque;
}

static int view_output(VinferTensor *output, const TF_Tensor *value, VinferError *error)
{
    int64_t shape[VINFER_MAX_RANK] = {0};
    const int rank = tf.NumDims(value);
    for (int axis = 0; axis < rank && axis < VINFER_MAX_RANK; axis++)
        shape[axis] = tf.Dim(value, axis);
    output->type = tf_type_from_code(tf.TensorType(value));
    output->data = tf.TensorData(value);
    return tensor_set_shape(output, rank, shape, error);
}

static int run_model(void *opaque, VinferRun *run, VinferError *error)
{
    Context *context = opaque;
    const Model *model = context->model;
    const int input_count = model->inputs.count;
    TF_Tensor **inputs = context->values, **outputs = inputs + input_count;
    TRY(check_run_inputs(run, &model->inputs, error));
    release_values(context);
    for (int i = 0; i < input_count; i++) {
        const VinferTensor *input = &run->inputs[i];
        inputs[i] = tf.NewTensor(tf_type_code(input->type), input->shape, input->rank, input->data,
                                 input_bytes(input), leave_data, NULL);
        if (!inputs[i])
            return OUT_OF_MEMORY(error);
    }
    const bool may_be_tf32 = model->on_gpu && !(run->exact && tf_forbid_tf32());
    tf.SessionRun(model->session, NULL, model->ends, inputs, input_count, model->ends + input_count,
                  outputs, model->outputs.count, NULL, 0, NULL, context->result);
    TRY(tf_check_run(context->result, error));
    for (int i = 0; i < model->outputs.count; i++)
        TRY(view_output(&context->outputs.tensors[i], outputs[i], error));
    run->outputs = context->outputs.tensors;
    run->precision = run->input.type == VINFER_TYPE_F16 ? "f16" : may_be_tf32 ? "tf32" : "f32";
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
    .list_devices = list_devices,
};
