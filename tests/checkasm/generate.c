/* Random graphs. */
#include <math.h>

#include "base/numbers.h"
#include "checkasm.h"
#include "model/graph/builder.h"

enum { MOST_NODES = 120 };

typedef struct Maker {
    Graph *graph;
    uint64_t seed;
} Maker;

static int pick(Maker *maker, int low, int high)
{
    return random_int(&maker->seed, low, high);
}

static Node *last(const Maker *maker)
{
    return &maker->graph->nodes[maker->graph->node_count - 1];
}

static Maker start(uint64_t seed, int channels, int height, int width)
{
    Maker maker = {allocate(1, sizeof(Graph)), seed};
    maker.graph->nodes = allocate(MOST_NODES, sizeof(Node));
    maker.graph->node_count = maker.graph->output_count = 1;
    *last(&maker) = (Node){.op = OP_INPUT, .channels = channels, .height = height, .width = width};
    return maker;
}

/* A node shaped like the last, reading that one and, unless it is negative, `other`. */
static Node *add(Maker *maker, Operator op, int other)
{
    const Node *input = last(maker);
    const int index = maker->graph->node_count++;
    Node *node = last(maker);
    maker->graph->outputs[0].node = index;
    node->op = op;
    node->channels = input->channels;
    node->height = input->height;
    node->width = input->width;
    node->input_count = other < 0 ? 1 : 2;
    node->inputs = allocate(2, sizeof(int));
    node->inputs[0] = index - 1;
    node->inputs[1] = other;
    return node;
}

/* Keeps the size, with zero padding. */
static Node *add_conv(Maker *maker, int outputs, Conv conv)
{
    const int taps = last(maker)->channels / conv.groups * conv.kernel_height * conv.kernel_width;
    const int down = (conv.kernel_height - 1) * conv.dilation_y,
              across = (conv.kernel_width - 1) * conv.dilation_x;
    const float range = sqrtf(3.0f / (float)taps);
    conv.padding = (Padding){down / 2, across / 2, down - down / 2, across - across / 2, PAD_ZERO};
    conv.weights = random_floats(&maker->seed, (size_t)outputs * taps, -range, range);
    conv.bias = pick(maker, 0, 3) ? random_floats(&maker->seed, outputs, -0.2f, 0.2f) : NULL;
    Node *node = add(maker, OP_CONV, -1);
    node->channels = outputs;
    node->conv = conv;
    return node;
}

static const Conv plain_3x3 = {.kernel_height = 3,
                               .kernel_width = 3,
                               .dilation_y = 1,
                               .dilation_x = 1,
                               .stride = 1,
                               .groups = 1};

static void change_edge(Maker *maker, int *padding, int *size)
{
    const int change = max_int(pick(maker, -3, 7), 1 - *size);
    *padding += change;
    *size += change;
}

static void change_edges(Maker *maker, Node *node, Padding *padding)
{
    change_edge(maker, &padding->top, &node->height);
    change_edge(maker, &padding->bottom, &node->height);
    change_edge(maker, &padding->left, &node->width);
    change_edge(maker, &padding->right, &node->width);
}

static void add_random_conv(Maker *maker, int outputs, bool keep_size)
{
    Conv conv = plain_3x3;
    if (!pick(maker, 0, 2)) {
        conv.kernel_height = pick(maker, 1, 4);
        conv.kernel_width = pick(maker, 1, 5);
        conv.dilation_y = pick(maker, 1, 3);
        conv.dilation_x = pick(maker, 0, 7) ? pick(maker, 1, 3) : 41;
        conv.groups = outputs % 2 == 0 && last(maker)->channels % 2 == 0 ? 2 : 1;
    }
    Node *node = add_conv(maker, outputs, conv);
    node->conv.padding.mode = pick(maker, PAD_ZERO, PAD_SYMMETRIC);
    if (!keep_size)
        change_edges(maker, node, &node->conv.padding);
}

static void add_activation(Maker *maker, Function function)
{
    Node *node = add(maker, OP_ACTIVATION, -1);
    node->activation.function = function;
    node->activation.slopes = random_floats(&maker->seed, node->channels, -0.5f, 1);
    node->activation.low = -0.5f;
    node->activation.high = 1.5f;
}

static void add_random_activation(Maker *maker, Function function)
{
    add_activation(maker, function);
    if (!pick(maker, 0, 3))
        last(maker)->activation.scale =
            random_floats(&maker->seed, last(maker)->channels, 0.5f, 1.5f);
}

/* Takes channels from the last node and from `other`. */
static void add_select(Maker *maker, int other, int channels)
{
    Node *node = add(maker, OP_SELECT, other);
    node->channels = channels;
    node->sources = allocate(channels, sizeof *node->sources);
    for (int c = 0; c < channels; c++) {
        const int input = c >= channels / 2,
                  available = maker->graph->nodes[node->inputs[input]].channels;
        node->sources[c] = (ChannelSource){
            input, pick(maker, 0, 3) ? c % available : pick(maker, 0, available - 1)};
    }
}

