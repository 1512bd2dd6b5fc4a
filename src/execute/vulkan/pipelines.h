/* The compiled shaders of a device, and recording dispatches of them.
 *
 * Each variant is compiled when it is first wanted. What the driver compiled is kept in the user's
 * cache folder for the next process. Safe from any thread. */
#pragma once

#include "execute/vulkan/gpu.h"
#include "execute/vulkan/script.h"

typedef struct CompiledVariant CompiledVariant;

typedef struct Pipelines {
    Gpu *gpu; /* NULL until opened */
    VkPipelineLayout layout;
    VkPipelineCache cache;
    size_t saved_size; /* of the cache, as it is on disk */
    pthread_mutex_t lock;
    CompiledVariant *variants;
} Pipelines;

/* Close them after a failure too. */
int pipelines_open(Pipelines *pipelines, Gpu *gpu, VinferError *error);
void pipelines_close(Pipelines *pipelines);

/* Adds dispatches to commands that have been begun. `tables` is where their script's are. */
int pipelines_record(Pipelines *pipelines, const Commands *commands, const Dispatch *dispatches,
                     int count, Address tables, VinferError *error);
