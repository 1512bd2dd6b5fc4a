/* The LibTorch backend, for TorchScript: its options, and the way to the shim that does the work.
 */
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>

#include "common/runtime.h"
#include "torch/shim.h"

static const VinferOption options[] = {
    {.name = "optimize",
     .type = VINFER_OPTION_INT,
     .offset = offsetof(TorchSettings, optimize),
     .max = 1,
     .help = "let the graph executor profile and optimise the model"},
    {0},
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static VinferBackend shim;
static VinferError load_error;

static void load(void)
{
    static __typeof__(vinfer_torch_shim) *fill;
    static const Symbol symbols[] = {{"vinfer_torch_shim", (void *)&fill}, {0}};
    char path[PATH_MAX] = "";
    Dl_info self; /* vinfer loads modules by their absolute paths */
    if (dladdr(&once, &self) && self.dli_fname[0] == '/')
        (void)snprintf(path, sizeof path, "%.*s/" RUNTIME_PATH,
                       (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname);
    if (runtime_load(&(Runtime){"LibTorch", "libtorch", RUNTIME_PATH, path, symbols}, &load_error))
        fill(&shim);
}

static int load_shim(VinferError *error)
{
    pthread_once(&once, load);
    if (!shim.open)
        *error = load_error;
    return shim.open ? VINFER_OK : VINFER_ERROR_UNSUPPORTED;
}

static int probe(VinferRuntimeInfo *info, VinferError *error)
{
    TRY(load_shim(error));
    return shim.probe(info, error);
}

static int list_devices(VinferDevice *devices, VinferError *error)
{
    TRY(load_shim(error));
    return shim.list_devices(devices, error);
}

static int open_model(void **model, const VinferModelConfig *config, VinferModelInfo *info,
                      VinferError *error)
{
    TRY(load_shim(error));
    return shim.open(model, config, info, error);
}

static void close_model(void *model)
{
    shim.close(model);
}

static int open_context(void **context, void *model, VinferError *error)
{
    return shim.open_context(context, model, error);
}

static void close_context(void *context)
{
    shim.close_context(context);
}

static int run_model(void *context, VinferRun *run, VinferError *error)
{
    return shim.run(context, run, error);
}

const VinferBackend vinfer_module = {
    .abi = VINFER_MODULE_ABI,
    .name = "torch",
    .formats = VINFER_FORMAT_TORCHSCRIPT,
    .options = &(const VinferOptionGroup){"dnn_th", options, sizeof(TorchSettings)},
    .probe = probe,
    .open = open_model,
    .close = close_model,
    .open_context = open_context,
    .close_context = close_context,
    .run = run_model,
    .list_devices = list_devices,
};
