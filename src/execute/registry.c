#include "execute/registry.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"
#include "execute/cpu/native.h"
#include "execute/vulkan/vulkan.h"

enum { MAX_MODULES = 32, MAX_REJECTS = 8 };

const VinferNamedValue backend_numbers[] = {
    {"auto", BACKEND_AUTO, "the fastest backend that runs the model"},
    {"native", 0, "vinfer's own CPU engine"},
    {"tensorflow", 1, "TensorFlow"},
    {"openvino", 2, "OpenVINO"},
    {"torch", 3, "LibTorch"},
    {"torch", 4, "LibTorch, as later versions of FFmpeg number it"},
    {"onnx", 8, "ONNX Runtime"},
    {"vulkan", 128, "vinfer's own GPU engine"},
    {0},
};

const KnownModule known_modules[] = {
    /* Ahead of OpenVINO, whose reader of frozen graphs would bar TensorFlow from the process. */
    {"tensorflow", VINFER_FORMAT_TENSORFLOW, "TensorFlow", "libtensorflow", 0},
    {"openvino", VINFER_FORMAT_OPENVINO_IR | VINFER_FORMAT_ONNX | VINFER_FORMAT_TENSORFLOW,
     "OpenVINO", "libopenvino", .refuses_late = VINFER_FORMAT_ONNX},
    {"onnx", VINFER_FORMAT_ONNX, "ONNX Runtime", "onnxruntime-cpp", 0},
    {"torch", VINFER_FORMAT_TORCHSCRIPT, "LibTorch", "libtorch", 0},
    {0},
};

/* A file that is named like a module, but is not a usable one. */
typedef struct Reject {
    char file[NAME_MAX + 1];
    char reason[512];
} Reject;

static pthread_once_t searched = PTHREAD_ONCE_INIT;
static const VinferBackend *modules[MAX_MODULES];
static int module_count;
static Reject rejects[MAX_REJECTS];
static int reject_count;
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static const VinferBackend *loaded_module(const char *name)
{
    for (int i = 0; i < module_count; i++)
        if (!strcmp(modules[i]->name, name))
            return modules[i];
    return NULL;
}

static const char *module_fault(const VinferBackend *module)
{
    if (!module)
        return "it does not export vinfer_module";
    if (module->abi < 1 || module->abi > VINFER_MODULE_ABI)
        return "it was built for another version of vinfer";
    if (!module->name || !module->probe || !module->open || !module->close ||
        !module->open_context || !module->close_context || !module->run)
        return "its vinfer_module lacks a name or a function";
    if (is_built_in(module->name) || !strcmp(module->name, "auto"))
        return "its name is reserved";
    return module_count == MAX_MODULES ? "there are too many modules" : NULL;
}

static void load_module(const char *folder, const char *file)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, file) >= (int)sizeof path)
        return;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const VinferBackend *module = library ? dlsym(library, "vinfer_module") : NULL;
    const char *fault = library ? module_fault(module) : dlerror();
    if (library && !fault && !loaded_module(module->name)) {
        modules[module_count++] = module;
        return;
    }
    if (fault && reject_count < MAX_REJECTS) {
        Reject *reject = &rejects[reject_count++];
        (void)snprintf(reject->file, sizeof reject->file, "%s", file);
        (void)snprintf(reject->reason, sizeof reject->reason, "%s", fault);
    }
    if (library)
        dlclose(library);
}

static int is_module(const struct dirent *entry)
{
    return !fnmatch("vinfer-*.so", entry->d_name, 0);
}

