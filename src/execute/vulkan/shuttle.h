/* A buffer on the device with its twin on the host, and the recorded copy from one to the other. */
#pragma once

#include "execute/vulkan/gpu.h"

/* A zeroed one is empty. */
typedef struct Shuttle {
    GpuBuffer host, device;
    Commands copy;
} Shuttle;

/* Makes it hold `size` bytes or more; what it held may be lost. `role` is its direction. */
int shuttle_reserve(Gpu *gpu, Shuttle *shuttle, size_t size, QueueRole role, VinferError *error);
void shuttle_free(Gpu *gpu, Shuttle *shuttle);

/* Makes a buffer on the device that holds this data, and waits for it. */
int upload_for_good(Gpu *gpu, GpuBuffer *buffer, const void *data, size_t size, VinferError *error);
