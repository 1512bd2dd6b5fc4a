#include "execute/vulkan/pipelines.h"

#include <stdlib.h>
#include <string.h>

#include "execute/vulkan/disk_cache.h"

static const uint32_t read_code[] = {
#include "spirv/read.inc"
};
static const uint32_t write_code[] = {
#include "spirv/write.inc"
};
static const uint32_t sample_code[] = {
#include "spirv/sample.inc"
};
static const uint32_t reduce_code[] = {
#include "spirv/reduce.inc"
};
static const uint32_t conv_plain_code[] = {
#include "spirv/conv_plain.inc"
};
static const uint32_t conv_tiled_code[] = {
#include "spirv/conv_tiled.inc"
};
#ifdef VINFER_MATRIX_SHADER
static const uint32_t conv_matrix_code[] = {
#include "spirv/conv_matrix.inc"
};
#endif

static const struct {
    const uint32_t *words;
    size_t size;
} shaders[SHADER_CONV_MATRIX + 1] = {
    [SHADER_READ] = {read_code, sizeof read_code},
    [SHADER_WRITE] = {write_code, sizeof write_code},
    [SHADER_SAMPLE] = {sample_code, sizeof sample_code},
    [SHADER_REDUCE] = {reduce_code, sizeof reduce_code},
    [SHADER_CONV_PLAIN] = {conv_plain_code, sizeof conv_plain_code},
    [SHADER_CONV_TILED] = {conv_tiled_code, sizeof conv_tiled_code},
#ifdef VINFER_MATRIX_SHADER
    [SHADER_CONV_MATRIX] = {conv_matrix_code, sizeof conv_matrix_code},
#endif
};

struct CompiledVariant {
    ShaderVariant variant;
    VkPipeline pipeline;
    CompiledVariant *next;
};

/* As in shaders/common.glsl. */
typedef struct PushConstants {
    Address parameters, tables;
    int first_row, unused;
} PushConstants;

static const char compiling[] = "compiling a shader";

int pipelines_open(Pipelines *pipelines, Gpu *gpu, VinferError *error)
{
    *pipelines = (Pipelines){.gpu = gpu};
    pthread_mutex_init(&pipelines->lock, NULL);
    const VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(PushConstants)};
    const VkPipelineLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                             .pushConstantRangeCount = 1,
                                             .pPushConstantRanges = &range};
    VkPipelineLayout layout;
    TRY(vulkan_check(gpu->vk.CreatePipelineLayout(gpu->device, &info, NULL, &layout), compiling,
                     error));
    pipelines->layout = layout;

    void *saved = disk_cache_load(&gpu->physical.properties, &pipelines->saved_size);
    const VkPipelineCacheCreateInfo content = {.sType =
                                                   VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                               .initialDataSize = pipelines->saved_size,
                                               .pInitialData = saved};
    VkPipelineCache cache;
    const VkResult result = gpu->vk.CreatePipelineCache(gpu->device, &content, NULL, &cache);
    free(saved);
    TRY(vulkan_check(result, compiling, error));
    pipelines->cache = cache;
    return VINFER_OK;
}

static void save_cache(const Pipelines *pipelines)
{
    const Gpu *gpu = pipelines->gpu;
    size_t size;
    if (gpu->vk.GetPipelineCacheData(gpu->device, pipelines->cache, &size, NULL) != VK_SUCCESS ||
        size == pipelines->saved_size)
        return;
    void *data = malloc(size);
    if (data &&
        gpu->vk.GetPipelineCacheData(gpu->device, pipelines->cache, &size, data) == VK_SUCCESS)
        disk_cache_save(&gpu->physical.properties, data, size);
    free(data);
}

void pipelines_close(Pipelines *pipelines)
{
    const Gpu *gpu = pipelines->gpu;
    if (!gpu)
        return;
    if (pipelines->variants)
        save_cache(pipelines);
    while (pipelines->variants) {
        CompiledVariant *compiled = pipelines->variants;
        pipelines->variants = compiled->next;
        gpu->vk.DestroyPipeline(gpu->device, compiled->pipeline, NULL);
        free(compiled);
    }
    gpu->vk.DestroyPipelineCache(gpu->device, pipelines->cache, NULL);
    gpu->vk.DestroyPipelineLayout(gpu->device, pipelines->layout, NULL);
    pthread_mutex_destroy(&pipelines->lock);
}

