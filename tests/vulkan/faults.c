/* A Vulkan layer that makes the one device under it misbehave, and tells what was asked of it.
 *
 * VINFER_FAULT names the fault, and VINFER_FAULT_AT a number for it:
 *   memory      that call, of those that can run out of memory, does
 *   lost        that submission or wait loses the device
 *   miscompile  convolutions get another activation: on the matrix units (1), in the tiled shader
 *               too (2), or in every shader (3)
 *   refuse      the same shaders do not compile
 *   frames      the shader that reads frames (1), or the one that writes them (2), is wrong
 *   shape       its matrices have this shape: M, N and K, in two digits each
 *   gpu         it poses as a discrete GPU with two copy engines, and that many MiB of memory
 * When the device is destroyed, a line of counts goes to standard error. */
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

#include "execute/vulkan/shaders/interface.h"

static PFN_vkGetInstanceProcAddr next_instance_function;
static PFN_vkGetDeviceProcAddr next_device_function;
static PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR next_list_shapes;
static VkInstance the_instance;
static VkDevice the_device;
static atomic_long allocations, uses, alive, submissions, recordings, pipelines, copy_pools, copied;
static atomic_long largest; /* buffer */

#define OF_INSTANCE(name) ((PFN_vk##name)next_instance_function(the_instance, "vk" #name))
#define NEXT(name) ((PFN_vk##name)next_device_function(the_device, "vk" #name))

/* 0 unless it is the fault. */
static long fault(const char *name)
{
    const char *wanted = getenv("VINFER_FAULT"), *at = getenv("VINFER_FAULT_AT");
    return wanted && at && !strcmp(wanted, name) ? strtol(at, NULL, 10) : 0;
}

static bool runs_out(void)
{
    return ++allocations == fault("memory");
}

static bool is_lost(void)
{
    return ++uses >= fault("lost") && fault("lost");
}

static VkResult counted(VkResult result)
{
    alive += result == VK_SUCCESS;
    return result;
}

/* ---- Objects ---- */

#define MAKER(name, Info, Handle)                                                              \
    static VkResult name(VkDevice device, const Info *info, const VkAllocationCallbacks *host, \
                         Handle *handle) /* NOLINT(bugprone-macro-parentheses): a type */      \
    {                                                                                          \
        return runs_out() ? VK_ERROR_OUT_OF_DEVICE_MEMORY                                      \
                          : counted(NEXT(name)(device, info, host, handle));                   \
    }

#define DESTROYER(name, Handle)                                                         \
    static void name(VkDevice device, Handle handle, const VkAllocationCallbacks *host) \
    {                                                                                   \
        alive -= handle != VK_NULL_HANDLE;                                              \
        NEXT(name)(device, handle, host);                                               \
    }

MAKER(AllocateMemory, VkMemoryAllocateInfo, VkDeviceMemory)
MAKER(CreateSemaphore, VkSemaphoreCreateInfo, VkSemaphore)
MAKER(CreateShaderModule, VkShaderModuleCreateInfo, VkShaderModule)
MAKER(CreatePipelineLayout, VkPipelineLayoutCreateInfo, VkPipelineLayout)
MAKER(CreatePipelineCache, VkPipelineCacheCreateInfo, VkPipelineCache)
DESTROYER(FreeMemory, VkDeviceMemory)
DESTROYER(DestroySemaphore, VkSemaphore)
DESTROYER(DestroyShaderModule, VkShaderModule)
DESTROYER(DestroyPipelineLayout, VkPipelineLayout)
DESTROYER(DestroyPipelineCache, VkPipelineCache)
DESTROYER(DestroyBuffer, VkBuffer)
DESTROYER(DestroyCommandPool, VkCommandPool)
DESTROYER(DestroyPipeline, VkPipeline)

static VkResult CreateBuffer(VkDevice device, const VkBufferCreateInfo *info,
                             const VkAllocationCallbacks *host, VkBuffer *buffer)
{
    VkBufferCreateInfo real = *info;
    real.sharingMode = VK_SHARING_MODE_EXCLUSIVE;
    if ((long)info->size > largest)
        largest = (long)info->size;
    if (fault("gpu") && info->sharingMode != VK_SHARING_MODE_CONCURRENT)
        return VK_ERROR_UNKNOWN;
    return runs_out() ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                      : counted(NEXT(CreateBuffer)(device, &real, host, buffer));
}

static VkResult CreateCommandPool(VkDevice device, const VkCommandPoolCreateInfo *info,
                                  const VkAllocationCallbacks *host, VkCommandPool *pool)
{
    VkCommandPoolCreateInfo real = *info;
    real.queueFamilyIndex = 0;
    copy_pools += info->queueFamilyIndex != 0;
    return runs_out() ? VK_ERROR_OUT_OF_HOST_MEMORY
                      : counted(NEXT(CreateCommandPool)(device, &real, host, pool));
}

