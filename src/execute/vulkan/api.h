/* Vulkan's functions, from a loader that is opened at run time, and its failures as vinfer's. */
#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "base/error.h"

#define INSTANCE_FUNCTIONS(F)                 \
    F(DestroyInstance)                        \
    F(EnumeratePhysicalDevices)               \
    F(EnumerateDeviceExtensionProperties)     \
    F(GetPhysicalDeviceProperties2)           \
    F(GetPhysicalDeviceFeatures2)             \
    F(GetPhysicalDeviceMemoryProperties)      \
    F(GetPhysicalDeviceQueueFamilyProperties) \
    F(CreateDevice)                           \
    F(GetDeviceProcAddr)

#define DEVICE_FUNCTIONS(F)        \
    F(DestroyDevice)               \
    F(GetDeviceQueue)              \
    F(DeviceWaitIdle)              \
    F(QueueSubmit)                 \
    F(CreateSemaphore)             \
    F(DestroySemaphore)            \
    F(WaitSemaphores)              \
    F(CreateBuffer)                \
    F(DestroyBuffer)               \
    F(GetBufferMemoryRequirements) \
    F(GetBufferDeviceAddress)      \
    F(AllocateMemory)              \
    F(FreeMemory)                  \
    F(BindBufferMemory)            \
    F(MapMemory)                   \
    F(CreateShaderModule)          \
    F(DestroyShaderModule)         \
    F(CreatePipelineLayout)        \
    F(DestroyPipelineLayout)       \
    F(CreatePipelineCache)         \
    F(DestroyPipelineCache)        \
    F(GetPipelineCacheData)        \
    F(CreateComputePipelines)      \
    F(DestroyPipeline)             \
    F(CreateCommandPool)           \
    F(DestroyCommandPool)          \
    F(AllocateCommandBuffers)      \
    F(BeginCommandBuffer)          \
    F(EndCommandBuffer)            \
    F(CmdBindPipeline)             \
    F(CmdPushConstants)            \
    F(CmdDispatch)                 \
    F(CmdFillBuffer)               \
    F(CmdCopyBuffer)               \
    F(CmdPipelineBarrier)

/* An instance. The functions of a device are set once it has one. */
typedef struct Vulkan {
    VkInstance instance;
    PFN_vkGetInstanceProcAddr GetInstanceProcAddr;
#define DECLARE(name) PFN_vk##name name;
    INSTANCE_FUNCTIONS(DECLARE)
    DEVICE_FUNCTIONS(DECLARE)
#undef DECLARE
} Vulkan;

/* VINFER_ERROR_UNSUPPORTED where there is no loader or no driver. */
int vulkan_open(Vulkan *vk, VinferError *error);
void vulkan_load_device(Vulkan *vk, VkDevice device);
void vulkan_close(Vulkan *vk);

int vulkan_no_driver(VinferError *error);

/* Describes a failed result of `action`, such as "allocating memory". */
void vulkan_describe(VkResult result, const char *action, VinferError *error);

/* The status for a call's result. */
static inline int vulkan_check(VkResult result, const char *action, VinferError *error)
{
    if (result >= VK_SUCCESS)
        return VINFER_OK;
    vulkan_describe(result, action, error);
    return result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY
               ? VINFER_ERROR_MEMORY
               : VINFER_ERROR_RUNTIME;
}
