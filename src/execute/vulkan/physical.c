#include "execute/vulkan/physical.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"

#ifdef VINFER_MATRIX_SHADER
static bool has_extension(const Vulkan *vk, VkPhysicalDevice device, const char *name)
{
    uint32_t count = 0;
    vk->EnumerateDeviceExtensionProperties(device, NULL, &count, NULL);
    VkExtensionProperties *extensions = calloc(count + 1, sizeof *extensions);
    bool found = false;
    if (extensions && vk->EnumerateDeviceExtensionProperties(device, NULL, &count, extensions) >= 0)
        for (uint32_t i = 0; i < count; i++)
            found |= !strcmp(extensions[i].extensionName, name);
    free(extensions);
    return found;
}

static bool has_matrix_features(const Vulkan *vk, const PhysicalDevice *device)
{
    if (device->properties.apiVersion < VK_API_VERSION_1_3 ||
        !has_extension(vk, device->handle, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME))
        return false;
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
    VkPhysicalDeviceVulkan12Features features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .pNext = &matrix};
    vk->GetPhysicalDeviceFeatures2(
        device->handle,
        &(VkPhysicalDeviceFeatures2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     .pNext = &features});
    const VkPhysicalDeviceLimits *limits = &device->properties.limits;
    const uint32_t threads = MATRIX_SUBGROUPS * device->subgroup_size;
    return matrix.cooperativeMatrix && features.shaderFloat16 && features.vulkanMemoryModel &&
           threads <= limits->maxComputeWorkGroupInvocations &&
           threads <= limits->maxComputeWorkGroupSize[0];
}

/* The shader moves halves eight at a time, and keeps sixteen sums in registers. */
static bool suits_shader(const VkCooperativeMatrixPropertiesKHR *shape)
{
    return shape->AType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
           shape->BType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
           shape->CType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
           shape->ResultType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
           shape->scope == VK_SCOPE_SUBGROUP_KHR && !shape->saturatingAccumulation &&
           shape->KSize % 8 == 0 && shape->NSize % 4 == 0 && shape->MSize <= 16 &&
           shape->NSize <= 16 && shape->KSize <= 32;
}

