/* A runtime's devices: those that it has, and the usual ones that it lacks, each with what to
 * install. One list serves `vinfer backends` and the error for a device that is not there. */
#pragma once

#include "common/runtime.h"

/* Starts zeroed. */
typedef struct DeviceList {
    VinferDevice items[VINFER_MAX_DEVICES];
    int count;
} DeviceList;

void devices_add(DeviceList *list, const char *name, const char *description);
void devices_add_missing(DeviceList *list, const char *name, const char *advice);

/* Adds cuda:0, cuda:1 and so on, as NVIDIA's driver has them, and gives their number. With none,
 * adds a missing `cuda`. `has_cuda` tells whether the runtime was built for it. */
int devices_add_cuda(DeviceList *list, bool has_cuda);

/* For VinferRuntimeInfo.devices: the names of those that are there. */
void devices_join(const DeviceList *list, char *names, size_t size);

/* For VinferBackend.list_devices. */
int devices_copy(VinferDevice *devices, const DeviceList *list);

/* Splits "gpu", "cuda" or "cuda:1", in any letter case. False for any other device. */
bool parse_gpu(const VinferModelConfig *config, int *index);

/* Describes the failure, with the advice for the device that was wanted, and gives its status. */
int fail_on_device(const VinferModelConfig *config, const DeviceList *list, VinferError *error);
