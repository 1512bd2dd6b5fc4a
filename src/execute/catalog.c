/* The public calls that list the backends. */
#include <string.h>

#include "base/error.h"
#include "execute/format.h"
#include "execute/registry.h"

/* The native engine and the project's modules, installed or not, then modules from elsewhere. */
const char *vinfer_backend_name(int index)
{
    if (index <= 0)
        return index ? NULL : backend_at(0)->name;
    for (const KnownModule *known = known_modules; known->name; known++)
        if (--index == 0)
            return known->name;
    for (int i = 1; backend_at(i); i++)
        if (!known_module(backend_at(i)->name) && --index == 0)
            return backend_at(i)->name;
    return NULL;
}

int vinfer_backend_reads(const char *name, const char *format)
{
    const VinferBackend *backend;
    if (!name || !format)
        return 0;
    const KnownModule *known = known_module(name);
    const unsigned formats = backend_find(&backend, name, NULL) >= 0 ? backend->formats
                             : known                                 ? known->formats
                                                                     : 0;
    for (unsigned bit = 1; bit <= VINFER_FORMAT_OTHER; bit <<= 1)
        if (formats & bit && !strcmp(format_name(bit), format))
            return 1;
    return 0;
}

int vinfer_backend_probe(const char *name, VinferRuntimeInfo *info, VinferError *error)
{
    const VinferBackend *backend;
    VinferError spare;
    if (!name || !info)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "vinfer_backend_probe needs a name, and a place for its result");
    *info = (VinferRuntimeInfo){0};
    TRY(backend_find(&backend, name, error));
    return backend_probe(backend, info, error ? error : &spare);
}

int vinfer_backend_devices(const char *name, VinferDevice devices[VINFER_MAX_DEVICES],
                           VinferError *error)
{
    const VinferBackend *backend;
    VinferError spare;
    if (!name || !devices)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "vinfer_backend_devices needs a name, and a place for its result");
    memset(devices, 0, VINFER_MAX_DEVICES * sizeof *devices);
    TRY(backend_find(&backend, name, error));
    if (backend->abi >= 2 && backend->list_devices)
        return backend_list_devices(backend, devices, error ? error : &spare);

    VinferRuntimeInfo info;
    TRY(vinfer_backend_probe(name, &info, error));
    int count = 0;
    for (char *rest = info.devices, *device;
         count < VINFER_MAX_DEVICES && (device = strtok_r(rest, ",", &rest)); count++)
        (void)snprintf(devices[count].name, sizeof devices->name, "%s",
                       device + strspn(device, " "));
    return count;
}
