#include "model/graph/builder.h"

#include <math.h>

#include "base/numbers.h"

/* Rewriting leaves dead nodes behind. */
#define MAX_BUILT_NODES (16 * MAX_GRAPH_NODES)
#define SHARING_RANGE 64

float *builder_fill(Builder *builder, int count, double value)
{
    float *values = arena_alloc(builder->arena, count, sizeof *values);
    for (int i = 0; values && i < count; i++)
        values[i] = (float)value;
    return values;
}

bool floats_are_all(const float *values, int count, float value)
{
    for (int i = 0; i < count; i++)
        if (values[i] != value)
            return false;
    return true;
}

static VinferType type_of(const Builder *builder, const Node *node)
{
    const Activation *activation = &node->activation;
    switch (node->op) {
    case OP_INPUT:
        return node->type;
    case OP_ACTIVATION:
        if (activation->function != FUNCTION_ROUND)
            return VINFER_TYPE_F32;
        if (activation->low >= 0 && activation->high <= UINT8_MAX)
            return VINFER_TYPE_U8;
        if (activation->low >= INT8_MIN && activation->high <= INT8_MAX)
            return VINFER_TYPE_I8;
        return activation->low >= INT16_MIN && activation->high <= INT16_MAX ? VINFER_TYPE_I16
                                                                             : VINFER_TYPE_F32;
    case OP_SELECT:
    case OP_PAD:
    case OP_DEPTH_TO_SPACE:
    case OP_SPACE_TO_DEPTH:
    case OP_MAX_POOL:
    case OP_BROADCAST: /* these only move samples */
        for (int i = 1; i < node->input_count; i++)
            if (builder->nodes[node->inputs[i]].type != builder->nodes[node->inputs[0]].type)
                return VINFER_TYPE_F32;
        return builder->nodes[node->inputs[0]].type;
    default:
        return VINFER_TYPE_F32;
    }
}

static int add_node(Builder *builder, Node node, const int *inputs, int input_count)
{
    if (node.channels < 1 || node.height < 1 || node.width < 1)
        return BUILD_FAIL(builder, INVALID, "the picture is too small: nothing is left of it");
    if (node.channels > MAX_GRAPH_CHANNELS)
        return builder_past_limit(builder, MAX_GRAPH_CHANNELS, "channels");
    if (node.height > MAX_GRAPH_SIDE || node.width > MAX_GRAPH_SIDE)
        return builder_past_limit(builder, MAX_GRAPH_SIDE, "pixels on a side");
    if (builder->count == MAX_BUILT_NODES)
        return builder_past_limit(builder, MAX_GRAPH_NODES, "nodes");
    ARENA_NEW(builder->arena, node.inputs, input_count);
    for (node.input_count = 0; node.input_count < input_count; node.input_count++)
        node.inputs[node.input_count] = inputs[node.input_count];
    node.type = type_of(builder, &node);
    Node *nodes = builder->nodes;
    ARENA_GROW(builder->arena, nodes, builder->count);
    builder->nodes = nodes;
    nodes[builder->count] = node;
    return builder->count++;
}

/* Slices of one picture each ask for the same padding and shuffle, which they can share. */
static int add_shared_node(Builder *builder, Node node, int input)
{
    for (int n = builder->count - 1; n > max_int(input, builder->count - SHARING_RANGE); n--) {
        const Node *other = &builder->nodes[n];
        if (other->op == node.op && other->inputs[0] == input &&
            (node.op == OP_PAD ? padding_equals(other->padding, node.padding)
                               : other->block == node.block))
            return n;
    }
    return add_node(builder, node, &input, 1);
}

static Node shaped_like(const Builder *builder, int input, Operator op)
{
    const Node *from = &builder->nodes[input];
    return (Node){
        .op = op, .channels = from->channels, .height = from->height, .width = from->width};
}

int build_input(Builder *builder, int port, VinferType type, int channels, int height, int width)
{
    return add_node(builder, (Node){OP_INPUT, type, channels, height, width, .port = port}, NULL,
                    0);
}

int build_constant(Builder *builder, float *values, int channels, int height, int width)
{
    Node node = {.op = OP_CONSTANT, .channels = channels, .height = height, .width = width};
    node.values = values;
    return add_node(builder, node, NULL, 0);
}

