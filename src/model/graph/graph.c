#include <stdlib.h>

#include "model/graph/builder.h"

void graph_free(Graph **graph)
{
    if (!*graph)
        return;
    for (int n = 0; n < (*graph)->node_count; n++) {
        Node *node = &(*graph)->nodes[n];
        if (node->op == OP_CONV) {
            free(node->conv.weights);
            free(node->conv.bias);
        } else if (node->op == OP_ACTIVATION) {
            free(node->activation.scale);
            free(node->activation.bias);
            free(node->activation.slopes);
        } else if (node->op == OP_SELECT) {
            free(node->sources);
        }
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
        if (node->op == OP_CONV)
            total += (double)node->channels * node->height * node->width *
                     conv_filter_size(&node->conv, graph->nodes[node->inputs[0]].channels);
    }
    return total / graph->nodes[0].height / graph->nodes[0].width;
}
