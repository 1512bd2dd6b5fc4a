/* What the backend tells of itself, in a build with Vulkan or without. */
#include <string.h>

#include "base/error.h"
#include "execute/vulkan/devices.h"
#include "execute/vulkan/vulkan.h"

static const VinferOption options[] = {
    {"matrix_units", VINFER_OPTION_BOOL, offsetof(VulkanSettings, matrix_units), "true", 0, 1,
     .help = "convolve on the GPU's matrix units, where it has them"},
    {0},
};

const VinferOptionGroup vulkan_options = {"dnn_vulkan", options, sizeof(VulkanSettings)};

int vulkan_probe(VinferRuntimeInfo *info, VinferError *error)
{
    VulkanDeviceInfo devices[MAX_VULKAN_DEVICES];
    const int count = vulkan_list_devices(devices, error);
    TRY(count);
    if (devices[0].lack)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED, "%s cannot be used: %s; update it",
                           devices[0].name, devices[0].lack);
    (void)snprintf(info->version, sizeof info->version, "%s (%.80s)", devices[0].api_version,
                   devices[0].driver);
    /* The list is joined by commas, and some names have one. Any part of a name chooses it. */
    for (int i = 0; i < count && !devices[i].lack; i++) {
        const char *name = devices[i].name, *comma = strchr(name, ',');
        size_t length = comma ? strcspn(name, ",(") : strlen(name);
        while (length && name[length - 1] == ' ')
            length--;
        const size_t used = strlen(info->devices);
        (void)snprintf(info->devices + used, sizeof info->devices - used, "%s%.*s", i ? ", " : "",
                       (int)length, name);
    }
    return VINFER_OK;
}

int vulkan_describe_devices(VinferDevice devices[VINFER_MAX_DEVICES], VinferError *error)
{
    static const char *const kinds[] = {[DEVICE_DISCRETE] = "discrete GPU",
                                        [DEVICE_INTEGRATED] = "integrated GPU",
                                        [DEVICE_OTHER] = "GPU",
                                        [DEVICE_SOFTWARE] = "software, on the CPU"};
    VulkanDeviceInfo found[MAX_VULKAN_DEVICES];
    int count = vulkan_list_devices(found, error);
    TRY(count);
    bool has_gpu = false;
    for (int i = 0; i < count; i++) {
        const VulkanDeviceInfo *info = &found[i];
        char *text = devices[i].description;
        (void)snprintf(devices[i].name, sizeof devices->name, "%.255s", info->name);
        if ((devices[i].is_missing = info->lack != NULL))
            (void)snprintf(text, sizeof devices->description, "%s; update it", info->lack);
        else
            (void)snprintf(text, sizeof devices->description, "%s, %.1f GiB%s; %.160s",
                           kinds[info->kind], (double)info->memory / 0x1p30,
                           info->has_matrix_units ? ", matrix units" : "", info->driver);
        has_gpu |= info->kind != DEVICE_SOFTWARE;
    }
    if (!has_gpu)
        devices[count++] = (VinferDevice){"GPU", INSTALL_A_DRIVER, .is_missing = true};
    return count;
}
