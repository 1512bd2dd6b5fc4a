/* A backend for tests, built from the public module header alone. It takes any file that is in no
 * known format, multiplies a one-channel picture by `gain`, and fails when told to. */
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include <vinfer/module.h>

typedef struct Settings {
    float gain;
    int fail_after, hang;
} Settings;

typedef struct Model {
    const Settings *settings;
    atomic_int runs;
} Model;

typedef struct Context {
    Model *model;
    VinferTensor output;
} Context;

static const VinferOption options[] = {
    {"gain", VINFER_OPTION_FLOAT, offsetof(Settings, gain), "1", 0, 16,
     .help = "factor for every sample"},
    {"fail_after", VINFER_OPTION_INT, offsetof(Settings, fail_after), "-1", -1, 1000000,
     .help = "runs that succeed, trial runs among them; -1 for all"},
    {"hang", VINFER_OPTION_BOOL, offsetof(Settings, hang), "false", 0, 1,
     .help = "write a line to standard output at the first run, and never end it"},
    {0},
};

static int probe(VinferRuntimeInfo *info, VinferError *error)
{
    (void)error;
    *info = (VinferRuntimeInfo){"1.0", "cpu"};
    return VINFER_OK;
}

static int open_model(void **opaque, const VinferModelConfig *config, VinferModelInfo *info,
                      VinferError *error)
{
    static const VinferTensor picture = {
        "picture", VINFER_TYPE_F32, 4, {VINFER_DYNAMIC, 1, VINFER_DYNAMIC, VINFER_DYNAMIC}, NULL};
    Model *model = *opaque = calloc(1, sizeof *model);
    if (!model)
        return VINFER_FAIL(error, VINFER_ERROR_MEMORY, "out of memory");
    model->settings = config->settings;
    *info = (VinferModelInfo){picture, &picture, 1};
    return VINFER_OK;
}

static int open_context(void **opaque, void *model, VinferError *error)
{
    Context *context = *opaque = calloc(1, sizeof *context);
    if (!context)
        return VINFER_FAIL(error, VINFER_ERROR_MEMORY, "out of memory");
    context->model = model;
    return VINFER_OK;
}

static void close_context(void *context)
{
    free(((Context *)context)->output.data);
    free(context);
}

static int run_model(void *opaque, VinferRun *run, VinferError *error)
{
    Context *context = opaque;
    const Settings *settings = context->model->settings;
    if (settings->fail_after >= 0 && context->model->runs++ >= settings->fail_after)
        return VINFER_FAIL(error, VINFER_ERROR_RUNTIME, "the device fell off the bus");
    if (settings->hang && write(STDOUT_FILENO, "hanging\n", 8) > 0)
        for (;;)
            pause();

    const size_t count = run->input.shape[0] * run->input.shape[2] * run->input.shape[3];
    float *values = realloc(context->output.data, count * sizeof *values);
    if (!values)
        return VINFER_FAIL(error, VINFER_ERROR_MEMORY, "out of memory");
    for (size_t i = 0; i < count; i++)
        values[i] = ((const float *)run->input.data)[i] * settings->gain;
    context->output = run->input;
    context->output.data = values;
    run->outputs = &context->output;
    return VINFER_OK;
}

const VinferBackend vinfer_module = {
    .abi = VINFER_MODULE_ABI,
    .name = "faulty",
    .formats = VINFER_FORMAT_OTHER,
    .options = &(const VinferOptionGroup){"dnn_faulty", options, sizeof(Settings)},
    .probe = probe,
    .open = open_model,
    .close = free,
    .open_context = open_context,
    .close_context = close_context,
    .run = run_model,
};
