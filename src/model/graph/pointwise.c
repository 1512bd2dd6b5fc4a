/* Exporters spell one activation in many ways: PReLU as relu(x) + a * (x - abs(x)) / 2, as
 * max(x, a * x), as relu(x) - a * relu(-x), and so on. Rather than list the spellings, this does
 * the algebra: all are two lines that meet at x = 0, and so are their sums, minima and maxima. */
#include <math.h>

#include "model/graph/builder.h"

#define MAX_CHAIN 8 /* activations between a picture and a spelling's last node */
#define NO_MATCH INT32_MAX

int build_affine(Builder *builder, int input, double scale, double bias)
{
    TRY(input);
    const int channels = builder->nodes[input].channels;
    Activation activation = {0};
    ARENA_CHECK(builder->arena, activation.scale = builder_fill(builder, channels, scale));
    ARENA_CHECK(builder->arena, activation.bias = builder_fill(builder, channels, bias));
    return build_activation(builder, input, activation);
}

int build_function(Builder *builder, int input, Function function)
{
    return build_activation(builder, input, (Activation){.function = function});
}

int build_sloped(Builder *builder, int input, Function function, double slope)
{
    TRY(input);
    float *slopes = builder_fill(builder, builder->nodes[input].channels, slope);
    ARENA_CHECK(builder->arena, slopes);
    return build_activation(builder, input, (Activation){.function = function, .slopes = slopes});
}

int build_clip(Builder *builder, int input, double low, double high)
{
    const Activation clip = {
        .function = FUNCTION_CLIP,
        .low = (float)(low > high ? high : low),
        .high = (float)high,
    };
    return build_activation(builder, input, clip);
}

int build_round(Builder *builder, int input, double low, double high)
{
    const Activation round = {.function = FUNCTION_ROUND, .low = (float)low, .high = (float)high};
    return build_activation(builder, input, round);
}

int build_reciprocal(Builder *builder, int input)
{
    return build_plain_binary(builder, BINARY_DIVIDE, build_affine(builder, input, 0, 1), input);
}

int build_tanh(Builder *builder, int input)
{
    TRY(input);
    const Node *node = &builder->nodes[input];
    if (node->op != OP_ACTIVATION || node->activation.function != FUNCTION_SOFTPLUS)
        return build_function(builder, input, FUNCTION_TANH);
    /* tanh(softplus(x)) = (1 - s * s) / (1 + s * s), where s = sigmoid(-x) */
    const int s =
        build_function(builder, build_affine(builder, node->inputs[0], -1, 0), FUNCTION_SIGMOID);
    const int square = build_plain_binary(builder, BINARY_MULTIPLY, s, s);
    const int above = build_affine(builder, square, -1, 1);
    return build_plain_binary(builder, BINARY_DIVIDE, above, build_affine(builder, square, 1, 1));
}

int build_channel_sums(Builder *builder, int input, int groups, double factor)
{
    TRY(input);
    Conv conv = {.kernel_height = 1, .kernel_width = 1, .groups = groups};
    ARENA_CHECK(builder->arena,
                conv.weights = builder_fill(builder, builder->nodes[input].channels, factor));
    return build_conv(builder, input, conv, groups);
}

int build_channel_bound(Builder *builder, int input, Binary bound)
{
    while (input >= 0 && builder->nodes[input].channels > 1) {
        /* The halves of an odd number overlap, which is harmless. */
        const int channels = builder->nodes[input].channels, half = (channels + 1) / 2;
        const int first = build_channel_range(builder, input, 0, half, 1);
        input = build_plain_binary(builder, bound, first,
                                   build_channel_range(builder, input, channels - half, half, 1));
    }
    return input;
}

int build_repeated_channels(Builder *builder, int input, int times)
{
    TRY(input);
    const int channels = builder->nodes[input].channels * times;
    ChannelSource *sources;
    ARENA_NEW(builder->arena, sources, channels);
    for (int c = 0; c < channels; c++)
        sources[c] = (ChannelSource){input, c / times};
    return build_select(builder, sources, channels);
}

