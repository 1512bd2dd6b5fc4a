#include "common/runtime.h"

#include <ctype.h>
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "common/versioned.h"

typedef struct LibrarySearch {
    const char *stem, *path;
} LibrarySearch;

static int match_library(struct dl_phdr_info *library, size_t size, void *opaque)
{
    (void)size;
    LibrarySearch *search = opaque;
    const char *slash = strrchr(library->dlpi_name, '/');
    if (slash && !strncmp(slash + 1, search->stem, strlen(search->stem)))
        search->path = library->dlpi_name;
    return search->path != NULL;
}

const char *loaded_library(const char *stem)
{
    LibrarySearch search = {stem, NULL};
    dl_iterate_phdr(match_library, &search);
    return search.path;
}

void *runtime_load(const Runtime *runtime, VinferError *error)
{
    const char *paths[] = {loaded_library(runtime->stem), runtime->built_path, runtime->stem};
    char cause[512] = "";
    void *library = NULL;
    for (int i = 0; i < 3 && !library; i++)
        if (paths[i] && *paths[i] && !(library = dlopen(paths[i], RTLD_LAZY | RTLD_LOCAL)) &&
            !*cause)
            (void)snprintf(cause, sizeof cause, "%s", dlerror());
    if (!library)
        library = open_versioned(runtime->stem);

    for (const Symbol *symbol = runtime->symbols; library && symbol->name; symbol++) {
        void *address = dlsym(library, symbol->name);
        memcpy(symbol->address, (void *)&address, sizeof address);
        if (!address) {
            (void)snprintf(cause, sizeof cause, "this version lacks %s", symbol->name);
            library = NULL;
        }
    }
    if (!library)
        vinfer_describe(error,
                        "%s is not installed (%s); with micromamba or conda on the PATH, `make "
                        "build` installs conda-forge's %s",
                        runtime->title, cause, runtime->package);
    return library;
}

VinferType type_with_code(const int codes[TYPE_COUNT], int code)
{
    for (int type = 0; type < TYPE_COUNT; type++)
        if (codes[type] == code)
            return type;
    return VINFER_TYPE_OTHER;
}

int fail_on_name(const char *role, const char *name, VinferError *error)
{
    return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                       "it reaches only the %ss that a model declares, and '%s' is not one", role,
                       name);
}

int fail_on_rank(const char *name, VinferError *error)
{
    return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED, "'%s' has more than %d dimensions", name,
                       VINFER_MAX_RANK);
}

/* OpenVINO starts each level of a failure with such a line. */
static bool names_source(const char *line, size_t length)
{
    return length && line[length - 1] == ':' && memmem(line, length, "pp:", 3);
}

int fail_with_message(int status, const char *message, VinferError *error)
{
    enum { LIMIT = 1000 }; /* leaves room for what the library adds */
    size_t used = 0;
    while (*message) {
        const size_t length = strcspn(message, "\n");
        for (size_t i = 0; i <= length && used < LIMIT && !names_source(message, length); i++)
            if (i < length && !isspace((unsigned char)message[i]))
                error->message[used++] = message[i];
            else if (used && error->message[used - 1] != ' ')
                error->message[used++] = ' ';
        message += length + (message[length] != 0);
    }
    error->message[used - (used && error->message[used - 1] == ' ')] = 0;
    return status;
}

static bool mentions(const char *message, const char *const *phrases)
{
    for (; *phrases; phrases++)
        if (strstr(message, *phrases))
            return true;
    return false;
}

int status_of_failed_run(const char *message, int otherwise)
{
    static const char *const memory[] = {
        "bad_alloc",        "out of memory",        "Failed to allocate", "allocate memory",
        "Available memory", "ALLOC_FAILED",         "ALLOCATION_FAILURE", "OUT_OF_RESOURCES",
        "OUT_OF_MEMORY",    "OUT_OF_DEVICE_MEMORY", "OUT_OF_HOST_MEMORY", NULL};
    /* These are about the arguments, though they name a driver. */
    static const char *const refusal[] = {"BAD_PARAM", "STATUS_NOT_SUPPORTED", NULL};
    static const char *const device[] = {
        "CUDA error",  "CUDA failure",    "CUDNN_STATUS", "CUBLAS_STATUS", "HIP error",
        "HIP failure", "ZE_RESULT_ERROR", "DEVICE_LOST",  " CL_",          "UR_RESULT_ERROR",
        NULL};
    if (mentions(message, memory))
        return VINFER_ERROR_MEMORY;
    return mentions(message, device) && !mentions(message, refusal) ? VINFER_ERROR_RUNTIME
                                                                    : otherwise;
}