/* The largest that suits. */
static void find_matrix_shape(const Vulkan *vk, PhysicalDevice *device)
{
    /* With subgroups of 16, lavapipe offers its matrices and then crashes as it compiles them,
     * where no self-check can help. */
    if (!has_matrix_features(vk, device) ||
        (device->driver == VK_DRIVER_ID_MESA_LLVMPIPE && device->subgroup_size != 8))
        return;
    VkPhysicalDeviceVulkan13Properties subgroups = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
    vk->GetPhysicalDeviceProperties2(
        device->handle,
        &(VkPhysicalDeviceProperties2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &subgroups});
    device->can_fix_subgroup_size =
        subgroups.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT &&
        subgroups.maxComputeWorkgroupSubgroups >= MATRIX_SUBGROUPS;

    VkCooperativeMatrixPropertiesKHR shapes[64];
    uint32_t count = COUNT_OF(shapes);
    for (uint32_t i = 0; i < count; i++)
        shapes[i] = (VkCooperativeMatrixPropertiesKHR){
            .sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    const PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR list =
        (PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)vk->GetInstanceProcAddr(
            vk->instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    if (!list || list(device->handle, &count, shapes) < 0)
        return;
    MatrixShape *best = &device->matrix;
    for (const VkCooperativeMatrixPropertiesKHR *shape = shapes; shape < shapes + count; shape++)
        if (suits_shader(shape) &&
            (int)(shape->MSize * shape->NSize * shape->KSize) > best->m * best->n * best->k)
            *best = (MatrixShape){(int)shape->MSize, (int)shape->NSize, (int)shape->KSize};
    device->info.has_matrix_units = best->m > 0;
}
#endif

static DeviceKind kind_of(VkPhysicalDeviceType type)
{
    return type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU     ? DEVICE_DISCRETE
           : type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ? DEVICE_INTEGRATED
           : type == VK_PHYSICAL_DEVICE_TYPE_CPU            ? DEVICE_SOFTWARE
                                                            : DEVICE_OTHER;
}

/* What can be asked only of Vulkan 1.2. */
static void examine_further(const Vulkan *vk, PhysicalDevice *device)
{
    VkPhysicalDeviceVulkan12Properties driver = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
    VkPhysicalDeviceVulkan11Properties limits = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, .pNext = &driver};
    vk->GetPhysicalDeviceProperties2(
        device->handle,
        &(VkPhysicalDeviceProperties2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &limits});
    device->largest_allocation = limits.maxMemoryAllocationSize;
    device->driver = driver.driverID;
    device->subgroup_size = (int)limits.subgroupSize;
    (void)snprintf(device->info.driver, sizeof device->info.driver, "%.100s %.150s",
                   driver.driverName, driver.driverInfo);

    VkPhysicalDeviceVulkan12Features features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    vk->GetPhysicalDeviceFeatures2(
        device->handle,
        &(VkPhysicalDeviceFeatures2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     .pNext = &features});
    if (!features.bufferDeviceAddress)
        device->info.lack = "its driver lacks bufferDeviceAddress";
#ifdef VINFER_MATRIX_SHADER
    find_matrix_shape(vk, device);
#endif
}

static void examine(const Vulkan *vk, VkPhysicalDevice handle, PhysicalDevice *device)
{
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    vk->GetPhysicalDeviceProperties2(handle, &all);
    *device = (PhysicalDevice){.handle = handle, .properties = all.properties};
    VulkanDeviceInfo *info = &device->info;
    const uint32_t version = all.properties.apiVersion;
    (void)snprintf(info->name, sizeof info->name, "%s", all.properties.deviceName);
    (void)snprintf(info->api_version, sizeof info->api_version, "%u.%u.%u",
                   VK_API_VERSION_MAJOR(version), VK_API_VERSION_MINOR(version),
                   VK_API_VERSION_PATCH(version));
    info->kind = kind_of(all.properties.deviceType);
    vk->GetPhysicalDeviceMemoryProperties(handle, &device->memory);
    for (uint32_t i = 0; i < device->memory.memoryHeapCount; i++) {
        const VkMemoryHeap *heap = &device->memory.memoryHeaps[i];
        if (heap->flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT && (int64_t)heap->size > info->memory)
            info->memory = (int64_t)heap->size;
    }
    if (version < VK_API_VERSION_1_2)
        info->lack = "its driver is older than Vulkan 1.2";
    else
        examine_further(vk, device);
}

static bool is_better(const VulkanDeviceInfo *a, const VulkanDeviceInfo *b)
{
    if (!a->lack != !b->lack)
        return !a->lack;
    return a->kind != b->kind ? a->kind < b->kind : a->memory > b->memory;
}

/* The best first; equals keep the loader's order. Gives their number. */
static int list_physical(const Vulkan *vk, PhysicalDevice devices[MAX_VULKAN_DEVICES],
                         VinferError *error)
{
    VkPhysicalDevice handles[MAX_VULKAN_DEVICES];
    uint32_t count = MAX_VULKAN_DEVICES;
    const VkResult result = vk->EnumeratePhysicalDevices(vk->instance, &count, handles);
    if (result == VK_ERROR_INITIALIZATION_FAILED || (result >= 0 && !count))
        return vulkan_no_driver(error);
    TRY(vulkan_check(result, "listing its devices", error));
    for (uint32_t i = 0; i < count; i++) {
        PhysicalDevice device;
        examine(vk, handles[i], &device);
        uint32_t at = i;
        for (; at > 0 && is_better(&device.info, &devices[at - 1].info); at--)
            devices[at] = devices[at - 1];
        devices[at] = device;
    }
    return (int)count;
}

int vulkan_list_devices(VulkanDeviceInfo devices[MAX_VULKAN_DEVICES], VinferError *error)
{
    Vulkan vk;
    PhysicalDevice found[MAX_VULKAN_DEVICES] = {0};
    TRY(vulkan_open(&vk, error));
    const int count = list_physical(&vk, found, error);
    for (int i = 0; i < count; i++)
        devices[i] = found[i].info;
    vulkan_close(&vk);
    return count;
}

static bool matches(const VulkanDeviceInfo *device, const char *wanted)
{
    if (!wanted)
        return true;
    if (!strcasecmp(wanted, "gpu"))
        return device->kind != DEVICE_SOFTWARE;
    if (!strcasecmp(wanted, "cpu"))
        return device->kind == DEVICE_SOFTWARE;
    return strcasestr(device->name, wanted);
}

int physical_choose(PhysicalDevice *chosen, const Vulkan *vk, const char *wanted, int index,
                    VinferError *error)
{
    PhysicalDevice devices[MAX_VULKAN_DEVICES] = {0};
    const int count = list_physical(vk, devices, error);
    TRY(count);
    for (int i = 0, left = index; i < count; i++)
        if (!devices[i].info.lack && matches(&devices[i].info, wanted) && left-- == 0) {
            *chosen = devices[i];
            return VINFER_OK;
        }
    if (wanted)
        vinfer_describe(error, "it has no device '%.100s'", wanted);
    else
        vinfer_describe(error, "it has no usable device");
    if (index)
        error_append(error, " with device_id=%d", index);
    error_append(error, "; its devices are:");
    for (int i = 0; i < count; i++) {
        const VulkanDeviceInfo *info = &devices[i].info;
        const char *remark = info->lack                      ? info->lack
                             : info->kind == DEVICE_SOFTWARE ? "a software device"
                                                             : NULL;
        error_append(error, remark ? "%s %s (%s)" : "%s %s", i ? "," : "", info->name, remark);
    }
    if (devices[0].info.kind == DEVICE_SOFTWARE)
        error_append(error, "; " INSTALL_A_DRIVER);
    return VINFER_ERROR_UNSUPPORTED;
}
