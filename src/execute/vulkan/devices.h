/* The Vulkan devices of this machine, for listing them and for choosing one.
 *
 * This header needs no Vulkan, and its calls exist in every build. The loader is opened on first
 * need, so a machine without one loses nothing else. Safe from any thread. */
#pragma once

#include <stdbool.h>

#include <vinfer/module.h>

/* From the most wanted to the least. */
typedef enum DeviceKind {
    DEVICE_DISCRETE,
    DEVICE_INTEGRATED,
    DEVICE_OTHER, /* such as the GPU of a virtual machine */
    DEVICE_SOFTWARE,
} DeviceKind;

typedef struct VulkanDeviceInfo {
    char name[256];
    char driver[256];     /* its name and version */
    char api_version[32]; /* as "1.4.354" */
    DeviceKind kind;
    int64_t memory; /* bytes in its largest heap */
    bool has_matrix_units;
    const char *lack; /* static: why vinfer cannot use it; NULL if it can */
} VulkanDeviceInfo;

#define INSTALL_A_DRIVER \
    "install your GPU's Vulkan driver: mesa-vulkan-drivers for AMD and Intel, or NVIDIA's own"

enum { MAX_VULKAN_DEVICES = 16 };

/* Gives their number, which is at least 1, with the best device first. VINFER_ERROR_UNSUPPORTED
 * says what is missing, and what to install. */
int vulkan_list_devices(VulkanDeviceInfo devices[MAX_VULKAN_DEVICES], VinferError *error);