int build_flat(Builder *builder, int like, float *values, int channels)
{
    TRY(like);
    ChannelSource *sources;
    Activation flat = {.bias = values};
    ARENA_NEW(builder->arena, sources, channels);
    ARENA_NEW(builder->arena, flat.scale, channels);
    for (int c = 0; c < channels; c++)
        sources[c] = (ChannelSource){like, 0};
    return build_activation(builder, build_select(builder, sources, channels), flat);
}

/* offset + x * (x > 0 ? above : below) */
typedef struct Kink {
    double above, below, offset;
} Kink;

/* Expresses one channel of `node` in terms of `base`, if it is of that form. */
static bool find_kink(const Builder *builder, int node, int base, int channel, int depth,
                      Kink *kink)
{
    *kink = (Kink){1, 1, 0};
    if (node == base)
        return true;
    const Node *at = &builder->nodes[node];
    if (at->op != OP_ACTIVATION || depth == MAX_CHAIN ||
        !find_kink(builder, at->inputs[0], base, channel, depth + 1, kink))
        return false;

    const Activation *activation = &at->activation;
    const double scale = activation_scale(activation, channel);
    *kink = (Kink){kink->above * scale, kink->below * scale,
                   kink->offset * scale + activation_bias(activation, channel)};
    if (activation->function == FUNCTION_NONE)
        return true;

    double positive = 1, negative = 1;
    if (activation->function == FUNCTION_PRELU)
        negative = activation->slopes[channel];
    else if (activation->function == FUNCTION_CLIP && activation->low == -INFINITY &&
             activation->high == 0)
        positive = 0;
    else
        return false;
    kink->above *= kink->above > 0 ? positive : negative;
    kink->below *= kink->below > 0 ? negative : positive;
    return kink->offset == 0;
}

static int build_kinks(Builder *builder, int base, const Kink *kinks)
{
    const int channels = builder->nodes[base].channels;
    Activation bend = {.function = FUNCTION_PRELU}, after = {0};
    ARENA_NEW(builder->arena, bend.scale, channels);
    ARENA_NEW(builder->arena, bend.slopes, channels);
    ARENA_NEW(builder->arena, after.scale, channels);
    ARENA_NEW(builder->arena, after.bias, channels);
    for (int c = 0; c < channels; c++) {
        const Kink *kink = &kinks[c];
        const bool mirrored = kink->above == 0 && kink->below != 0;
        bend.scale[c] = mirrored ? -1 : 1;
        bend.slopes[c] = kink->above == 0 ? 0 : (float)(kink->below / kink->above);
        after.scale[c] = (float)(mirrored ? -kink->below : kink->above);
        after.bias[c] = (float)kink->offset;
    }
    return build_activation(builder, build_activation(builder, base, bend), after);
}

static bool combine_kinks(Binary binary, Kink a, Kink b, Kink *result)
{
    switch (binary) {
    case BINARY_ADD:
        *result = (Kink){a.above + b.above, a.below + b.below, a.offset + b.offset};
        return true;
    case BINARY_SUBTRACT:
        *result = (Kink){a.above - b.above, a.below - b.below, a.offset - b.offset};
        return true;
    case BINARY_MAX:
        *result = (Kink){fmax(a.above, b.above), fmin(a.below, b.below), a.offset};
        return a.offset == b.offset;
    case BINARY_MIN:
        *result = (Kink){fmin(a.above, b.above), fmax(a.below, b.below), a.offset};
        return a.offset == b.offset;
    default:
        return false;
    }
}

/* The last picture from which both derive by activations alone, or -1. */
static int common_base(const Builder *builder, int a, int b)
{
    for (int step = 0; step < 2 * MAX_CHAIN && a != b; step++) {
        int *later = a > b ? &a : &b;
        if (builder->nodes[*later].op != OP_ACTIVATION)
            return -1;
        *later = builder->nodes[*later].inputs[0];
    }
    return a == b ? a : -1;
}

