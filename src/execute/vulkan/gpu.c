#include "execute/vulkan/gpu.h"

#include "base/numbers.h"

enum { MAX_FAMILIES = 16 };

/* ---- Opening ---- */

/* Computing takes the first family that can. Copies take queues of other families: best of all
 * those that can do nothing else, which are a GPU's copy engines. */
static int choose_queues(Gpu *gpu, VinferError *error)
{
    VkQueueFamilyProperties families[MAX_FAMILIES];
    uint32_t count = MAX_FAMILIES, computing = 0;
    gpu->vk.GetPhysicalDeviceQueueFamilyProperties(gpu->physical.handle, &count, families);
    while (computing < count && !(families[computing].queueFlags & VK_QUEUE_COMPUTE_BIT))
        computing++;
    if (computing == count)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED, "%s cannot run compute shaders",
                           gpu->physical.info.name);
    for (int role = 0; role < QUEUE_ROLES; role++)
        gpu->queues[role].family = computing;

    const VkQueueFlags abilities = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT |
                                   VK_QUEUE_TRANSFER_BIT | VK_QUEUE_SPARSE_BINDING_BIT;
    GpuQueue *copiers[] = {&gpu->queues[QUEUE_UPLOAD], &gpu->queues[QUEUE_DOWNLOAD]};
    for (int computes = 0, found = 0; computes <= 1; computes++)
        for (uint32_t family = 0; family < count; family++) {
            const VkQueueFlags flags = families[family].queueFlags & ~VK_QUEUE_PROTECTED_BIT;
            const bool suits = computes ? flags & VK_QUEUE_COMPUTE_BIT
                                        : flags & VK_QUEUE_TRANSFER_BIT && !(flags & ~abilities) &&
                                              !(flags & VK_QUEUE_COMPUTE_BIT);
            for (uint32_t index = 0; suits && family != computing && found < COUNT_OF(copiers) &&
                                     index < families[family].queueCount;
                 index++)
                *copiers[found++] = (GpuQueue){.family = family, .index = index};
        }
    return VINFER_OK;
}

static void list_queues(Gpu *gpu, VkDeviceQueueCreateInfo requests[QUEUE_ROLES])
{
    static const float priorities[QUEUE_ROLES] = {0.5f, 0.5f, 0.5f};
    for (const GpuQueue *queue = gpu->queues; queue < gpu->queues + QUEUE_ROLES; queue++) {
        uint32_t at = 0;
        while (at < gpu->family_count && gpu->families[at] != queue->family)
            at++;
        gpu->family_count += at == gpu->family_count;
        gpu->families[at] = queue->family;
        requests[at] = (VkDeviceQueueCreateInfo){
            .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
            .queueFamilyIndex = queue->family,
            .queueCount = queue->index + 1,
            .pQueuePriorities = priorities,
        };
    }
}

static int create_device(Gpu *gpu, VinferError *error)
{
    VkDeviceQueueCreateInfo requests[QUEUE_ROLES];
    list_queues(gpu, requests);
    VkPhysicalDeviceVulkan12Features features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .bufferDeviceAddress = VK_TRUE,
        .timelineSemaphore = VK_TRUE,
    };
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = &features,
                               .queueCreateInfoCount = gpu->family_count,
                               .pQueueCreateInfos = requests};
#ifdef VINFER_MATRIX_SHADER
    const char *const extension = VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME;
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
        .cooperativeMatrix = VK_TRUE};
    VkPhysicalDeviceVulkan13Features subgroups = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
        .pNext = &matrix,
        .subgroupSizeControl = VK_TRUE,
        .computeFullSubgroups = VK_TRUE};
    if (gpu->physical.info.has_matrix_units) {
        features.pNext = &subgroups;
        features.shaderFloat16 = features.vulkanMemoryModel = VK_TRUE;
        info.enabledExtensionCount = 1;
        info.ppEnabledExtensionNames = &extension;
    }
#endif
    VkDevice device;
    TRY(vulkan_check(gpu->vk.CreateDevice(gpu->physical.handle, &info, NULL, &device),
                     "opening the device", error));
    vulkan_load_device(&gpu->vk, gpu->device = device);
    return VINFER_OK;
}

