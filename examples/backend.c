/* A backend module. Its models are text files such as "kernel 0 -1 0 -1 5 -1 0 -1 0": one 3x3
 * convolution of luma. Build it as vinfer-kernel.so, in a folder on VINFER_MODULE_PATH:
 *
 *     vinfer -i in.mp4 -vf dnn_processing=dnn_backend=kernel:model=sharpen.txt:gain=1 out.mp4 */
#include <stdlib.h>
#include <string.h>
#include <vinfer/module.h>

typedef struct Settings {
    float gain;
} Settings;

static const VinferOption options[] = {
    {"gain", VINFER_OPTION_FLOAT, offsetof(Settings, gain), "1", 0, 16,
     .help = "multiplies the kernel"},
    {0},
};
static const VinferOptionGroup group = {"dnn_kernel", options, sizeof(Settings)};

typedef struct Model {
    float weights[9];
} Model;

typedef struct Context {
    const Model *model;
    VinferTensor output;
} Context;

static const VinferTensor any_luma = {
    "luma", VINFER_TYPE_F32, 4, {VINFER_DYNAMIC, 1, VINFER_DYNAMIC, VINFER_DYNAMIC}, NULL,
};

static int probe(VinferRuntimeInfo *info, VinferError *error)
{
    (void)error;
    *info = (VinferRuntimeInfo){"1.0", "cpu"};
    return VINFER_OK;
}

static int open_model(void **handle, const VinferModelConfig *config, VinferModelInfo *info,
                      VinferError *error)
{
    char text[256] = "";
    if (config->data.size < sizeof text)
        memcpy(text, config->data.data, config->data.size);
    if (strncmp(text, "kernel", 6) != 0)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED, "it is not a kernel file");

    const Settings *settings = config->settings;
    Model model;
    char *end = text + 6;
    for (int i = 0; i < 9; i++) {
        const char *start = end;
        model.weights[i] = strtof(start, &end) * settings->gain;
        if (end == start)
            return VINFER_FAIL(error, VINFER_ERROR_INVALID, "it has %d weights, not 9", i);
    }
    if (!(*handle = malloc(sizeof model)))
        return VINFER_FAIL(error, VINFER_ERROR_MEMORY, "out of memory");
    memcpy(*handle, &model, sizeof model);
    *info = (VinferModelInfo){.input = any_luma, .outputs = &any_luma, .output_count = 1};
    return VINFER_OK;
}

static int open_context(void **handle, void *model, VinferError *error)
{
    Context *context = *handle = calloc(1, sizeof *context);
    if (!context)
        return VINFER_FAIL(error, VINFER_ERROR_MEMORY, "out of memory");
    context->model = model;
    return VINFER_OK;
}

static void close_context(void *handle)
{
    free(((Context *)handle)->output.data);
    free(handle);
}

static int64_t inside(int64_t position, int64_t size)
{
    return position < 0 ? 0 : position < size ? position : size - 1;
}

static void convolve(float *to, const float *from, int64_t width, int64_t height,
                     const float *weights)
{
    for (int64_t y = 0; y < height; y++) {
        for (int64_t x = 0; x < width; x++, to++) {
            *to = 0;
            for (int i = 0; i < 9; i++)
                *to += weights[i] *
                       from[inside(y + i / 3 - 1, height) * width + inside(x + i % 3 - 1, width)];
        }
    }
}

static int run_batch(void *handle, VinferRun *run, VinferError *error)
{
    Context *context = handle;
    const int64_t batch = run->input.shape[0];
    const int64_t height = run->input.shape[2], width = run->input.shape[3];
    float *pixels = realloc(context->output.data, sizeof *pixels * batch * height * width);
    if (!pixels)
        return VINFER_FAIL(error, VINFER_ERROR_MEMORY, "out of memory");
    context->output = run->input;
    context->output.data = pixels;

    const float *input = run->input.data;
    for (int64_t at = 0; at < batch * height * width; at += height * width)
        convolve(pixels + at, input + at, width, height, context->model->weights);
    run->outputs = &context->output;
    return VINFER_OK;
}

const VinferBackend vinfer_module = {
    .abi = VINFER_MODULE_ABI,
    .name = "kernel",
    .formats = VINFER_FORMAT_OTHER,
    .options = &group,
    .probe = probe,
    .open = open_model,
    .close = free,
    .open_context = open_context,
    .close_context = close_context,
    .run = run_batch,
};
