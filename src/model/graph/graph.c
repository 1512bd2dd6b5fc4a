#include <math.h>
#include <stdlib.h>

#include "model/graph/builder.h"

int node_list_floats(Node *node, int input_channels, FloatArray arrays[MAX_FLOAT_ARRAYS])
{
    const size_t channels = node->channels;
    switch (node->op) {
    case OP_CONV:
    case OP_TRANSPOSED_CONV:
        arrays[0] = (FloatArray){&node->conv.weights,
                                 channels * conv_filter_size(&node->conv, input_channels)};
        arrays[1] = (FloatArray){&node->conv.bias, channels};
        return 2;
    case OP_ACTIVATION:
        arrays[0] = (FloatArray){&node->activation.scale, channels};
        arrays[1] = (FloatArray){&node->activation.bias, channels};
        arrays[2] = (FloatArray){&node->activation.slopes, channels};
        return 3;
    case OP_CONSTANT:
        arrays[0] = (FloatArray){&node->values, channels * node->height * node->width};
        return 1;
    default:
        return 0;
    }
}

void graph_free(Graph **graph)
{
    if (!*graph)
        return;
    for (int n = 0; n < (*graph)->node_count; n++) {
        Node *node = &(*graph)->nodes[n];
        FloatArray arrays[MAX_FLOAT_ARRAYS];
        for (int i = node_list_floats(node, 0, arrays) - 1; i >= 0; i--)
            free(*arrays[i].values);
        if (node->op == OP_SELECT)
            free(node->sources);
        free(node->inputs);
    }
    free((*graph)->nodes);
    free(*graph);
    *graph = NULL;
}

double graph_cost(const Graph *graph)
{
    double total = 0;
    for (int n = 0; n < graph->node_count; n++) {
        const Node *node = &graph->nodes[n];
        if (node->op != OP_CONV && node->op != OP_TRANSPOSED_CONV)
            continue;
        const Node *from = &graph->nodes[node->inputs[0]],
                   *places = node->op == OP_CONV ? node : from;
        total += (double)node->channels * places->height * places->width *
                 conv_filter_size(&node->conv, from->channels);
    }
    return total / graph->nodes[0].height / graph->nodes[0].width;
}

static double cubic_weight(double distance, double a)
{
    const double d = fabs(distance);
    if (d >= 2)
        return 0;
    return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((d - 5) * d + 8) * d * a - 4 * a;
}

double resize_weight(const Resize *resize, double position, int sample)
{
    switch (resize->interpolation) {
    case INTERPOLATE_FLOOR:
        return sample == floor(position);
    case INTERPOLATE_CEIL:
        return sample == ceil(position);
    case INTERPOLATE_HALF_DOWN:
        return sample == ceil(position - 0.5);
    case INTERPOLATE_HALF_UP:
        return sample == floor(position + 0.5);
    case INTERPOLATE_LINEAR:
        return fmax(0, 1 - fabs(position - sample));
    default:
        if (resize->cubic_steps)
            position = rint(position * resize->cubic_steps) / resize->cubic_steps;
        return cubic_weight(position - sample, resize->cubic_a);
    }
}
