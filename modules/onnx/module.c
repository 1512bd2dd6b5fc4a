/* The ONNX Runtime backend. Its contexts share one session, whose Run is safe from any thread. */
#include <stdlib.h>
#include <string.h>

#include "onnx/api.h"

#define CHECK(call) TRY(ort_check(call, VINFER_ERROR_RUNTIME, error))

typedef struct Settings {
    int threads_per_operation;
} Settings;

typedef struct Model {
    OrtSession *session;
    OrtMemoryInfo *memory;
    const char *precision;
    VinferTensor input, *outputs; /* these own their names */
    const char **output_names;
    int output_count;
} Model;

typedef struct Context {
    const Model *model;
    OrtValue **values;
    VinferTensor outputs[];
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
    ort_list_devices(info->devices, sizeof info->devices);
    return VINFER_OK;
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

static int describe_port(VinferTensor *tensor, const OrtSession *session, bool output, size_t index,
                         VinferError *error)
{
    OrtAllocator *allocator;
    char *name;
    CHECK(ort->GetAllocatorWithDefaultOptions(&allocator));
    CHECK((output ? ort->SessionGetOutputName : ort->SessionGetInputName)(session, index, allocator,
                                                                          &name));
    free((char *)tensor->name);
    *tensor = (VinferTensor){.name = strdup(name)};
    allocator->Free(allocator, name);
    if (!tensor->name)
        return OUT_OF_MEMORY(error);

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

static int find_output(VinferTensor *tensor, const OrtSession *session, size_t total,
                       const char *name, VinferError *error)
{
    for (size_t i = 0; i < total; i++) {
        TRY(describe_port(tensor, session, true, i, error));
        if (!strcmp(tensor->name, name))
            return VINFER_OK;
    }
    return fail_on_name("output", name, error);
}

static int describe_model(Model *model, const VinferModelConfig *config, VinferError *error)
{
    size_t total;
    CHECK(ort->SessionGetInputCount(model->session, &total));
    if (total != 1)
        return fail_on_inputs(total, error);
    TRY(describe_port(&model->input, model->session, false, 0, error));

    CHECK(ort->SessionGetOutputCount(model->session, &total));
    const int count = config->output_count ? config->output_count : (int)total;
    model->outputs = calloc(count + 1, sizeof *model->outputs);
    model->output_names = (const char **)calloc(count + 1, sizeof *model->output_names);
    if (!model->outputs || !model->output_names)
        return OUT_OF_MEMORY(error);
    model->output_count = count;
    for (int i = 0; i < count; i++) {
        VinferTensor *output = &model->outputs[i];
        TRY(config->output_count
                ? find_output(output, model->session, total, config->outputs[i], error)
                : describe_port(output, model->session, true, i, error));
        model->output_names[i] = output->name;
    }
    /* On the CPU, the runtime computes an f16 model in f32. */
    model->precision = config->device && model->input.type == VINFER_TYPE_F16 ? "f16" : "f32";
    return VINFER_OK;
}

static int create_session(Model *model, OrtSessionOptions *choices, const VinferModelConfig *config,
                          VinferError *error)
{
    const int threads = ((const Settings *)config->settings)->threads_per_operation;
    CHECK(ort->SetIntraOpNumThreads(choices, threads ? threads : config->threads));
    /* A spinning thread would take a core from the decoder. */
    CHECK(ort->AddSessionConfigEntry(choices, "session.intra_op.allow_spinning", "0"));
    CHECK(ort->AddSessionConfigEntry(choices, "session.load_model_format", "ONNX"));
    /* It would keep a block of all the activations for each shape that has run, beside the arena.
     */
    CHECK(ort->DisableMemPattern(choices));
    TRY(ort_choose_device(choices, config, error));
    /* From memory, external data would be sought in the working directory. */
    return ort_check(
        config->external_data
            ? ort->CreateSession(ort_environment, config->path, choices, &model->session)
            : ort->CreateSessionFromArray(ort_environment, config->data.data, config->data.size,
                                          choices, &model->session),
        VINFER_ERROR_UNSUPPORTED, error);
}

static int prepare(Model *model, const VinferModelConfig *config, VinferError *error)
{
    OrtSessionOptions *choices;
    CHECK(ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &model->memory));
    CHECK(ort->CreateSessionOptions(&choices));
    const int status = create_session(model, choices, config, error);
    ort->ReleaseSessionOptions(choices);
    return status < 0 ? status : describe_model(model, config, error);
}

static void close_model(void *opaque)
{
    Model *model = opaque;
    ort->ReleaseSession(model->session);
    ort->ReleaseMemoryInfo(model->memory);
    for (int i = 0; i < model->output_count; i++)
        free((char *)model->outputs[i].name);
    free((char *)model->input.name);
    free(model->outputs);
    free((void *)model->output_names);
    free(model);
}

static int open_model(void **opaque, const VinferModelConfig *config, VinferModelInfo *info,
                      VinferError *error)
{
    TRY(ort_load(error));
    Model *model = calloc(1, sizeof *model);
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
    if (!context || !(context->values = (OrtValue **)calloc(count, sizeof *context->values))) {
        free(context);
        return OUT_OF_MEMORY(error);
    }
    context->model = model;
    *opaque = context;
    return VINFER_OK;
}

static void release_values(Context *context)
{
    for (int i = 0; i < context->model->output_count; i++) {
        ort->ReleaseValue(context->values[i]);
        context->values[i] = NULL;
    }
}

static void close_context(void *opaque)
{
    Context *context = opaque;
    release_values(context);
    free((void *)context->values);
    free(context);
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

static int run_model(void *opaque, VinferRun *run, VinferError *error)
{
    Context *context = opaque;
    const Model *model = context->model;
    const VinferTensor *input = &run->input;
    release_values(context);
    OrtValue *value;
    CHECK(ort->CreateTensorWithDataAsOrtValue(model->memory, input->data, input_bytes(input),
                                              input->shape, input->rank, ort_type_code(input->type),
                                              &value));
    OrtStatus *result =
        ort->Run(model->session, NULL, &model->input.name, (const OrtValue *const *)&value, 1,
                 model->output_names, model->output_count, context->values);
    ort->ReleaseValue(value);
    CHECK(result);
    for (int i = 0; i < model->output_count; i++) {
        context->outputs[i] = model->outputs[i];
        TRY(view_output(&context->outputs[i], context->values[i], error));
    }
    run->outputs = context->outputs;
    run->precision = model->precision;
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
};
