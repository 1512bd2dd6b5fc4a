/* Stands in for this folder in a build without Vulkan's headers or a shader compiler. */
#include "execute/vulkan/devices.h"

int vulkan_list_devices(VulkanDeviceInfo devices[MAX_VULKAN_DEVICES], VinferError *error)
{
    (void)devices;
    return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                       "the vulkan backend is not installed, as vinfer was built without Vulkan's "
                       "headers or glslc; install libvulkan-dev and glslc, and build it again");
}
