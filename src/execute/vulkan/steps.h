/* A graph as the steps that a GPU takes, each one shader, and the buffers between them.
 *
 * Pointwise operators and shuffles are fused into the step that makes their input. Crops,
 * broadcasts and ranges of channels become views, which cost nothing. Pictures share a buffer when
 * their lives do not overlap. This needs no device, and is quick enough to answer what a size would
 * take. */
#pragma once

#include "execute/vulkan/shaders/interface.h"
#include "model/graph/arena.h"
#include "model/graph/graph.h"

/* The memory of one picture. */
typedef struct GpuStorage {
    int64_t quads;
    bool is_half;
    const Node *constant;      /* whose values it holds, in place of a buffer */
    int first_step, last_step; /* -1 is before the first */
    int buffer;
    size_t offset; /* of a constant, among them all */
} GpuStorage;

/* As Quads, before there are addresses. It has no channels where it stands for nothing. */
typedef struct GpuView {
    int storage;
    int width, height, channels;
    int64_t offset, x_step, y_step, plane_step;
} GpuView;

typedef struct GpuLink {
    const Node *node; /* OP_ACTIVATION or OP_BINARY */
    GpuView operand;
    bool operand_is_first;
} GpuLink;

typedef struct GpuStep {
    /* What it does before its links. A plain copy is an OP_PAD. An OP_REDUCE takes one axis, and
     * with STATISTIC_MOMENTS gives only the variance, about the means in its second input. */
    Node node;
    const GpuView *inputs; /* node.input_count of them */
    GpuView result;
    int block;           /* of a convolution's shuffle; otherwise 1 */
    bool may_use_halves; /* for a convolution's weights and inputs */
    GpuLink links[MAX_LINKS];
    int link_count;
    bool waits; /* it touches a buffer that a step since the last such one may still be using */
} GpuStep;

typedef struct GpuSteps {
    Arena arena;
    GpuStep *steps;
    GpuStorage *storages;
    size_t *buffer_sizes;
    int step_count, storage_count, buffer_count;
    size_t constant_bytes;
    GpuView *views; /* for each node; right only for the graph's inputs and outputs */
    bool uses_halves;
} GpuSteps;

/* With `halves`, pictures are stored in f16 where that is harmless. The graph must outlive the
 * steps. Free them after a failure too. */
int steps_plan(GpuSteps *steps, const Graph *graph, bool halves, VinferError *error);
void steps_free(GpuSteps *steps);

static inline int plane_count(int channels)
{
    return (channels + 3) / 4;
}

static inline size_t quad_size(bool is_half)
{
    return is_half ? 8 : 16;
}