static void add_skip(Maker *maker)
{
    const int from = maker->graph->node_count - 1, channels = last(maker)->channels;
    for (int i = pick(maker, 0, 2); i > 0; i--)
        add_random_conv(maker, pick(maker, 5, 9), true);
    add_random_conv(maker, channels, true);
    if (pick(maker, 0, 1)) {
        /* A second reader of `from`, which may want other padding. */
        const int branch = maker->graph->node_count - 1;
        add_random_conv(maker, channels, true);
        last(maker)->inputs[0] = from;
        add(maker, OP_BINARY, branch)->binary = BINARY_SUBTRACT;
    } else {
        add_select(maker, from, pick(maker, 2, 10));
    }
}

static void add_depth_to_space(Maker *maker)
{
    const int block = pick(maker, 2, 3), channels = pick(maker, 1, 2);
    add_random_conv(maker, channels * block * block, true);
    Node *node = add(maker, OP_DEPTH_TO_SPACE, -1);
    node->block = block;
    node->channels = channels;
    node->height *= block;
    node->width *= block;
}

static void add_space_to_depth(Maker *maker)
{
    const int block = pick(maker, 2, 3);
    Node *node = add(maker, OP_PAD, -1);
    node->padding = (Padding){.bottom = round_up(node->height, block) - node->height,
                              .right = round_up(node->width, block) - node->width,
                              .mode = PAD_REFLECT};
    node->height += node->padding.bottom;
    node->width += node->padding.right;
    node = add(maker, OP_SPACE_TO_DEPTH, -1);
    node->block = block;
    node->channels *= block * block;
    node->height /= block;
    node->width /= block;
}

static void add_strided_conv(Maker *maker)
{
    Conv conv = plain_3x3;
    conv.stride = pick(maker, 2, 3);
    Node *node = add_conv(maker, pick(maker, 4, 10), conv);
    node->height = divide_up(node->height, conv.stride);
    node->width = divide_up(node->width, conv.stride);
}

static ResizeAxis resize_axis(Maker *maker, int *size)
{
    const int from = *size;
    *size = pick(maker, divide_up(from, 3), from + from / 2 + 1);
    return (ResizeAxis){*size, from, 0.5, 0.5};
}

static void add_resize(Maker *maker)
{
    Node *node = add(maker, OP_RESIZE, -1);
    node->resize = (Resize){.interpolation = INTERPOLATE_LINEAR};
    node->resize.y = resize_axis(maker, &node->height);
    node->resize.x = resize_axis(maker, &node->width);
}

/* Combines the picture with a statistic of its rows, its columns or both. */
static void add_attention(Maker *maker)
{
    const int from = maker->graph->node_count - 1, axes = pick(maker, 1, 3);
    const Node whole = *last(maker);
    Node *node = add(maker, OP_REDUCE, -1);
    node->statistic = pick(maker, STATISTIC_MEAN, STATISTIC_MOMENTS);
    node->channels *= node->statistic == STATISTIC_MOMENTS ? 2 : 1;
    node->height = axes & 1 ? 1 : whole.height;
    node->width = axes & 2 ? 1 : whole.width;
    add_random_conv(maker, whole.channels, true);
    node = add(maker, OP_BROADCAST, -1);
    node->height = whole.height;
    node->width = whole.width;
    add(maker, OP_BINARY, from)->binary = pick(maker, BINARY_ADD, BINARY_MULTIPLY);
}

/* The places are constant: a slope in the picture would multiply any rounding in them. */
static void add_warp(Maker *maker)
{
    const int from = maker->graph->node_count - 1, channels = last(maker)->channels;
    Node *node = add(maker, OP_CONSTANT, -1);
    node->input_count = 0;
    node->channels = 2;
    node->values = allocate(node_size(node), sizeof(float));
    for (size_t i = 0; i < node_size(node); i++)
        node->values[i] = (float)pick(maker, -80, 80) / 64;
    node = add(maker, OP_WARP, from + 1);
    node->inputs[0] = from;
    node->channels = channels;
    node->warp = (Warp){.aligns_corners = pick(maker, 0, 1), .repeats_edge = pick(maker, 0, 1)};
}

