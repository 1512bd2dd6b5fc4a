/* Copies a graph out of its builder. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/graph/simplify.h"

static int input_channels(const Builder *builder, const Node *node)
{
    return node->input_count ? builder->nodes[node->inputs[0]].channels : 0;
}

static int check_node(Builder *builder, Node node)
{
    FloatArray arrays[MAX_FLOAT_ARRAYS];
    bool is_finite = true;
    for (int i = node_list_floats(&node, input_channels(builder, &node), arrays) - 1; i >= 0; i--)
        for (size_t k = 0; *arrays[i].values && k < arrays[i].count; k++)
            is_finite &= isfinite((*arrays[i].values)[k]) != 0;
    if (node.op == OP_ACTIVATION) {
        const Activation *activation = &node.activation;
        if (activation->function == FUNCTION_ERF)
            return BUILD_FAIL(builder, UNSUPPORTED,
                              "the native engine runs Erf only as part of GELU");
        if (activation->function == FUNCTION_SOFTPLUS)
            return BUILD_FAIL(builder, UNSUPPORTED,
                              "the native engine runs Softplus only as part of Mish");
        is_finite &= activation->low < INFINITY && activation->high > -INFINITY;
    }
    return is_finite ? VINFER_OK
                     : BUILD_FAIL(builder, UNSUPPORTED, "a weight is infinite or not a number");
}

static void *duplicate(const void *original, size_t size, bool *failed)
{
    if (!original || !size)
        return NULL;
    void *copy = malloc(size);
    *failed |= !copy;
    return copy ? memcpy(copy, original, size) : NULL;
}

/* Even after a failure, the node points only to what it owns. */
static bool copy_node(const Builder *builder, Node *node, const int *new_indices)
{
    bool failed = false;
    FloatArray arrays[MAX_FLOAT_ARRAYS];
    for (int i = node_list_floats(node, input_channels(builder, node), arrays) - 1; i >= 0; i--)
        *arrays[i].values = duplicate(*arrays[i].values, arrays[i].count * sizeof(float), &failed);
    if (node->op == OP_SELECT)
        node->sources = duplicate(node->sources, node->channels * sizeof *node->sources, &failed);
    node->inputs = duplicate(node->inputs, node->input_count * sizeof *node->inputs, &failed);
    for (int i = 0; node->inputs && i < node->input_count; i++)
        node->inputs[i] = new_indices[node->inputs[i]];
    return !failed;
}

int builder_finish(Builder *builder, const GraphOutput *outputs, int output_count, Graph **result)
{
    int *uses, *new_indices, count = 0;
    TRY(count_uses(builder, outputs, output_count, &uses));
    ARENA_NEW(builder->arena, new_indices, builder->count);
    for (int n = 0; n < builder->count; n++) {
        if (uses[n]) {
            TRY(check_node(builder, builder->nodes[n]));
            new_indices[n] = count++;
        }
    }
    if (count > MAX_GRAPH_NODES)
        return builder_past_limit(builder, MAX_GRAPH_NODES, "nodes");

    Graph *graph = calloc(1, sizeof *graph);
    bool is_whole = graph && (graph->nodes = calloc(count + 1, sizeof *graph->nodes));
    for (int n = 0; is_whole && n < builder->count; n++) {
        if (uses[n]) {
            graph->nodes[graph->node_count] = builder->nodes[n];
            is_whole = copy_node(builder, &graph->nodes[graph->node_count++], new_indices);
        }
    }
    for (int i = 0; is_whole && i < output_count; i++)
        graph->outputs[graph->output_count++] =
            (GraphOutput){new_indices[outputs[i].node], outputs[i].port};
    if (!is_whole)
        graph_free(&graph);
    *result = graph;
    return is_whole ? VINFER_OK : OUT_OF_MEMORY(builder->arena->error);
}
