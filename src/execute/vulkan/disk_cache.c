#include "execute/vulkan/disk_cache.h"

#include <libavutil/crc.h>

#include "user_cache.h"

/* A larger file is not read, and so starts afresh. */
enum { LARGEST_FILE = 256 << 20 };

/* The file is the driver's data, and then its checksum: a driver may crash on damaged data. */
static uint32_t checksum(const void *data, size_t size)
{
    return av_crc(av_crc_get_table(AV_CRC_32_IEEE_LE), UINT32_MAX, data, size);
}

static bool file_path(char path[PATH_MAX], const VkPhysicalDeviceProperties *device)
{
    char name[64];
    (void)snprintf(name, sizeof name, "vulkan/%x-%x-%08x", device->vendorID, device->deviceID,
                   checksum(device->pipelineCacheUUID, VK_UUID_SIZE));
    return user_cache_path(path, name);
}

void *disk_cache_load(const VkPhysicalDeviceProperties *device, size_t *size)
{
    char path[PATH_MAX];
    struct stat status;
    uint32_t sum;
    *size = 0;
    if (!file_path(path, device) || stat(path, &status) || !S_ISREG(status.st_mode) ||
        status.st_size <= (off_t)sizeof sum || status.st_size > LARGEST_FILE)
        return NULL;
    const size_t length = status.st_size - sizeof sum;
    void *data = malloc(length);
    FILE *file = fopen(path, "rbe");
    const bool is_sound = data && file && fread(data, length, 1, file) == 1 &&
                          fread(&sum, sizeof sum, 1, file) == 1 && sum == checksum(data, length);
    if (file)
        (void)fclose(file);
    if (!is_sound) {
        free(data);
        return NULL;
    }
    *size = length;
    return data;
}

void disk_cache_save(const VkPhysicalDeviceProperties *device, const void *data, size_t size)
{
    char path[PATH_MAX];
    const uint32_t sum = checksum(data, size);
    uint8_t *content = malloc(size + sizeof sum);
    if (content && user_cache_path(path, "vulkan") && make_folders(path) &&
        file_path(path, device)) {
        memcpy(content, data, size);
        memcpy(content + size, &sum, sizeof sum);
        (void)write_cached(content, size + sizeof sum, path);
    }
    free(content);
}