/* Changes the constants as the fault says. False if the shader is not to compile. */
static bool spoil(int *constants)
{
    const int rank = constants[CONSTANT_M] ? 1 : constants[CONSTANT_ROWS] ? 2 : 3;
    if (rank <= fault("miscompile") && constants[CONSTANT_LINKS])
        constants[CONSTANT_LINKS] = LINK_SIGMOID;
    static atomic_long converters; /* the test's model has no step of this kind */
    if (constants[CONSTANT_KIND] == PORT_PIXELS && ++converters == fault("frames"))
        constants[CONSTANT_KIND] = PORT_PHASES;
    return rank > fault("refuse");
}

static VkResult CreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                       const VkComputePipelineCreateInfo *info,
                                       const VkAllocationCallbacks *host, VkPipeline *pipeline)
{
    VkComputePipelineCreateInfo real = *info;
    VkSpecializationInfo special = *info->stage.pSpecializationInfo;
    int constants[CONSTANT_COUNT];
    special.pData = memcpy(constants, special.pData, sizeof constants);
    real.stage.pSpecializationInfo = &special;
    pipelines++;
    if (!spoil(constants))
        return VK_ERROR_UNKNOWN;
    return runs_out()
               ? VK_ERROR_OUT_OF_HOST_MEMORY
               : counted(NEXT(CreateComputePipelines)(device, cache, count, &real, host, pipeline));
}

/* ---- Commands ---- */

/* The bytes that each command buffer copies. Each test has far fewer than this. */
static struct {
    _Atomic(VkCommandBuffer) commands;
    atomic_long bytes;
} copies[4096];
static atomic_int copy_count;

static atomic_long *bytes_of(VkCommandBuffer commands)
{
    for (int i = 0; i < copy_count; i++)
        if (copies[i].commands == commands)
            return &copies[i].bytes;
    const int at = copy_count++;
    copies[at].commands = commands;
    return &copies[at].bytes;
}

static VkResult BeginCommandBuffer(VkCommandBuffer commands, const VkCommandBufferBeginInfo *info)
{
    recordings++;
    *bytes_of(commands) = 0;
    return runs_out() ? VK_ERROR_OUT_OF_HOST_MEMORY : NEXT(BeginCommandBuffer)(commands, info);
}

static void CmdCopyBuffer(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count,
                          const VkBufferCopy *regions)
{
    *bytes_of(commands) += (long)regions->size;
    NEXT(CmdCopyBuffer)(commands, from, to, count, regions);
}

static VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *info, VkFence fence)
{
    long bytes = 0;
    for (uint32_t i = 0; i < info->commandBufferCount; i++)
        bytes += *bytes_of(info->pCommandBuffers[i]);
    copied += bytes;
    submissions += !bytes;
    return is_lost()    ? VK_ERROR_DEVICE_LOST
           : runs_out() ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                        : NEXT(QueueSubmit)(queue, count, info, fence);
}

static VkResult WaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout)
{
    return is_lost() ? VK_ERROR_DEVICE_LOST : NEXT(WaitSemaphores)(device, info, timeout);
}

/* ---- Posing as a GPU: every queue is really the first ---- */

static void GetPhysicalDeviceProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *all)
{
    OF_INSTANCE(GetPhysicalDeviceProperties2)(device, all);
    if (!fault("gpu"))
        return;
    all->properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    (void)snprintf(all->properties.deviceName, VK_MAX_PHYSICAL_DEVICE_NAME_SIZE, "Abacus 9000");
}

static void GetPhysicalDeviceMemoryProperties(VkPhysicalDevice device,
                                              VkPhysicalDeviceMemoryProperties *memory)
{
    OF_INSTANCE(GetPhysicalDeviceMemoryProperties)(device, memory);
    if (fault("gpu"))
        memory->memoryHeaps[0].size = (VkDeviceSize)fault("gpu") << 20;
}

static void GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice device, uint32_t *count,
                                                   VkQueueFamilyProperties *families)
{
    const uint32_t room = families ? *count : 0;
    OF_INSTANCE(GetPhysicalDeviceQueueFamilyProperties)(device, count, families);
    if (fault("gpu") && room > *count)
        families[(*count)++] =
            (VkQueueFamilyProperties){.queueFlags = VK_QUEUE_TRANSFER_BIT, .queueCount = 2};
}