Graph *random_network(uint64_t seed)
{
    /* Tiny, tall, or wide enough for several strips. */
    static const int most[][2] = {{3, 3}, {70, 20}, {12, 150}, {3, 2600}};
    const int *limit = most[random_int(&seed, 0, 3)];
    const int channels = random_int(&seed, 1, 3), height = random_int(&seed, 1, limit[0]);
    const int width = random_int(&seed, limit[1] / 3, limit[1]);
    Maker maker = start(seed, channels, height, width);
    for (int i = pick(&maker, 0, 7); i > 0; i--) {
        const int kind = pick(&maker, 0, 10);
        if (kind == 0 && last(&maker)->height * last(&maker)->width < 3000) {
            add_depth_to_space(&maker);
        } else if (kind == 1 && last(&maker)->channels < 5) {
            add_space_to_depth(&maker);
        } else if (kind == 2) {
            Node *node = add(&maker, OP_PAD, -1);
            node->padding.mode = pick(&maker, PAD_ZERO, PAD_SYMMETRIC);
            change_edges(&maker, node, &node->padding);
        } else if (kind > 8) {
            static void (*const others[])(Maker *) = {add_strided_conv, add_resize, add_attention,
                                                      add_warp};
            others[pick(&maker, 0, COUNT_OF(others) - 1)](&maker);
        } else if (kind < 5) {
            add_skip(&maker);
        } else {
            add_random_conv(&maker, pick(&maker, 4, 10), kind > 5);
        }
        if (pick(&maker, 0, 1))
            add_random_activation(&maker, pick(&maker, 0, 2) ? FUNCTION_PRELU : FUNCTION_TANH);
        if (!pick(&maker, 0, 3))
            add_random_activation(&maker, FUNCTION_CLIP);
    }
    return maker.graph;
}

Graph *bounded_network(uint64_t seed)
{
    const int height = random_int(&seed, 8, 30), width = random_int(&seed, 40, 300);
    Maker maker = start(seed, 1, height, width);
    for (int i = pick(&maker, 2, 3); i > 0; i--) {
        Node *node = add_conv(&maker, 2 * pick(&maker, 4, 6), plain_3x3);
        node->conv.padding.mode = pick(&maker, PAD_ZERO, PAD_SYMMETRIC);
        const int kind = pick(&maker, 0, 2);
        if (kind == 2)
            add_activation(&maker, FUNCTION_PRELU);
        add_activation(&maker, kind ? FUNCTION_CLIP : FUNCTION_TANH);
    }
    add_conv(&maker, 4, plain_3x3);
    return maker.graph;
}

static void add_rounding(Maker *maker)
{
    const float low = (float)(pick(maker, 0, 1) ? 0 : -pick(maker, 1, 255));
    add(maker, OP_ACTIVATION, -1)->activation =
        (Activation){.function = FUNCTION_ROUND, .low = low, .high = low + 255};
    if (pick(maker, 0, 1)) {
        Node *node = add(maker, OP_ACTIVATION, -1);
        node->activation.scale = random_floats(&maker->seed, node->channels, 0.5f, 0.5f);
    }
}

/* Whole weights, some of them at the limits, in units that are powers of two. */
static void quantise_last_conv(Maker *maker)
{
    const Node *node = last(maker);
    const int size = conv_filter_size(&node->conv, maker->graph->nodes[node->inputs[0]].channels);
    const int limit = (int[]){20, 127, 128, 255}[pick(maker, 0, 3)];
    for (int output = 0; output < node->channels; output++) {
        const float unit = ldexpf(1, -pick(maker, 7, 10));
        for (int i = 0; i < size; i++)
            node->conv.weights[output * size + i] =
                unit * (float)clamp_int(pick(maker, -limit * 5 / 4, limit * 5 / 4), -limit, limit);
        if (node->conv.bias)
            node->conv.bias[output] = unit * (float)pick(maker, -9999, 9999);
    }
}

Graph *quantised_network(uint64_t seed)
{
    const int channels = random_int(&seed, 1, 5), height = random_int(&seed, 1, 9);
    const int width = random_int(&seed, 1, 300);
    Maker maker = start(seed, channels, height, width);
    for (int i = pick(&maker, 1, 3); i > 0; i--) {
        add_rounding(&maker);
        if (pick(&maker, 0, 4))
            add_random_conv(&maker, 2 * pick(&maker, 0, 8) + 1, false); /* odd, so one group */
        else
            add_strided_conv(&maker);
        quantise_last_conv(&maker);
    }
    return maker.graph;
}

static Graph *two_wide_layers(uint64_t seed, bool fragile)
{
    enum { WIDE = 40, TAPS = 9 };
    Maker maker = start(seed, 1, 12, 70);
    float *first = add_conv(&maker, WIDE, plain_3x3)->conv.weights;
    float *second = add_conv(&maker, WIDE, plain_3x3)->conv.weights;
    add_activation(&maker, FUNCTION_PRELU);
    add_conv(&maker, WIDE, plain_3x3);
    add_activation(&maker, FUNCTION_TANH);
    add_conv(&maker, 1, plain_3x3);
    /* One huge channel that is then all but ignored: a shared scale drowns the others. */
    for (int tap = 0; fragile && tap < TAPS; tap++) {
        first[tap] *= 1e4f;
        for (int output = 0; output < WIDE; output++)
            second[output * WIDE * TAPS + tap] /= 1e4f;
    }
    return maker.graph;
}

Graph *wide_network(uint64_t seed)
{
    return two_wide_layers(seed, false);
}

Graph *fragile_network(uint64_t seed)
{
    return two_wide_layers(seed, true);
}
