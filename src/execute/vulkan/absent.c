/* Stands in for this folder in a build without Vulkan's headers or a shader compiler. */
#include "execute/vulkan/devices.h"
#include "execute/vulkan/vulkan.h"

int vulkan_list_devices(VulkanDeviceInfo devices[MAX_VULKAN_DEVICES], VinferError *error)
{
    (void)devices;
    return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                       "the vulkan backend is not installed, as vinfer was built without Vulkan's "
                       "headers or glslc; install libvulkan-dev and glslc, and build it again");
}

static int refuse(void **model, const VinferModelConfig *config, VinferModelInfo *info,
                  VinferError *error)
{
    (void)model;
    (void)config;
    (void)info;
    return vulkan_list_devices(NULL, error);
}

const Executor vulkan_executor = {
    .backend = &(const VinferBackend){VULKAN_BACKEND_MEMBERS, .open = refuse},
    .abilities = VULKAN_ABILITIES,
};
