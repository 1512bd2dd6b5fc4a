/* The Vulkan executor: it runs what the native engine runs, on any GPU with Vulkan 1.2.
 *
 * Every build has it, and one without Vulkan says what it lacks. Every call on an open model is
 * safe from any thread. docs/gpu.md tells how it works. */
#pragma once

#include "execute/executor.h"

extern const Executor vulkan_executor;

typedef struct VulkanSettings {
    int matrix_units;
} VulkanSettings;

/* What the backend has with Vulkan and without. */
extern const VinferOptionGroup vulkan_options;
int vulkan_probe(VinferRuntimeInfo *info, VinferError *error);
int vulkan_describe_devices(VinferDevice devices[VINFER_MAX_DEVICES], VinferError *error);

#define VULKAN_BACKEND_MEMBERS                                                            \
    .abi = VINFER_MODULE_ABI, .name = "vulkan",                                           \
    .formats = VINFER_FORMAT_OPENVINO_IR | VINFER_FORMAT_ONNX | VINFER_FORMAT_TENSORFLOW, \
    .options = &vulkan_options, .probe = vulkan_probe, .list_devices = vulkan_describe_devices

#define VULKAN_ABILITIES \
    (ABILITY_DEVICES | ABILITY_NEEDS_DEVICE | ABILITY_CONVERTS_FRAMES | ABILITY_CHECKS_ITSELF)