int gpu_open(Gpu *gpu, const char *wanted, int index, VinferError *error)
{
    *gpu = (Gpu){0};
    pthread_mutex_init(&gpu->submitting, NULL);
    TRY(vulkan_open(&gpu->vk, error));
    TRY(physical_choose(&gpu->physical, &gpu->vk, wanted, index, error));
    TRY(choose_queues(gpu, error));
    TRY(create_device(gpu, error));
    const VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                            .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                        .pNext = &type};
    for (GpuQueue *queue = gpu->queues; queue < gpu->queues + QUEUE_ROLES; queue++) {
        gpu->vk.GetDeviceQueue(gpu->device, queue->family, queue->index, &queue->handle);
        VkSemaphore timeline;
        TRY(vulkan_check(gpu->vk.CreateSemaphore(gpu->device, &info, NULL, &timeline),
                         "opening the device", error));
        queue->timeline = timeline;
    }
    return VINFER_OK;
}

void gpu_close(Gpu *gpu)
{
    if (gpu->device) {
        gpu_drain(gpu);
        for (int role = 0; role < QUEUE_ROLES; role++)
            gpu->vk.DestroySemaphore(gpu->device, gpu->queues[role].timeline, NULL);
        gpu->vk.DestroyDevice(gpu->device, NULL);
    }
    vulkan_close(&gpu->vk);
    pthread_mutex_destroy(&gpu->submitting);
}

/* ---- Memory ---- */

size_t gpu_buffer_limit(const Gpu *gpu)
{
    const VkDeviceSize allowed = gpu->physical.largest_allocation;
    return allowed < INT32_MAX ? allowed : INT32_MAX; /* shaders count in ints */
}

size_t gpu_buffer_target(const Gpu *gpu)
{
    const size_t range = gpu->physical.properties.limits.maxStorageBufferRange;
    return range < gpu_buffer_limit(gpu) ? range : gpu_buffer_limit(gpu);
}

/* Vulkan orders the types so that the first with some properties has the fewest others. It promises
 * one that is on the device, and one that the host sees coherently. */
static uint32_t memory_type(const Gpu *gpu, uint32_t allowed, MemoryUse use)
{
    const VkMemoryPropertyFlags mapped =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkMemoryPropertyFlags choices[][2] = {
        [MEMORY_ON_DEVICE] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0},
        [MEMORY_TO_UPLOAD] = {mapped, mapped},
        [MEMORY_TO_DOWNLOAD] = {mapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, mapped},
    };
    const VkPhysicalDeviceMemoryProperties *memory = &gpu->physical.memory;
    for (int choice = 0; choice < 2; choice++)
        for (uint32_t type = 0; type < memory->memoryTypeCount; type++)
            if (allowed >> type & 1 &&
                !(choices[use][choice] & ~memory->memoryTypes[type].propertyFlags))
                return type;
    return 0;
}

static int create_buffer(Gpu *gpu, GpuBuffer *buffer, MemoryUse use, VinferError *error)
{
    static const char action[] = "allocating a buffer";
    const Vulkan *vk = &gpu->vk;
    const bool on_device = use == MEMORY_ON_DEVICE;
    const VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = buffer->size,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 (on_device ? VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                                  VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
                            : 0),
        .sharingMode =
            gpu->family_count > 1 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
        .queueFamilyIndexCount = gpu->family_count,
        .pQueueFamilyIndices = gpu->families,
    };
    VkBuffer handle;
    TRY(vulkan_check(vk->CreateBuffer(gpu->device, &info, NULL, &handle), action, error));
    buffer->handle = handle;

    VkMemoryRequirements needs;
    vk->GetBufferMemoryRequirements(gpu->device, handle, &needs);
    const VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                             .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo wanted = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .pNext = on_device ? &flags : NULL,
        .allocationSize = needs.size,
        .memoryTypeIndex = memory_type(gpu, needs.memoryTypeBits, use),
    };
    VkDeviceMemory memory;
    TRY(vulkan_check(vk->AllocateMemory(gpu->device, &wanted, NULL, &memory), action, error));
    buffer->memory = memory;
    TRY(vulkan_check(vk->BindBufferMemory(gpu->device, handle, memory, 0), action, error));
    if (!on_device)
        return vulkan_check(
            vk->MapMemory(gpu->device, memory, 0, VK_WHOLE_SIZE, 0, (void **)&buffer->data), action,
            error);
    buffer->address = vk->GetBufferDeviceAddress(
        gpu->device, &(VkBufferDeviceAddressInfo){
                         .sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = handle});
    return VINFER_OK;
}

