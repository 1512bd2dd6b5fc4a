#include "models.h"

#include <string.h>

VinferModelConfig fuzz_config(VinferFormat format, const uint8_t *data, size_t size)
{
    VinferModelConfig config = {
        .path = "fuzz",
        .in_memory = 1,
        .format = format,
        .data = {(uint8_t *)data, size},
        .threads = 1,
        .contexts = 1,
    };
    uint8_t *end = format == VINFER_FORMAT_OPENVINO_IR ? memchr(data, 0, size) : NULL;
    if (end) {
        config.data.size = end - data;
        config.weights = (VinferBinary){end + 1, size - config.data.size - 1};
    }
    return config;
}

static void check_size(const Node *node, const Node *from, Padding padding)
{
    REQUIRE(node->height == from->height + padding.top + padding.bottom);
    REQUIRE(node->width == from->width + padding.left + padding.right);
}

static void check_window(const Node *node, const Node *from)
{
    const Conv *window = &node->conv;
    const Padding *pad = &window->padding;
    REQUIRE(node->height == 1 + (from->height + pad->top + pad->bottom - 1 -
                                 (window->kernel_height - 1) * window->dilation_y) /
                                    window->stride);
    REQUIRE(node->width == 1 + (from->width + pad->left + pad->right - 1 -
                                (window->kernel_width - 1) * window->dilation_x) /
                                   window->stride);
}

/* Each side of `small` is that of `large`, or 1. */
static void check_repeats(const Node *small, const Node *large)
{
    REQUIRE(small->height == 1 || small->height == large->height);
    REQUIRE(small->width == 1 || small->width == large->width);
}

static void check_blocks(const Node *deep, const Node *wide, int block)
{
    REQUIRE(deep->channels == wide->channels * block * block);
    REQUIRE(wide->height == deep->height * block && wide->width == deep->width * block);
}

static void check_node(const Node *nodes, const Node *node)
{
    REQUIRE(node->channels > 0 && node->height > 0 && node->width > 0);
    REQUIRE(!node->input_count == (node->op == OP_INPUT || node->op == OP_CONSTANT));
    if (!node->input_count)
        return;
    for (int i = 0; i < node->input_count; i++)
        REQUIRE(node->inputs[i] >= 0 && node->inputs[i] < node - nodes);
    const Node *from = &nodes[node->inputs[0]];
    const Conv *conv = &node->conv;
    switch (node->op) {
    case OP_CONV:
    case OP_TRANSPOSED_CONV:
        REQUIRE(from->channels % conv->groups == 0 && node->channels % conv->groups == 0);
        if (node->op == OP_CONV)
            check_window(node, from);
        break;
    case OP_MAX_POOL:
        check_window(node, from);
        break;
    case OP_RESIZE:
    case OP_WARP:
        REQUIRE(node->channels == from->channels);
        break;
    case OP_BROADCAST:
        check_repeats(from, node);
        break;
    case OP_REDUCE:
        check_repeats(node, from);
        break;
    case OP_PAD:
        check_size(node, from, node->padding);
        break;
    case OP_DEPTH_TO_SPACE:
        check_blocks(from, node, node->block);
        break;
    case OP_SPACE_TO_DEPTH:
        check_blocks(node, from, node->block);
        break;
    default:
        for (int i = 0; i < node->input_count; i++) {
            check_size(node, &nodes[node->inputs[i]], (Padding){0});
            REQUIRE(node->op == OP_SELECT || nodes[node->inputs[i]].channels == node->channels);
        }
        for (int c = 0; node->op == OP_SELECT && c < node->channels; c++) {
            const ChannelSource source = node->sources[c];
            REQUIRE(source.input >= 0 && source.input < node->input_count && source.channel >= 0);
            REQUIRE(source.channel < nodes[node->inputs[source.input]].channels);
        }
    }
}

Graph *fuzz_lower(const Model *model, int height, int width)
{
    int count;
    const VinferTensor *outputs = model_outputs(model, &count);
    Lowering lowering = {.output = count ? outputs->name : NULL, .height = height, .width = width};
    model_infer_input(model, NULL, &lowering.layout, &lowering.channels);

    Graph *graph;
    Layout layout;
    VinferError error = {0};
    if (model_lower(&graph, &layout, model, &lowering, &error) < 0) {
        REQUIRE(!graph && error.message[0]);
        return NULL;
    }
    for (int n = 0; n < graph->node_count; n++)
        check_node(graph->nodes, &graph->nodes[n]);
    return graph;
}

void fuzz_reader(VinferFormat format, const uint8_t *data, size_t size)
{
    const VinferModelConfig config = fuzz_config(format, data, size);
    Model *model;
    VinferError error = {0};
    if (model_read(&model, &config, &error) < 0) {
        REQUIRE(!model && error.message[0]);
        return;
    }
    int count;
    const VinferTensor *tensors = model_inputs(model, &count);
    for (int i = 0; i < count; i++)
        REQUIRE(tensors[i].name && tensor_shape_text(&tensors[i]).text[0]);
    const OperatorCount *operators = model_operators(model, &count);
    for (int i = 1; i < count; i++)
        REQUIRE(strcmp(operators[i - 1].name, operators[i].name) < 0);
    model_metadata(model, "names");

    static const int sizes[][2] = {{12, 24}, {1, 1}, {2, 7}};
    for (int i = 0; i < 3; i++) {
        Graph *graph = fuzz_lower(model, sizes[i][0], sizes[i][1]);
        graph_free(&graph);
    }
    model_free(&model);
}
