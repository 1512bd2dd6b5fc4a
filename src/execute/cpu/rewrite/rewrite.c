#include "execute/cpu/rewrite/rewrite.h"

#include "execute/cpu/rewrite/rules.h"

#define MAX_REWRITING_BYTES ((size_t)512 << 20) /* stated in docs/native-operators.md */

/* Whether some node must wait for the whole of its input, however it is rewritten. */
static bool needs_whole_frames(const Graph *graph)
{
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (node->op == OP_REDUCE || node->op == OP_WARP ||
            (node->op == OP_RESIZE && !resize_is_whole(&node->resize, MAX_BLOCK)))
            return true;
    return false;
}

/* As phases it can take Winograd's way, which repays the shuffles once a layer is wide. */
static bool is_better_as_phases(const Node *node, int inputs)
{
    const Conv *conv = &node->conv;
    return conv->kernel_height == 3 && conv->kernel_width == 3 && conv->stride == 1 &&
           conv->groups == 1 && conv->dilation_y == conv->dilation_x && conv->dilation_y > 1 &&
           conv->dilation_y <= 4 && inputs >= 32 && inputs <= 128 && node->channels >= 32 &&
           node->channels <= 128;
}

/* First along each row, which threads can share, and then down the one column that is left. */
static int reduce_both_axes(Builder *builder, int input, int channels, Statistic statistic)
{
    const int all = build_reduce(builder, build_reduce(builder, input, statistic, false, true),
                                 statistic, true, false);
    if (statistic != STATISTIC_MOMENTS)
        return all;
    /* The variance is the mean of the rows' variances, plus the variance of their means. */
    const int within = build_channel_range(builder, all, channels, channels, 1);
    const int between = build_channel_range(builder, all, 2 * channels, channels, 1);
    const int variance = build_plain_binary(builder, BINARY_ADD, within, between);
    ChannelSource *sources;
    ARENA_NEW(builder->arena, sources, 2 * channels);
    for (int c = 0; c < 2 * channels; c++)
        sources[c] = (ChannelSource){c < channels ? all : variance, c % channels};
    return build_select(builder, sources, 2 * channels);
}

static int expand(Builder *builder, const Graph *graph, const Node *node, const int *inputs,
                  int largest_resize)
{
    const Node from = node->input_count ? graph->nodes[node->inputs[0]] : (Node){0};
    if (node->op == OP_CONV && is_better_as_phases(node, from.channels))
        return expand_dilated_conv(builder, inputs[0], node);
    if (node->op == OP_CONV)
        return expand_strided_conv(builder, inputs[0], node->conv, node->channels);
    if (node->op == OP_TRANSPOSED_CONV)
        return expand_transposed_conv(builder, inputs[0], node);
    if (node->op == OP_MAX_POOL)
        return expand_max_pool(builder, inputs[0], node);
    if (node->op == OP_RESIZE && resize_is_whole(&node->resize, largest_resize))
        return expand_resize(builder, inputs[0], node);
    if (node->op == OP_REDUCE && node->height < from.height && node->width < from.width)
        return reduce_both_axes(builder, inputs[0], from.channels, node->statistic);
    return rebuild_node(builder, node, inputs);
}

static int rewrite(Builder *builder, const Graph *graph, Graph **result)
{
    static const Rule rules[] = {sink_shuffle, sink_crop, NULL};
    /* As a convolution, a resize can be streamed, but by a large factor it is slow. So where whole
     * frames are kept anyway, it reads from one. */
    const int largest_resize = needs_whole_frames(graph) ? 2 : MAX_BLOCK;
    int *built, inputs[MAX_SELECT_INPUTS] = {0};
    ARENA_NEW(builder->arena, built, graph->node_count);
    for (int n = 0; n < graph->node_count; n++) {
        const Node *node = &graph->nodes[n];
        for (int i = 0; i < node->input_count; i++)
            inputs[i] = built[node->inputs[i]];
        TRY(built[n] = expand(builder, graph, node, inputs, largest_resize));
    }
    GraphOutput outputs[MAX_GRAPH_OUTPUTS];
    for (int i = 0; i < graph->output_count; i++)
        outputs[i] = (GraphOutput){built[graph->outputs[i].node], graph->outputs[i].port};
    TRY(simplify(builder, outputs, graph->output_count, rules));
    return builder_finish(builder, outputs, graph->output_count, result);
}

int rewrite_for_cpu(Graph **result, const Graph *graph, VinferError *error)
{
    Arena arena = {.limit = MAX_REWRITING_BYTES, .error = error};
    *result = NULL;
    const int status = rewrite(&(Builder){.arena = &arena}, graph, result);
    arena_free(&arena);
    return status;
}
