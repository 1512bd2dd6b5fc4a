/* Copies a graph out of its builder. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/graph/simplify.h"

/* An array that a node owns. */
typedef struct FloatArray {
    float **values;
    int count;
} FloatArray;

enum { MAX_FLOAT_ARRAYS = 3 };

static int list_floats(Node *node, int input_channels, FloatArray arrays[MAX_FLOAT_ARRAYS])
{
    if (node->op == OP_CONV) {
        const int size = conv_filter_size(&node->conv, input_channels);
        arrays[0] = (FloatArray){&node->conv.weights, node->channels * size};
        arrays[1] = (FloatArray){&node->conv.bias, node->channels};
        return 2;
    }
    if (node->op != OP_ACTIVATION)
        return 0;
    arrays[0] = (FloatArray){&node->activation.scale, node->channels};
    arrays[1] = (FloatArray){&node->activation.bias, node->channels};
    arrays[2] = (FloatArray){&node->activation.slopes, node->channels};
    return 3;
}

static int check_node(Builder *builder, Node node)
{
    FloatArray arrays[MAX_FLOAT_ARRAYS];
    bool is_finite = true;
    for (int i = list_floats(&node, builder->nodes[node.inputs[0]].channels, arrays) - 1; i >= 0;
         i--)
        for (int k = 0; *arrays[i].values && k < arrays[i].count; k++)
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
    const int input_channels = node->input_count ? builder->nodes[node->inputs[0]].channels : 0;
    for (int i = list_floats(node, input_channels, arrays) - 1; i >= 0; i--)
        *arrays[i].values = duplicate(*arrays[i].values, arrays[i].count * sizeof(float), &failed);
    if (node->op == OP_SELECT)
        node->sources = duplicate(node->sources, node->channels * sizeof *node->sources, &failed);
    node->inputs = duplicate(node->inputs, node->input_count * sizeof *node->inputs, &failed);
    for (int i = 0; node->inputs && i < node->input_count; i++)
        node->inputs[i] = new_indices[node->inputs[i]];
    return !failed;
}

int builder_finish(Builder *builder, int output, Graph **result)
{
    TRY(output = simplify(builder, output));
    int *uses, *new_indices, count = 1;
    TRY(count_uses(builder, output, &uses));
    ARENA_NEW(builder->arena, new_indices, output + 1);
    for (int n = 1; n <= output; n++) {
        if (uses[n]) {
            TRY(check_node(builder, builder->nodes[n]));
            new_indices[n] = count++;
        }
    }
    if (count > MAX_GRAPH_NODES)
        return builder_past_limit(builder, MAX_GRAPH_NODES, "nodes");

    Graph *graph = calloc(1, sizeof *graph);
    bool is_whole = graph && (graph->nodes = calloc(count, sizeof *graph->nodes));
    for (int n = 0; is_whole && n <= output; n++) {
        if (uses[n]) {
            graph->nodes[graph->node_count] = builder->nodes[n];
            is_whole = copy_node(builder, &graph->nodes[graph->node_count++], new_indices);
        }
    }
    if (!is_whole)
        graph_free(&graph);
    *result = graph;
    return is_whole ? VINFER_OK : OUT_OF_MEMORY(builder->arena->error);
}