static int match_kinks(Builder *builder, Binary binary, int left, int right, int base)
{
    const int channels = builder->nodes[base].channels;
    Kink *kinks, a, b;
    ARENA_NEW(builder->arena, kinks, channels);
    for (int c = 0; c < channels; c++)
        if (!find_kink(builder, left, base, c, 0, &a) ||
            !find_kink(builder, right, base, c, 0, &b) || !combine_kinks(binary, a, b, &kinks[c]))
            return NO_MATCH;
    return build_kinks(builder, base, kinks);
}

static bool find_line(const Builder *builder, int node, int base, int channel, Kink *line)
{
    return find_kink(builder, node, base, channel, 0, line) && line->above == line->below;
}

/* Undoes the rounding in constants such as the square root of 2. */
static float snap_to_one(double value)
{
    return fabs(value - 1) < 1e-6 ? 1 : (float)value;
}

/* x * sigmoid(k * x) is a scaled SiLU, and x * (1 + erf(k * x)) a scaled GELU. */
static int match_gate(Builder *builder, int value, int gate, int base)
{
    int curve = gate;
    for (int step = 0; step < MAX_CHAIN && node_is_affine(&builder->nodes[curve]); step++)
        curve = builder->nodes[curve].inputs[0];
    const Node node = builder->nodes[curve];
    if (node.op != OP_ACTIVATION || node.activation.scale || node.activation.bias)
        return NO_MATCH;
    const bool is_erf = node.activation.function == FUNCTION_ERF;
    if (!is_erf && node.activation.function != FUNCTION_SIGMOID)
        return NO_MATCH;

    Activation inner = {.function = is_erf ? FUNCTION_GELU : FUNCTION_SILU}, outer = {0};
    ARENA_NEW(builder->arena, inner.scale, node.channels);
    ARENA_NEW(builder->arena, outer.scale, node.channels);
    for (int c = 0; c < node.channels; c++) {
        Kink x, z, g;
        if (!find_line(builder, value, base, c, &x) || x.offset != 0 ||
            !find_line(builder, node.inputs[0], base, c, &z) || z.offset != 0 || z.above == 0 ||
            !find_line(builder, gate, curve, c, &g) ||
            fabs(g.offset) != (is_erf ? fabs(g.above) : 0))
            return NO_MATCH;
        const double k = !is_erf ? z.above : z.above * (g.above == g.offset ? M_SQRT2 : -M_SQRT2);
        inner.scale[c] = snap_to_one(k);
        outer.scale[c] = snap_to_one(x.above * (is_erf ? 2 * g.offset : g.above) / k);
    }
    return build_activation(builder, build_activation(builder, base, inner), outer);
}

int build_binary(Builder *builder, Binary binary, int left, int right)
{
    TRY(left);
    TRY(right);
    const int base = common_base(builder, left, right);
    int node = NO_MATCH;
    if (base >= 0 && binary == BINARY_MULTIPLY) {
        node = match_gate(builder, left, right, base);
        if (node == NO_MATCH)
            node = match_gate(builder, right, left, base);
    } else if (base >= 0) {
        node = match_kinks(builder, binary, left, right, base);
    }
    return node == NO_MATCH ? build_plain_binary(builder, binary, left, right) : node;
}

int build_choice(Builder *builder, int test, int above, int below)
{
    const int channels = builder->nodes[test].channels;
    Kink *kinks, other;
    ARENA_NEW(builder->arena, kinks, channels);
    for (int c = 0; c < channels; c++) {
        if (!find_kink(builder, above, test, c, 0, &kinks[c]) ||
            !find_kink(builder, below, test, c, 0, &other) || other.offset != kinks[c].offset)
            return BUILD_FAIL(builder, UNSUPPORTED,
                              "a choice between pictures is supported only as a spelling of PReLU");
        kinks[c].below = other.below;
    }
    return build_kinks(builder, test, kinks);
}
