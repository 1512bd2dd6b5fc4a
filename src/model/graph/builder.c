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

int build_input(Builder *builder, int channels, int height, int width)
{
    const Node node = {.op = OP_INPUT, .channels = channels, .height = height, .width = width};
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

int build_conv(Builder *builder, int input, Conv conv, int outputs)
{
    TRY(input);
    Node node = shaped_like(builder, input, OP_CONV);
    TRY(builder_check_conv(builder, &conv, node.channels, outputs));
    TRY(apply_padding(builder, &conv.padding, &node));
    if (conv.kernel_height == 1)
        conv.dilation_y = 1;
    if (conv.kernel_width == 1)
        conv.dilation_x = 1;
    if (conv.bias && floats_are_all(conv.bias, outputs, 0))
        conv.bias = NULL;
    node.height -= (conv.kernel_height - 1) * conv.dilation_y;
    node.width -= (conv.kernel_width - 1) * conv.dilation_x;
    node.channels = outputs;
    node.conv = conv;
    return add_node(builder, node, &input, 1);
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
    int inputs[MAX_SELECT_INPUTS], count = 0;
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
