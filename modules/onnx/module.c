/* The ONNX Runtime backend. Its contexts share its sessions, whose Run is safe from any thread. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "onnx/providers.h"

#define CHECK(call) TRY(ort_check(call, VINFER_ERROR_RUNTIME, error))

typedef struct Settings {
    int threads_per_operation;
} Settings;

typedef struct Model {
    const VinferModelConfig *config;
    Provider provider;
    OrtSession *session;
    pthread_mutex_t lock;
    OrtSession *fast_session; /* under the lock; made on first need: see providers.h */
    OrtMemoryInfo *memory;
    const char *precision;
    Ports inputs, outputs;
} Model;

typedef struct Context {
    Model *model;
    Ports outputs;
    OrtValue *values[]; /* the inputs, then the outputs */
} Context;

static const VinferOption options[] = {
    {.name = "threads_per_operation",
     .type = VINFER_OPTION_INT,
     .offset = offsetof(Settings, threads_per_operation),
     .max = 1024,
     .help = "threads that share one operator; 0 takes the threads option"},
    {0},
};

static int probe(VinferRuntimeInfo *info, VinferError *error)
{
    TRY(ort_load(error));
    (void)snprintf(info->version, sizeof info->version, "%s", ort_version);
    DeviceList list = {0};
    providers_list(&list);
    devices_join(&list, info->devices, sizeof info->devices);
    return VINFER_OK;
}

static int list_devices(VinferDevice *devices, VinferError *error)
{
    TRY(ort_load(error));
    DeviceList list = {0};
    providers_list(&list);
    return devices_copy(devices, &list);
}

static int describe_shape(VinferTensor *tensor, const OrtTensorTypeAndShapeInfo *shape,
                          VinferError *error)
{
    ONNXTensorElementDataType code;
    size_t rank;
    CHECK(ort->GetTensorElementType(shape, &code));
    CHECK(ort->GetDimensionsCount(shape, &rank));
    if (rank > VINFER_MAX_RANK)
        return fail_on_rank(tensor->name, error);
    CHECK(ort->GetDimensions(shape, tensor->shape, rank));
    tensor->type = ort_type_from_code(code);
    tensor->rank = (int)rank;
    return VINFER_OK;
}

static int describe_port(Ports *ports, int place, const OrtSession *session, bool output,
                         size_t index, VinferError *error)
{
    VinferTensor *tensor = &ports->tensors[place];
    OrtAllocator *allocator;
    char *name;
    CHECK(ort->GetAllocatorWithDefaultOptions(&allocator));
    CHECK((output ? ort->SessionGetOutputName : ort->SessionGetInputName)(session, index, allocator,
                                                                          &name));
    *tensor = (VinferTensor){0};
    const int named = ports_name(ports, place, name, error);
    allocator->Free(allocator, name);
    TRY(named);

    OrtTypeInfo *type;
    const OrtTensorTypeAndShapeInfo *shape = NULL; /* stays so for a sequence or a map */
    CHECK((output ? ort->SessionGetOutputTypeInfo : ort->SessionGetInputTypeInfo)(session, index,
                                                                                  &type));
    int status =
        ort_check(ort->CastTypeInfoToTensorInfo(type, &shape), VINFER_ERROR_RUNTIME, error);
    if (status >= 0 && shape)
        status = describe_shape(tensor, shape, error);
    ort->ReleaseTypeInfo(type);
    if (!tensor->rank) /* an open rank is told as a scalar's */
        tensor->rank = VINFER_DYNAMIC;
    return status;
}

static int find_port(Ports *ports, int place, const OrtSession *session, bool output, size_t total,
                     const char *name, VinferError *error)
{
    for (size_t i = 0; i < total; i++) {
        TRY(describe_port(ports, place, session, output, i, error));
        if (!strcmp(ports->names[place], name))
            return VINFER_OK;
    }
    return fail_on_name(output ? "output" : "input", name, error);
}

/* Describes the ports that `names` lists, or with no names all `total` of them. */
static int describe_ports(Ports *ports, const OrtSession *session, bool output, size_t total,
                          const char *const *names, int name_count, VinferError *error)
{
    TRY(ports_reserve(ports, name_count ? (size_t)name_count : total, error));
    for (int i = 0; i < ports->count; i++)
        TRY(name_count ? find_port(ports, i, session, output, total, names[i], error)
                       : describe_port(ports, i, session, output, i, error));
    return VINFER_OK;
}

static int describe_model(Model *model, const VinferModelConfig *config, VinferError *error)
{
    size_t inputs, outputs;
    CHECK(ort->SessionGetInputCount(model->session, &inputs));
    CHECK(ort->SessionGetOutputCount(model->session, &outputs));
    TRY(check_input_count(config, inputs, error));
    TRY(describe_ports(&model->inputs, model->session, false, inputs, config->inputs,
                       config->input_count, error));
    TRY(describe_ports(&model->outputs, model->session, true, outputs, config->outputs,
                       config->output_count, error));
    /* On the CPU, the runtime computes an f16 model in f32. */
    const bool halves = model->inputs.tensors[0].type == VINFER_TYPE_F16;
    model->precision = config->device && halves ? "f16" : "f32";
    return VINFER_OK;
}

