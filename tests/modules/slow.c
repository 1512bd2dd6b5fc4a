/* A backend for tests and benchmarks of live sources. It gives a one-channel picture back as it
 * is, after a wait that does not depend on the machine's speed. */
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <vinfer/module.h>

typedef struct Settings {
    int milliseconds, frame_width;
    char *until;
} Settings;

static const VinferOption options[] = {
    {"milliseconds", VINFER_OPTION_INT, offsetof(Settings, milliseconds), "0", 0, 60000,
     .help = "that each frame takes"},
    {"until", VINFER_OPTION_STRING, offsetof(Settings, until),
     .help = "a FIFO: each frame waits until some program has it open for writing"},
    {"frame_width", VINFER_OPTION_INT, offsetof(Settings, frame_width), "0", 0, 32768,
     .help = "the width that tells a frame from a trial run, which never waits"},
    {0},
};

typedef struct Context {
    const Settings *settings;
    VinferTensor output;
} Context;

static int probe(VinferRuntimeInfo *info, VinferError *error)
{
    (void)error;
    *info = (VinferRuntimeInfo){.version = "1.0", .devices = "cpu"};
    return VINFER_OK;
}

static int open_model(void **model, const VinferModelConfig *config, VinferModelInfo *info,
                      VinferError *error)
{
    static const VinferTensor picture = {
        "picture", VINFER_TYPE_F32, 4, {VINFER_DYNAMIC, 1, VINFER_DYNAMIC, VINFER_DYNAMIC}, NULL};
    if (!(*model = malloc(sizeof(Settings))))
        return VINFER_FAIL(error, VINFER_ERROR_MEMORY, "out of memory");
    *(Settings *)*model = *(const Settings *)config->settings;
    *info = (VinferModelInfo){.input = picture, .outputs = &picture, .output_count = 1};
    return VINFER_OK;
}

static int open_context(void **opaque, void *model, VinferError *error)
{
    Context *context = *opaque = calloc(1, sizeof *context);
    if (!context)
        return VINFER_FAIL(error, VINFER_ERROR_MEMORY, "out of memory");
    context->settings = model;
    return VINFER_OK;
}

static int run_model(void *opaque, VinferRun *run, VinferError *error)
{
    Context *context = opaque;
    const Settings *settings = context->settings;
    if (run->input.shape[3] == settings->frame_width) {
        const int fifo = settings->until ? open(settings->until, O_RDONLY) : -1;
        if (settings->until && (fifo < 0 || close(fifo)))
            return VINFER_FAIL(error, VINFER_ERROR_IO, "cannot open %s", settings->until);
        const long wait = settings->milliseconds;
        nanosleep(&(struct timespec){wait / 1000, wait % 1000 * 1000000}, NULL);
    }
    context->output = run->input;
    run->outputs = &context->output;
    return VINFER_OK;
}

const VinferBackend vinfer_module = {
    .abi = VINFER_MODULE_ABI,
    .name = "slow",
    .formats = VINFER_FORMAT_OTHER,
    .options = &(const VinferOptionGroup){"dnn_slow", options, sizeof(Settings)},
    .probe = probe,
    .open = open_model,
    .close = free,
    .open_context = open_context,
    .close_context = free,
    .run = run_model,
};
