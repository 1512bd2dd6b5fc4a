#include "execute/vulkan/api.h"

#include <dlfcn.h>

#include "execute/vulkan/devices.h"

int vulkan_no_driver(VinferError *error)
{
    return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                       "Vulkan finds no device; " INSTALL_A_DRIVER);
}

int vulkan_open(Vulkan *vk, VinferError *error)
{
    *vk = (Vulkan){0};
    /* It stays loaded, since drivers leave threads and exit handlers behind. */
    void *loader = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
    if (loader)
        *(void **)&vk->GetInstanceProcAddr = dlsym(loader, "vkGetInstanceProcAddr");
    if (!vk->GetInstanceProcAddr)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "the Vulkan loader is not installed (%s); install libvulkan1 and your "
                           "GPU's driver",
                           dlerror());
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .pEngineName = "vinfer",
                                           .apiVersion = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                       .pApplicationInfo = &application};
    const PFN_vkCreateInstance create =
        (PFN_vkCreateInstance)vk->GetInstanceProcAddr(NULL, "vkCreateInstance");
    VkInstance instance;
    const VkResult result = create(&info, NULL, &instance);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER || result == VK_ERROR_INITIALIZATION_FAILED)
        return vulkan_no_driver(error);
    TRY(vulkan_check(result, "starting", error));
    vk->instance = instance;
#define LOAD(name) vk->name = (PFN_vk##name)vk->GetInstanceProcAddr(instance, "vk" #name);
    INSTANCE_FUNCTIONS(LOAD)
#undef LOAD
    return VINFER_OK;
}

void vulkan_load_device(Vulkan *vk, VkDevice device)
{
#define LOAD(name) vk->name = (PFN_vk##name)vk->GetDeviceProcAddr(device, "vk" #name);
    DEVICE_FUNCTIONS(LOAD)
#undef LOAD
}

void vulkan_close(Vulkan *vk)
{
    if (vk->instance)
        vk->DestroyInstance(vk->instance, NULL);
    vk->instance = VK_NULL_HANDLE;
}

void vulkan_describe(VkResult result, const char *action, VinferError *error)
{
    if (result == VK_ERROR_OUT_OF_HOST_MEMORY)
        vinfer_describe(error, "out of memory while Vulkan was %s", action);
    else if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY)
        vinfer_describe(error,
                        "the GPU ran out of memory while %s; close other programs that use it, or "
                        "lower tile=, batch_size= or nireq=",
                        action);
    else if (result == VK_ERROR_DEVICE_LOST)
        vinfer_describe(error,
                        "the GPU was lost while %s: it was reset or removed, or its driver failed; "
                        "run the job again, with a smaller tile= if this recurs",
                        action);
    else
        vinfer_describe(error,
                        "Vulkan failed with error %d while %s; update the GPU's driver, or use "
                        "dnn_backend=native",
                        result, action);
}
