/* Keeps what a driver has compiled in the user's cache folder, in a file for each device and
 * driver. It only saves time, so no failure is reported. */
#pragma once

#include "execute/vulkan/api.h"

/* NULL, and a size of 0, if there is no sound file. The caller frees the data. */
void *disk_cache_load(const VkPhysicalDeviceProperties *device, size_t *size);

void disk_cache_save(const VkPhysicalDeviceProperties *device, const void *data, size_t size);