static int apply_padding(Builder *builder, Padding *padding, Node *node)
{
    const int amounts[] = {padding->top, padding->left, padding->bottom, padding->right};
    for (int i = 0; i < COUNT_OF(amounts); i++)
        if (amounts[i] > MAX_KERNEL_REACH || amounts[i] < -2 * MAX_GRAPH_SIDE)
            return builder_past_limit(builder, MAX_KERNEL_REACH, "pixels of padding");
    if (!padding_adds(*padding))
        padding->mode = PAD_ZERO;
    node->height += padding->top + padding->bottom;
    node->width += padding->left + padding->right;
    return VINFER_OK;
}

int builder_check_conv(Builder *builder, const Conv *conv, int inputs, int64_t outputs)
{
    if (conv->kernel_height > MAX_KERNEL_SIDE || conv->kernel_width > MAX_KERNEL_SIDE)
        return builder_past_limit(builder, MAX_KERNEL_SIDE, "taps on a side of a kernel");
    if ((int64_t)(conv->kernel_height - 1) * conv->dilation_y > MAX_KERNEL_REACH ||
        (int64_t)(conv->kernel_width - 1) * conv->dilation_x > MAX_KERNEL_REACH)
        return builder_past_limit(builder, MAX_KERNEL_REACH, "pixels across a dilated kernel");
    if (inputs > MAX_GRAPH_CHANNELS || outputs > MAX_GRAPH_CHANNELS)
        return builder_past_limit(builder, MAX_GRAPH_CHANNELS, "channels");
    if (outputs * conv_filter_size(conv, inputs) > MAX_CONV_WEIGHTS)
        return builder_past_limit(builder, MAX_CONV_WEIGHTS, "weights in a convolution");
    return VINFER_OK;
}

/* Gives `node` the size that sliding the window over it leaves. */
static int apply_window(Builder *builder, Conv *window, Node *node)
{
    TRY(apply_padding(builder, &window->padding, node));
    window->stride = max_int(window->stride, 1);
    if (window->kernel_height == 1)
        window->dilation_y = 1;
    if (window->kernel_width == 1)
        window->dilation_x = 1;
    node->height =
        divide_up(node->height - (window->kernel_height - 1) * window->dilation_y, window->stride);
    node->width =
        divide_up(node->width - (window->kernel_width - 1) * window->dilation_x, window->stride);
    node->conv = *window;
    return VINFER_OK;
}

int build_conv(Builder *builder, int input, Conv conv, int outputs)
{
    TRY(input);
    Node node = shaped_like(builder, input, OP_CONV);
    TRY(builder_check_conv(builder, &conv, node.channels, outputs));
    if (conv.bias && floats_are_all(conv.bias, outputs, 0))
        conv.bias = NULL;
    TRY(apply_window(builder, &conv, &node));
    node.channels = outputs;
    return add_node(builder, node, &input, 1);
}

int build_transposed_conv(Builder *builder, int input, Conv conv, int outputs, int height,
                          int width)
{
    TRY(input);
    TRY(builder_check_conv(builder, &conv, builder->nodes[input].channels, outputs));
    const Node node = {.op = OP_TRANSPOSED_CONV,
                       .channels = outputs,
                       .height = height,
                       .width = width,
                       .conv = conv};
    return add_node(builder, node, &input, 1);
}

int build_max_pool(Builder *builder, int input, Conv window)
{
    TRY(input);
    if (max_int(window.kernel_height, window.kernel_width) > MAX_POOL_SIDE)
        return builder_past_limit(builder, MAX_POOL_SIDE, "pixels on a side of a maximum's window");
    Node node = shaped_like(builder, input, OP_MAX_POOL);
    window.padding.mode = PAD_EDGE; /* repeats what the window holds already */
    TRY(apply_window(builder, &window, &node));
    return add_node(builder, node, &input, 1);
}

static int add_resized(Builder *builder, Node node, int input, int height, int width)
{
    node.height = height;
    node.width = width;
    return add_node(builder, node, &input, 1);
}

int build_resize(Builder *builder, int input, const Resize *resize, int height, int width)
{
    TRY(input);
    Node node = shaped_like(builder, input, OP_RESIZE);
    node.resize = *resize;
    return add_resized(builder, node, input, height, width);
}