int gpu_create_buffer(Gpu *gpu, GpuBuffer *buffer, size_t size, MemoryUse use, VinferError *error)
{
    *buffer = (GpuBuffer){.size = size};
    const int status =
        size <= gpu_buffer_limit(gpu)
            ? create_buffer(gpu, buffer, use, error)
            : VINFER_FAIL(error, VINFER_ERROR_MEMORY,
                          "a buffer of %zu MiB is more than %s can hold in one; lower tile=, or "
                          "scale the video down",
                          size >> 20, gpu->physical.info.name);
    if (status < 0)
        gpu_free_buffer(gpu, buffer);
    return status;
}

void gpu_free_buffer(Gpu *gpu, GpuBuffer *buffer)
{
    if (buffer->handle)
        gpu->vk.DestroyBuffer(gpu->device, buffer->handle, NULL);
    if (buffer->memory)
        gpu->vk.FreeMemory(gpu->device, buffer->memory, NULL);
    *buffer = (GpuBuffer){0};
}

/* ---- Commands ---- */

static const char recording[] = "recording commands";

static int begin_commands(Gpu *gpu, Commands *commands, QueueRole role, VinferError *error)
{
    const VkCommandPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = gpu->queues[role].family};
    VkCommandPool pool;
    TRY(vulkan_check(gpu->vk.CreateCommandPool(gpu->device, &info, NULL, &pool), recording, error));
    commands->pool = pool;
    const VkCommandBufferAllocateInfo wanted = {.sType =
                                                    VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                .commandPool = pool,
                                                .commandBufferCount = 1};
    TRY(vulkan_check(gpu->vk.AllocateCommandBuffers(gpu->device, &wanted, &commands->handle),
                     recording, error));
    const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                            .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
    return vulkan_check(gpu->vk.BeginCommandBuffer(commands->handle, &begin), recording, error);
}

int gpu_begin_commands(Gpu *gpu, Commands *commands, QueueRole role, VinferError *error)
{
    gpu_free_commands(gpu, commands);
    const int status = begin_commands(gpu, commands, role, error);
    if (status < 0)
        gpu_free_commands(gpu, commands);
    return status;
}

int gpu_end_commands(Gpu *gpu, Commands *commands, VinferError *error)
{
    const int status = vulkan_check(gpu->vk.EndCommandBuffer(commands->handle), recording, error);
    if (status < 0)
        gpu_free_commands(gpu, commands);
    return status;
}

void gpu_free_commands(Gpu *gpu, Commands *commands)
{
    if (commands->pool)
        gpu->vk.DestroyCommandPool(gpu->device, commands->pool, NULL);
    *commands = (Commands){0};
}

int gpu_submit(Gpu *gpu, QueueRole role, const VkCommandBuffer *commands, int count, uint64_t after,
               uint64_t *ticket, VinferError *error)
{
    GpuQueue *queue = &gpu->queues[role];
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    pthread_mutex_lock(&gpu->submitting);
    *ticket = queue->last_ticket + 1;
    const VkTimelineSemaphoreSubmitInfo values = {
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = after > 0,
        .pWaitSemaphoreValues = &after,
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = ticket,
    };
    const VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
        .pNext = &values,
        .waitSemaphoreCount = after > 0,
        .pWaitSemaphores = after ? &queue[-1].timeline : NULL,
        .pWaitDstStageMask = &stage,
        .commandBufferCount = count,
        .pCommandBuffers = commands,
        .signalSemaphoreCount = 1,
        .pSignalSemaphores = &queue->timeline,
    };
    const VkResult result = gpu->vk.QueueSubmit(queue->handle, 1, &info, VK_NULL_HANDLE);
    queue->last_ticket += result == VK_SUCCESS;
    pthread_mutex_unlock(&gpu->submitting);
    return vulkan_check(result, "starting the model", error);
}

int gpu_wait(Gpu *gpu, QueueRole role, uint64_t ticket, VinferError *error)
{
    const VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                      .semaphoreCount = 1,
                                      .pSemaphores = &gpu->queues[role].timeline,
                                      .pValues = &ticket};
    return vulkan_check(gpu->vk.WaitSemaphores(gpu->device, &info, UINT64_MAX), "running the model",
                        error);
}

void gpu_drain(Gpu *gpu)
{
    pthread_mutex_lock(&gpu->submitting);
    (void)gpu->vk.DeviceWaitIdle(gpu->device); /* a lost device uses nothing any more */
    pthread_mutex_unlock(&gpu->submitting);
}
