/* What a physical device is and what it can do. Every limit that the executor relies on is asked
 * for here. */
#pragma once

#include "execute/vulkan/api.h"
#include "execute/vulkan/devices.h"
#include "execute/vulkan/shaders/interface.h"

/* A product of f16 matrices, m x k by k x n, summed in f32. All 0 for a device without one. */
typedef struct MatrixShape {
    int m, n, k;
} MatrixShape;

typedef struct PhysicalDevice {
    VkPhysicalDevice handle;
    VulkanDeviceInfo info;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceMemoryProperties memory;
    VkDeviceSize largest_allocation;
    VkDriverId driver;
    int subgroup_size;
    bool can_fix_subgroup_size;
    MatrixShape matrix;
} PhysicalDevice;

/* `wanted` is NULL for the best, "gpu" for the best that is not software, "cpu" for one that is, or
 * part of a name. `index` counts among those that match. The refusal lists what was found. */
int physical_choose(PhysicalDevice *chosen, const Vulkan *vk, const char *wanted, int index,
                    VinferError *error);