int build_broadcast(Builder *builder, int input, int height, int width)
{
    TRY(input);
    const Node node = shaped_like(builder, input, OP_BROADCAST);
    if (node.height == height && node.width == width)
        return input;
    if (builder->nodes[input].op == OP_BROADCAST)
        input = builder->nodes[input].inputs[0];
    return add_resized(builder, node, input, height, width);
}

int build_reduce(Builder *builder, int input, Statistic statistic, bool over_rows,
                 bool over_columns)
{
    TRY(input);
    Node node = shaped_like(builder, input, OP_REDUCE);
    const int height = over_rows ? 1 : node.height, width = over_columns ? 1 : node.width;
    if (statistic != STATISTIC_MOMENTS && height == node.height && width == node.width)
        return input;
    node.statistic = statistic;
    node.channels *= statistic == STATISTIC_MOMENTS ? 2 : 1;
    return add_resized(builder, node, input, height, width);
}

int build_warp(Builder *builder, int input, int places, Warp warp)
{
    TRY(input);
    TRY(places);
    Node node = shaped_like(builder, places, OP_WARP);
    if (node.channels != 2)
        return BUILD_FAIL(builder, INVALID, "a place has 2 coordinates, not %d", node.channels);
    node.channels = builder->nodes[input].channels;
    node.warp = warp;
    return add_node(builder, node, (int[]){input, places}, 2);
}

int build_activation(Builder *builder, int input, Activation activation)
{
    TRY(input);
    Node node = shaped_like(builder, input, OP_ACTIVATION);
    if (activation.scale && floats_are_all(activation.scale, node.channels, 1))
        activation.scale = NULL;
    if (activation.bias && floats_are_all(activation.bias, node.channels, 0))
        activation.bias = NULL;
    if (activation.function == FUNCTION_CLIP && activation.high == INFINITY) {
        if (activation.low == -INFINITY) {
            activation.function = FUNCTION_NONE;
        } else if (activation.low == 0) {
            activation.function = FUNCTION_PRELU;
            ARENA_NEW(builder->arena, activation.slopes, node.channels);
        }
    }
    if (activation.function == FUNCTION_PRELU &&
        floats_are_all(activation.slopes, node.channels, 1)) {
        activation.function = FUNCTION_NONE;
        activation.slopes = NULL;
    }
    if (activation.function == FUNCTION_NONE && !activation.scale && !activation.bias)
        return input;
    node.activation = activation;
    return add_node(builder, node, &input, 1);
}

static int check_same_size(Builder *builder, const Node *a, const Node *b)
{
    if (a->height != b->height || a->width != b->width)
        return BUILD_FAIL(builder, INVALID, "pictures of %dx%d and %dx%d cannot be combined",
                          a->width, a->height, b->width, b->height);
    return VINFER_OK;
}

int build_plain_binary(Builder *builder, Binary binary, int left, int right)
{
    TRY(left);
    TRY(right);
    Node node = shaped_like(builder, left, OP_BINARY);
    TRY(check_same_size(builder, &node, &builder->nodes[right]));
    node.binary = binary;
    return add_node(builder, node, (int[]){left, right}, 2);
}

int build_pad(Builder *builder, int input, Padding padding)
{
    if (input < 0 || padding_is_none(padding))
        return input;
    Node node = shaped_like(builder, input, OP_PAD);
    TRY(apply_padding(builder, &padding, &node));
    node.padding = padding;
    return add_shared_node(builder, node, input);
}

int build_depth_to_space(Builder *builder, int input, int block)
{
    if (input < 0 || block == 1)
        return input;
    if (block > MAX_BLOCK)
        return builder_past_limit(builder, MAX_BLOCK, "pixels on a side of a block");
    Node node = shaped_like(builder, input, OP_DEPTH_TO_SPACE);
    if (node.channels % (block * block))
        return BUILD_FAIL(builder, INVALID, "%d channels do not fill blocks of %dx%d",
                          node.channels, block, block);
    node.block = block;
    node.channels /= block * block;
    node.height *= block;
    node.width *= block;
    return add_node(builder, node, &input, 1);
}

