/* An open device: its queues, its memory, and command buffers.
 *
 * Work goes to three queues, for uploads, computing and downloads, so that the copies of one
 * request overlap the arithmetic of another. They are one and the same on a device that has only
 * one. Each submission gets a ticket, for which the host or a later submission can wait. Every
 * call is safe from any thread, but an object is for one thread at a time. */
#pragma once

#include <pthread.h>

#include "execute/vulkan/physical.h"

typedef enum QueueRole { QUEUE_UPLOAD, QUEUE_COMPUTE, QUEUE_DOWNLOAD, QUEUE_ROLES } QueueRole;

typedef struct GpuQueue {
    uint32_t family, index;
    VkQueue handle;
    VkSemaphore timeline;
    uint64_t last_ticket;
} GpuQueue;

typedef struct Gpu {
    Vulkan vk;
    PhysicalDevice physical;
    VkDevice device;
    GpuQueue queues[QUEUE_ROLES];
    uint32_t families[QUEUE_ROLES], family_count; /* of the queues, each once */
    pthread_mutex_t submitting;
} Gpu;

/* `wanted` and `index` are as for physical_choose. Close it after a failure too. */
int gpu_open(Gpu *gpu, const char *wanted, int index, VinferError *error);
void gpu_close(Gpu *gpu);

/* ---- Memory ---- */

typedef enum MemoryUse { MEMORY_ON_DEVICE, MEMORY_TO_UPLOAD, MEMORY_TO_DOWNLOAD } MemoryUse;

/* A zeroed one is empty. */
typedef struct GpuBuffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    size_t size;
    Address address; /* for MEMORY_ON_DEVICE */
    uint8_t *data;   /* for the others */
} GpuBuffer;

/* The most that one buffer can hold, and the most that one should. */
size_t gpu_buffer_limit(const Gpu *gpu);
size_t gpu_buffer_target(const Gpu *gpu);

int gpu_create_buffer(Gpu *gpu, GpuBuffer *buffer, size_t size, MemoryUse use, VinferError *error);
void gpu_free_buffer(Gpu *gpu, GpuBuffer *buffer);

/* ---- Commands ---- */

/* A command buffer, with a pool of its own so that no thread need wait for another to record. A
 * zeroed one is empty. Once ended it may be submitted any number of times, even at once. */
typedef struct Commands {
    VkCommandPool pool;
    VkCommandBuffer handle;
} Commands;

/* Replaces what it held. */
int gpu_begin_commands(Gpu *gpu, Commands *commands, QueueRole role, VinferError *error);
int gpu_end_commands(Gpu *gpu, Commands *commands, VinferError *error);
void gpu_free_commands(Gpu *gpu, Commands *commands);

/* The commands start once the queue of the role before has reached the ticket `after`, which may be
 * 0. */
int gpu_submit(Gpu *gpu, QueueRole role, const VkCommandBuffer *commands, int count, uint64_t after,
               uint64_t *ticket, VinferError *error);
int gpu_wait(Gpu *gpu, QueueRole role, uint64_t ticket, VinferError *error);

/* After a failure: returns once nothing that was submitted is still in use. */
void gpu_drain(Gpu *gpu);