/* A relative folder would depend on the working directory, so it is passed over. */
static void search_folder(const char *start, size_t length, const char *suffix)
{
    char folder[PATH_MAX];
    if (start[0] != '/' ||
        snprintf(folder, sizeof folder, "%.*s%s", (int)length, start, suffix) >= (int)sizeof folder)
        return;
    struct dirent **entries;
    const int count = scandir(folder, &entries, is_module, alphasort);
    if (count < 0)
        return;
    for (int i = 0; i < count; i++) {
        load_module(folder, entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
}

static void search_beside_library(void)
{
    Dl_info symbol;
    struct link_map *library;
    char origin[PATH_MAX];
    if (!dladdr1(&module_count, &symbol, (void **)&library, RTLD_DL_LINKMAP))
        return;
    if (library->l_name[0]) {
        if (!dlinfo(library, RTLD_DI_ORIGIN, origin))
            search_folder(origin, strlen(origin), "/vinfer");
    } else if (realpath("/proc/self/exe", origin)) { /* linked into the program */
        search_folder(origin, strrchr(origin, '/') - origin, "/../lib/vinfer");
    }
}

/* Of two modules with one name, the first found is kept. */
static void search(void)
{
    const char *path = secure_getenv("VINFER_MODULE_PATH");
    while (path && *path) {
        const size_t length = strcspn(path, ":");
        search_folder(path, length, "");
        path += length + (path[length] == ':');
    }
    search_beside_library();
}

static const Executor *const built_in[] = {&cpu_executor, &vulkan_executor};

const Executor *built_in_executor(int index)
{
    return index >= 0 && index < COUNT_OF(built_in) ? built_in[index] : NULL;
}

bool is_built_in(const char *name)
{
    for (int i = 0; i < COUNT_OF(built_in); i++)
        if (!strcmp(built_in[i]->backend->name, name))
            return true;
    return false;
}

static const Executor *find_built_in(const VinferBackend *backend)
{
    for (int i = 0; i < COUNT_OF(built_in); i++)
        if (built_in[i]->backend == backend)
            return built_in[i];
    return NULL;
}

Executor executor_of(const VinferBackend *backend)
{
    const Executor *executor = find_built_in(backend);
    return executor ? *executor
                    : (Executor){backend, .abilities = ABILITY_DEVICES | ABILITY_ANY_NETWORK};
}

const VinferBackend *backend_at(int index)
{
    if (built_in_executor(index))
        return built_in_executor(index)->backend;
    index -= COUNT_OF(built_in);
    pthread_once(&searched, search);
    return index >= 0 && index < module_count ? modules[index] : NULL;
}

const KnownModule *known_module(const char *name)
{
    for (const KnownModule *known = known_modules; known->name; known++)
        if (!strcmp(known->name, name))
            return known;
    return NULL;
}

static const Reject *find_reject(const char *name)
{
    char file[NAME_MAX + 1];
    (void)snprintf(file, sizeof file, "vinfer-%s.so", name);
    for (int i = 0; i < reject_count; i++)
        if (!strcmp(rejects[i].file, file))
            return &rejects[i];
    return NULL;
}

static int describe_missing(const char *name, VinferError *error)
{
    const Reject *reject = find_reject(name);
    if (reject)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "the module %s cannot be used: %s; build or install it again",
                           reject->file, reject->reason);
    const KnownModule *known = known_module(name);
    if (known)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "the %s backend is not installed, as vinfer was built without %s; "
                           "with micromamba or conda on the PATH, `make build` installs "
                           "conda-forge's %s and builds it",
                           name, known->runtime, known->package);
    vinfer_describe(error, "there is no backend '%s'; dnn_backend may be auto", name);
    for (int i = 0; backend_at(i); i++)
        error_append(error, ", %s", backend_at(i)->name);
    return VINFER_ERROR_USAGE;
}

int backend_find(const VinferBackend **backend, const char *name, VinferError *error)
{
    for (int i = 0; (*backend = backend_at(i)); i++)
        if (!strcmp((*backend)->name, name))
            return VINFER_OK;
    return describe_missing(name, error);
}

int backend_list_devices(const VinferBackend *backend, VinferDevice *devices, VinferError *error)
{
    pthread_mutex_lock(&loading);
    const int count = backend->list_devices(devices, error);
    pthread_mutex_unlock(&loading);
    return count;
}

int backend_probe(const VinferBackend *backend, VinferRuntimeInfo *info, VinferError *error)
{
    pthread_mutex_lock(&loading);
    const int status = backend->probe(info, error);
    pthread_mutex_unlock(&loading);
    return status;
}

int backend_open(const VinferBackend *backend, void **model, const VinferModelConfig *config,
                 VinferModelInfo *info, VinferError *error)
{
    if (find_built_in(backend))
        return backend->open(model, config, info, error);
    pthread_mutex_lock(&loading);
    const int status = backend->open(model, config, info, error);
    pthread_mutex_unlock(&loading);
    return status;
}