static int load_session(OrtSession **session, OrtSessionOptions *choices, const Model *model,
                        const VinferRun *first_run, VinferError *error)
{
    const VinferModelConfig *config = model->config;
    const int threads = ((const Settings *)config->settings)->threads_per_operation;
    CHECK(ort->SetIntraOpNumThreads(choices, threads ? threads : config->threads));
    /* A spinning thread would take a core from the decoder. */
    CHECK(ort->AddSessionConfigEntry(choices, "session.intra_op.allow_spinning", "0"));
    CHECK(ort->AddSessionConfigEntry(choices, "session.load_model_format", "ONNX"));
    /* It would keep a block of all the activations for each shape that has run, beside the arena.
     */
    CHECK(ort->DisableMemPattern(choices));
    TRY(provider_append(choices, &model->provider, config, first_run, error));
    /* From memory, external data would be sought in the working directory. */
    return ort_check(config->external_data
                         ? ort->CreateSession(ort_environment, config->path, choices, session)
                         : ort->CreateSessionFromArray(ort_environment, config->data.data,
                                                       config->data.size, choices, session),
                     VINFER_ERROR_UNSUPPORTED, error);
}

/* `first_run` is as for provider_append. */
static int create_session(OrtSession **session, const Model *model, const VinferRun *first_run,
                          VinferError *error)
{
    OrtSessionOptions *choices;
    CHECK(ort->CreateSessionOptions(&choices));
    const int status = load_session(session, choices, model, first_run, error);
    ort->ReleaseSessionOptions(choices);
    return status;
}

static int prepare(Model *model, const VinferModelConfig *config, VinferError *error)
{
    CHECK(ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &model->memory));
    TRY(provider_choose(&model->provider, config, error));
    TRY(create_session(&model->session, model, NULL, error));
    return describe_model(model, config, error);
}

static void close_model(void *opaque)
{
    Model *model = opaque;
    pthread_mutex_destroy(&model->lock);
    ort->ReleaseSession(model->fast_session);
    ort->ReleaseSession(model->session);
    ort->ReleaseMemoryInfo(model->memory);
    ports_free(&model->inputs);
    ports_free(&model->outputs);
    free(model);
}

static int open_model(void **opaque, const VinferModelConfig *config, VinferModelInfo *info,
                      VinferError *error)
{
    TRY(ort_load(error));
    Model *model = malloc(sizeof *model);
    if (!model)
        return OUT_OF_MEMORY(error);
    *model = (Model){.config = config, .lock = PTHREAD_MUTEX_INITIALIZER};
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
        ort->ReleaseValue(context->values[i]);
        context->values[i] = NULL;
    }
}

static void close_context(void *opaque)
{
    Context *context = opaque;
    release_values(context);
    ports_free(&context->outputs);
    free(context);
}

static int open_context(void **opaque, void *opaque_model, VinferError *error)
{
    Model *model = opaque_model;
    const int count = model->inputs.count + model->outputs.count;
    Context *context = calloc(1, sizeof *context + count * sizeof *context->values);
    if (!context)
        return OUT_OF_MEMORY(error);
    context->model = model;
    const int status = ports_copy(&context->outputs, &model->outputs, error);
    if (status < 0)
        close_context(context);
    else
        *opaque = context;
    return status;
}

static int view_output(VinferTensor *output, OrtValue *value, VinferError *error)
{
    OrtTensorTypeAndShapeInfo *shape;
    if (!vinfer_type_size(output->type))
        return VINFER_OK;
    CHECK(ort->GetTensorMutableData(value, &output->data));
    CHECK(ort->GetTensorTypeAndShape(value, &shape));
    const int status = describe_shape(output, shape, error);
    ort->ReleaseTensorTypeAndShapeInfo(shape);
    return status;
}

/* Also sets the run's precision. */
static int choose_session(OrtSession **session, Model *model, VinferRun *run, VinferError *error)
{
    *session = model->session;
    run->precision = model->precision;
    if (model->provider.kind != PROVIDER_TENSORRT || run->exact || run->is_trial)
        return VINFER_OK;
    run->precision = "f16";
    pthread_mutex_lock(&model->lock);
    const int status =
        model->fast_session ? VINFER_OK : create_session(&model->fast_session, model, run, error);
    *session = model->fast_session;
    pthread_mutex_unlock(&model->lock);
    return status;
}

static int run_model(void *opaque, VinferRun *run, VinferError *error)
{
    Context *context = opaque;
    const Model *model = context->model;
    OrtValue **inputs = context->values, **outputs = inputs + model->inputs.count;
    TRY(check_run_inputs(run, &model->inputs, error));
    OrtSession *session;
    TRY(choose_session(&session, context->model, run, error));
    release_values(context);
    for (int i = 0; i < model->inputs.count; i++) {
        const VinferTensor *input = &run->inputs[i];
        CHECK(ort->CreateTensorWithDataAsOrtValue(model->memory, input->data, input_bytes(input),
                                                  input->shape, input->rank,
                                                  ort_type_code(input->type), &inputs[i]));
    }
    TRY(ort_check_run(ort->Run(session, NULL, model->inputs.names, (const OrtValue *const *)inputs,
                               model->inputs.count, model->outputs.names, model->outputs.count,
                               outputs),
                      error));
    for (int i = 0; i < model->outputs.count; i++)
        TRY(view_output(&context->outputs.tensors[i], outputs[i], error));
    run->outputs = context->outputs.tensors;
    return VINFER_OK;
}

const VinferBackend vinfer_module = {
    .abi = VINFER_MODULE_ABI,
    .name = "onnx",
    .formats = VINFER_FORMAT_ONNX,
    .options = &(const VinferOptionGroup){"dnn_onnx", options, sizeof(Settings)},
    .probe = probe,
    .open = open_model,
    .close = close_model,
    .open_context = open_context,
    .close_context = close_context,
    .run = run_model,
    .list_devices = list_devices,
};
