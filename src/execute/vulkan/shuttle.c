#include "execute/vulkan/shuttle.h"

#include <string.h>

static int record_copy(Gpu *gpu, Shuttle *shuttle, QueueRole role, VinferError *error)
{
    TRY(gpu_begin_commands(gpu, &shuttle->copy, role, error));
    const bool uploads = role == QUEUE_UPLOAD;
    VkCommandBuffer commands = shuttle->copy.handle;
    gpu->vk.CmdCopyBuffer(commands, uploads ? shuttle->host.handle : shuttle->device.handle,
                          uploads ? shuttle->device.handle : shuttle->host.handle, 1,
                          &(VkBufferCopy){.size = shuttle->host.size});
    const VkMemoryBarrier to_host = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                     .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                     .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    if (!uploads)
        gpu->vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                   VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, NULL, 0, NULL);
    return gpu_end_commands(gpu, &shuttle->copy, error);
}

int shuttle_reserve(Gpu *gpu, Shuttle *shuttle, size_t size, QueueRole role, VinferError *error)
{
    if (shuttle->copy.handle && size <= shuttle->host.size)
        return VINFER_OK;
    shuttle_free(gpu, shuttle);
    TRY(gpu_create_buffer(gpu, &shuttle->host, size,
                          role == QUEUE_UPLOAD ? MEMORY_TO_UPLOAD : MEMORY_TO_DOWNLOAD, error));
    TRY(gpu_create_buffer(gpu, &shuttle->device, size, MEMORY_ON_DEVICE, error));
    return record_copy(gpu, shuttle, role, error);
}

void shuttle_free(Gpu *gpu, Shuttle *shuttle)
{
    gpu_free_commands(gpu, &shuttle->copy);
    gpu_free_buffer(gpu, &shuttle->host);
    gpu_free_buffer(gpu, &shuttle->device);
}

static int upload(Gpu *gpu, Shuttle *shuttle, const void *data, size_t size, VinferError *error)
{
    TRY(shuttle_reserve(gpu, shuttle, size, QUEUE_UPLOAD, error));
    memcpy(shuttle->host.data, data, size);
    uint64_t ticket;
    TRY(gpu_submit(gpu, QUEUE_UPLOAD, &shuttle->copy.handle, 1, 0, &ticket, error));
    return gpu_wait(gpu, QUEUE_UPLOAD, ticket, error);
}

int upload_for_good(Gpu *gpu, GpuBuffer *buffer, const void *data, size_t size, VinferError *error)
{
    Shuttle shuttle = {0};
    const int status = upload(gpu, &shuttle, data, size, error);
    if (status < 0)
        gpu_drain(gpu);
    *buffer = shuttle.device;
    shuttle.device = (GpuBuffer){0};
    shuttle_free(gpu, &shuttle);
    return status;
}
