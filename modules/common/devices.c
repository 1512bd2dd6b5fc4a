#include "common/devices.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void add(DeviceList *list, const char *name, const char *description, bool is_missing)
{
    if (list->count == VINFER_MAX_DEVICES)
        return;
    VinferDevice *device = &list->items[list->count++];
    (void)snprintf(device->name, sizeof device->name, "%s", name);
    (void)snprintf(device->description, sizeof device->description, "%s", description);
    device->is_missing = is_missing;
}

void devices_add(DeviceList *list, const char *name, const char *description)
{
    add(list, name, description, false);
}

void devices_add_missing(DeviceList *list, const char *name, const char *advice)
{
    add(list, name, advice, true);
}

/* Asks the driver itself, since a runtime that was built for CUDA offers it with or without a GPU.
 * The calls are those of cuda.h; each gives 0 for success. */
static int add_drivers_devices(DeviceList *list, void *driver)
{
    int (*init)(unsigned), (*get_count)(int *), (*get)(int *, int), (*get_name)(char *, int, int);
    *(void **)&init = dlsym(driver, "cuInit");
    *(void **)&get_count = dlsym(driver, "cuDeviceGetCount");
    *(void **)&get = dlsym(driver, "cuDeviceGet");
    *(void **)&get_name = dlsym(driver, "cuDeviceGetName");
    int count = 0;
    if (!init || !get_count || !get || !get_name || init(0) || get_count(&count))
        return 0;
    for (int i = 0, device; i < count; i++) {
        char name[32], product[256] = "";
        (void)snprintf(name, sizeof name, "cuda:%d", i);
        if (!get(&device, i))
            get_name(product, sizeof product - 1, device);
        devices_add(list, name, product);
    }
    return count;
}

int devices_add_cuda(DeviceList *list, bool has_cuda)
{
    void *driver = has_cuda ? dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) : NULL;
    const int count = driver ? add_drivers_devices(list, driver) : 0;
    if (!count)
        devices_add_missing(
            list, "cuda",
            !has_cuda ? "this is the runtime's CPU build; `make build GPU=cuda` installs CUDA's"
            : !driver ? "install NVIDIA's driver, which has libcuda.so.1"
                      : "NVIDIA's driver finds no GPU; see nvidia-smi, and CUDA_VISIBLE_DEVICES");
    return count;
}

void devices_join(const DeviceList *list, char *names, size_t size)
{
    names[0] = 0;
    for (int i = 0; i < list->count; i++) {
        const size_t used = strlen(names);
        if (!list->items[i].is_missing &&
            snprintf(names + used, size - used, "%s%s", used ? ", " : "", list->items[i].name) >=
                (int)(size - used))
            names[used] = 0; /* a name is never cut */
    }
}

int devices_copy(VinferDevice *devices, const DeviceList *list)
{
    memcpy(devices, list->items, list->count * sizeof *devices);
    return list->count;
}

/* Whether `device` is of this kind, whatever number follows. */
static bool is_kind(const char *device, const char *kind)
{
    const size_t length = strcspn(device, ":.");
    return length == strlen(kind) && !strncasecmp(device, kind, length);
}

static bool is_gpu(const char *device)
{
    return is_kind(device, "gpu") || is_kind(device, "cuda");
}

bool parse_gpu(const VinferModelConfig *config, int *index)
{
    if (!is_gpu(config->device))
        return false;
    const char *number = config->device + strcspn(config->device, ":.");
    *index = config->device_id;
    if (!*number++)
        return true;
    char *end;
    const long value = strtol(number, &end, 10);
    *index = (int)value;
    return isdigit((unsigned char)*number) && !*end && value < 1024;
}

int fail_on_device(const VinferModelConfig *config, const DeviceList *list, VinferError *error)
{
    const char *wanted = config->device ? config->device : "cpu", *advice = NULL;
    char id[32] = "", names[256];
    if (config->device_id)
        (void)snprintf(id, sizeof id, " with device_id=%d", config->device_id);
    devices_join(list, names, sizeof names);
    for (const VinferDevice *device = list->items; device < list->items + list->count; device++)
        if (device->is_missing &&
            (is_kind(wanted, device->name) || (is_kind(wanted, "gpu") && is_gpu(device->name))))
            advice = device->description;
    return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                       "it has no device '%s'%s; its devices are: %s%s%s%s", wanted, id, names,
                       advice ? " (" : "", advice ? advice : "", advice ? ")" : "");
}