static VkResult
GetPhysicalDeviceCooperativeMatrixPropertiesKHR(VkPhysicalDevice device, uint32_t *count,
                                                VkCooperativeMatrixPropertiesKHR *shapes)
{
    const VkResult result = next_list_shapes(device, count, shapes);
    for (uint32_t i = 0; shapes && fault("shape") && i < *count; i++) {
        shapes[i].MSize = fault("shape") / 10000;
        shapes[i].NSize = fault("shape") / 100 % 100;
        shapes[i].KSize = fault("shape") % 100;
    }
    return result;
}

static void GetDeviceQueue(VkDevice device, uint32_t family, uint32_t index, VkQueue *queue)
{
    (void)family;
    (void)index;
    NEXT(GetDeviceQueue)(device, 0, 0, queue);
}

/* ---- The chain of layers ---- */

static void *find_link(const void *chain, VkStructureType type)
{
    const VkLayerInstanceCreateInfo *link = chain; /* a device's begins alike */
    while (link->sType != type || link->function != VK_LAYER_LINK_INFO)
        link = link->pNext;
    return (void *)link;
}

static VkResult CreateInstance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *host,
                               VkInstance *instance)
{
    VkLayerInstanceCreateInfo *link =
        find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    next_instance_function = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    the_instance = VK_NULL_HANDLE;
    const VkResult result = OF_INSTANCE(CreateInstance)(info, host, instance);
    the_instance = *instance;
    if (result == VK_SUCCESS)
        next_list_shapes = OF_INSTANCE(GetPhysicalDeviceCooperativeMatrixPropertiesKHR);
    return result;
}

static VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                             const VkAllocationCallbacks *host, VkDevice *device)
{
    VkLayerDeviceCreateInfo *link =
        find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    next_device_function = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkDeviceQueueCreateInfo first = *info->pQueueCreateInfos;
    first.queueFamilyIndex = 0;
    first.queueCount = 1;
    VkDeviceCreateInfo real = *info;
    real.queueCreateInfoCount = 1;
    real.pQueueCreateInfos = &first;
    const VkResult result = OF_INSTANCE(CreateDevice)(physical, &real, host, device);
    the_device = *device;
    return result;
}

static void DestroyDevice(VkDevice device, const VkAllocationCallbacks *host)
{
    (void)fprintf(stderr,
                  "device: alive=%ld allocations=%ld uses=%ld submissions=%ld recordings=%ld "
                  "pipelines=%ld copy_pools=%ld copied=%ld largest=%ld\n",
                  alive, allocations, uses, submissions, recordings, pipelines, copy_pools, copied,
                  largest);
    NEXT(DestroyDevice)(device, host);
}

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name);

static PFN_vkVoidFunction find_own(const char *name)
{
#define OWN(function) {"vk" #function, (PFN_vkVoidFunction)(function)},
    static const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } own[] = {
        // clang-format off
        OWN(AllocateMemory) OWN(FreeMemory) OWN(CreateSemaphore) OWN(DestroySemaphore)
        OWN(CreateShaderModule) OWN(DestroyShaderModule) OWN(CreatePipelineLayout)
        OWN(DestroyPipelineLayout) OWN(CreatePipelineCache) OWN(DestroyPipelineCache)
        OWN(CreateBuffer) OWN(DestroyBuffer) OWN(CreateCommandPool) OWN(DestroyCommandPool)
        OWN(CreateComputePipelines) OWN(DestroyPipeline) OWN(BeginCommandBuffer) OWN(CmdCopyBuffer)
        OWN(QueueSubmit) OWN(WaitSemaphores) OWN(GetPhysicalDeviceProperties2)
        OWN(GetPhysicalDeviceMemoryProperties) OWN(GetPhysicalDeviceQueueFamilyProperties)
        OWN(GetDeviceQueue) OWN(CreateInstance) OWN(CreateDevice) OWN(DestroyDevice)
        OWN(GetDeviceProcAddr) OWN(GetPhysicalDeviceCooperativeMatrixPropertiesKHR)
        // clang-format on
    };
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        if (!strcmp(own[i].name, name))
            return own[i].function;
    return NULL;
}

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name)
{
    return find_own(name) ? find_own(name) : next_device_function(device, name);
}

static PFN_vkVoidFunction GetInstanceProcAddr(VkInstance instance, const char *name)
{
    return find_own(name) ? find_own(name) : next_instance_function(instance, name);
}

__attribute__((visibility("default"))) VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
    pVersionStruct->loaderLayerInterfaceVersion = 2;
    pVersionStruct->pfnGetInstanceProcAddr = GetInstanceProcAddr;
    pVersionStruct->pfnGetDeviceProcAddr = GetDeviceProcAddr;
    pVersionStruct->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