static int compile(const Pipelines *pipelines, CompiledVariant *compiled, VinferError *error)
{
    const Gpu *gpu = pipelines->gpu;
    const ShaderVariant *variant = &compiled->variant;
    const VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                           .codeSize = shaders[variant->shader].size,
                                           .pCode = shaders[variant->shader].words};
    VkShaderModule module;
    TRY(vulkan_check(gpu->vk.CreateShaderModule(gpu->device, &code, NULL, &module), compiling,
                     error));
    VkSpecializationMapEntry entries[CONSTANT_COUNT];
    for (uint32_t id = 0; id < CONSTANT_COUNT; id++)
        entries[id] = (VkSpecializationMapEntry){id, id * sizeof(int), sizeof(int)};
    const VkSpecializationInfo constants = {CONSTANT_COUNT, entries, sizeof variant->constants,
                                            variant->constants};
    /* The matrix shader counts on whole subgroups of the size that the device names. */
    const bool counts_subgroups = variant->shader == SHADER_CONV_MATRIX;
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = gpu->physical.subgroup_size};
    const VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .pNext =
                      counts_subgroups && gpu->physical.can_fix_subgroup_size ? &subgroups : NULL,
                  .flags = counts_subgroups
                               ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT
                               : 0,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = "main",
                  .pSpecializationInfo = &constants},
        .layout = pipelines->layout,
    };
    const VkResult result = gpu->vk.CreateComputePipelines(gpu->device, pipelines->cache, 1, &info,
                                                           NULL, &compiled->pipeline);
    gpu->vk.DestroyShaderModule(gpu->device, module, NULL);
    /* A driver that cannot compile one shader may still run a plainer one. */
    const int status = vulkan_check(result, compiling, error);
    return status == VINFER_ERROR_RUNTIME && result != VK_ERROR_DEVICE_LOST
               ? VINFER_ERROR_UNSUPPORTED
               : status;
}

static int find_or_compile(Pipelines *pipelines, const ShaderVariant *variant, VkPipeline *pipeline,
                           VinferError *error)
{
    CompiledVariant *compiled = pipelines->variants;
    while (compiled && memcmp(&compiled->variant, variant, sizeof *variant) != 0)
        compiled = compiled->next;
    if (!compiled) {
        if (!(compiled = malloc(sizeof *compiled)))
            return OUT_OF_MEMORY(error);
        *compiled = (CompiledVariant){.variant = *variant, .next = pipelines->variants};
        const int status = compile(pipelines, compiled, error);
        if (status < 0) {
            free(compiled);
            return status;
        }
        pipelines->variants = compiled;
    }
    *pipeline = compiled->pipeline;
    return VINFER_OK;
}

int pipelines_record(Pipelines *pipelines, const Commands *commands, const Dispatch *dispatches,
                     int count, Address tables, VinferError *error)
{
    const Vulkan *vk = &pipelines->gpu->vk;
    const VkMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT,
    };
    VkPipeline bound = VK_NULL_HANDLE, pipeline;
    for (const Dispatch *dispatch = dispatches; dispatch < dispatches + count; dispatch++) {
        pthread_mutex_lock(&pipelines->lock);
        const int status = find_or_compile(pipelines, &dispatch->variant, &pipeline, error);
        pthread_mutex_unlock(&pipelines->lock);
        TRY(status);
        if (dispatch->waits)
            vk->CmdPipelineBarrier(commands->handle, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                                   VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &barrier, 0, NULL, 0,
                                   NULL);
        if (pipeline != bound)
            vk->CmdBindPipeline(commands->handle, VK_PIPELINE_BIND_POINT_COMPUTE, bound = pipeline);
        const PushConstants push = {.parameters = tables + 4 * (Address)dispatch->parameters,
                                    .tables = tables,
                                    .first_row = dispatch->first_row};
        vk->CmdPushConstants(commands->handle, pipelines->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                             sizeof push, &push);
        vk->CmdDispatch(commands->handle, dispatch->groups[0], dispatch->groups[1],
                        dispatch->groups[2]);
    }
    return VINFER_OK;
}