int build_space_to_depth(Builder *builder, int input, int block)
{
    if (input < 0 || block == 1)
        return input;
    if (block > MAX_BLOCK)
        return builder_past_limit(builder, MAX_BLOCK, "pixels on a side of a block");
    Node node = shaped_like(builder, input, OP_SPACE_TO_DEPTH);
    if (node.height % block || node.width % block)
        return BUILD_FAIL(builder, INVALID, "%dx%d pixels do not divide into blocks of %dx%d",
                          node.width, node.height, block, block);
    node.block = block;
    node.channels *= block * block;
    node.height /= block;
    node.width /= block;
    return add_shared_node(builder, node, input);
}

int build_select(Builder *builder, ChannelSource *sources, int channels)
{
    int inputs[MAX_SELECT_INPUTS] = {0}, count = 0;
    bool in_order = true;
    if (channels < 1)
        return BUILD_FAIL(builder, INVALID, "no channel is left");
    for (int c = 0; c < channels; c++) {
        const int input = sources[c].input;
        TRY(input);
        int index = count - 1;
        while (index >= 0 && inputs[index] != input)
            index--;
        if (index < 0) {
            if (count == MAX_SELECT_INPUTS)
                return builder_past_limit(builder, MAX_SELECT_INPUTS, "joined pictures");
            inputs[index = count++] = input;
            TRY(check_same_size(builder, &builder->nodes[inputs[0]], &builder->nodes[input]));
        }
        sources[c].input = index;
        in_order &= sources[c].channel == c;
    }
    Node node = shaped_like(builder, inputs[0], OP_SELECT);
    if (count == 1 && in_order && channels == node.channels)
        return inputs[0];
    node.channels = channels;
    node.sources = sources;
    return add_node(builder, node, inputs, count);
}

int build_channel_range(Builder *builder, int input, int first, int count, int step)
{
    ChannelSource *sources;
    ARENA_NEW(builder->arena, sources, count);
    for (int c = 0; c < count; c++)
        sources[c] = (ChannelSource){input, first + c * step};
    return build_select(builder, sources, count);
}

int build_transposed_channels(Builder *builder, int input, int columns)
{
    TRY(input);
    const int channels = builder->nodes[input].channels;
    if (columns < 1 || channels % columns)
        return BUILD_FAIL(builder, INVALID, "%d channels do not divide evenly", channels);
    const int rows = channels / columns;
    ChannelSource *sources;
    ARENA_NEW(builder->arena, sources, channels);
    for (int c = 0; c < channels; c++)
        sources[c] = (ChannelSource){input, c % rows * columns + c / rows};
    return build_select(builder, sources, channels);
}

int rebuild_node(Builder *builder, const Node *node, const int *inputs)
{
    ChannelSource *sources;
    switch (node->op) {
    case OP_CONV:
        return build_conv(builder, inputs[0], node->conv, node->channels);
    case OP_ACTIVATION:
        return build_activation(builder, inputs[0], node->activation);
    case OP_BINARY:
        return build_plain_binary(builder, node->binary, inputs[0], inputs[1]);
    case OP_SELECT:
        ARENA_NEW(builder->arena, sources, node->channels);
        for (int c = 0; c < node->channels; c++)
            sources[c] = (ChannelSource){inputs[node->sources[c].input], node->sources[c].channel};
        return build_select(builder, sources, node->channels);
    case OP_PAD:
        return build_pad(builder, inputs[0], node->padding);
    case OP_DEPTH_TO_SPACE:
        return build_depth_to_space(builder, inputs[0], node->block);
    case OP_SPACE_TO_DEPTH:
        return build_space_to_depth(builder, inputs[0], node->block);
    case OP_INPUT:
        return build_input(builder, node->port, node->type, node->channels, node->height,
                           node->width);
    case OP_CONSTANT:
        return build_constant(builder, node->values, node->channels, node->height, node->width);
    case OP_TRANSPOSED_CONV:
        return build_transposed_conv(builder, inputs[0], node->conv, node->channels, node->height,
                                     node->width);
    case OP_MAX_POOL:
        return build_max_pool(builder, inputs[0], node->conv);
    case OP_RESIZE:
        return build_resize(builder, inputs[0], &node->resize, node->height, node->width);
    case OP_BROADCAST:
        return build_broadcast(builder, inputs[0], node->height, node->width);
    case OP_REDUCE:
        return build_reduce(builder, inputs[0], node->statistic, node->height == 1,
                            node->width == 1);
    case OP_WARP:
        return build_warp(builder, inputs[0], inputs[1], node->warp);
    }
    return BUILD_FAIL(builder, INVALID, "a node has no operator");
}
