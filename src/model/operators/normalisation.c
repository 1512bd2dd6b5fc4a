/* Normalisation by a picture's own statistics: over groups of whole channels, or over each pixel's
 * channels. */
#include <math.h>

#include "model/lower/operation.h"

static int multiply(Builder *builder, int left, int right)
{
    return build_plain_binary(builder, BINARY_MULTIPLY, left, right);
}

/* Gives every channel the mean over its group. */
static int mean_in_groups(Builder *builder, int input, int groups)
{
    TRY(input);
    const int size = builder->nodes[input].channels / groups;
    if (size == 1)
        return input;
    return build_repeated_channels(builder, build_channel_sums(builder, input, groups, 1.0 / size),
                                   size);
}

static int inverse_deviation(Builder *builder, int variance, double epsilon)
{
    return build_reciprocal(
        builder,
        build_function(builder, build_affine(builder, variance, 1, epsilon), FUNCTION_SQRT));
}

static int normalise_groups(Builder *builder, int input, int groups, double epsilon)
{
    TRY(input);
    const Node from = builder->nodes[input];
    if (groups < 1 || from.channels % groups)
        return BUILD_FAIL(builder, INVALID, "%d channels do not divide into %d groups",
                          from.channels, groups);
    const int moments = build_reduce(builder, input, STATISTIC_MOMENTS, true, true);
    const int own_mean = build_channel_range(builder, moments, 0, from.channels, 1);
    const int own_variance = build_channel_range(builder, moments, from.channels, from.channels, 1);
    const int mean = mean_in_groups(builder, own_mean, groups);
    const int offset = build_plain_binary(builder, BINARY_SUBTRACT, own_mean, mean);
    const int spread =
        build_plain_binary(builder, BINARY_ADD, own_variance, multiply(builder, offset, offset));
    const int scale = inverse_deviation(builder, mean_in_groups(builder, spread, groups), epsilon);
    const int shift =
        build_broadcast(builder, build_affine(builder, mean, -1, 0), from.height, from.width);
    const int centred = build_plain_binary(builder, BINARY_ADD, input, shift);
    return multiply(builder, centred, build_broadcast(builder, scale, from.height, from.width));
}

static int normalise_pixels(Builder *builder, int input, double epsilon)
{
    TRY(input);
    const int channels = builder->nodes[input].channels;
    const int centred =
        build_plain_binary(builder, BINARY_SUBTRACT, input, mean_in_groups(builder, input, 1));
    const int variance =
        build_channel_sums(builder, multiply(builder, centred, centred), 1, 1.0 / channels);
    return multiply(
        builder, centred,
        build_repeated_channels(builder, inverse_deviation(builder, variance, epsilon), channels));
}

/* Applies inputs 1 and 2 as scale and bias. Each has a number for every channel, or for every
 * group. */
static int scale_and_shift(Operation *op, int node)
{
    TRY(node);
    const int channels = op->builder->nodes[node].channels;
    Activation affine = {0};
    for (int i = 1; i <= 2 && op_input(op, i); i++) {
        Numbers numbers;
        float **values = i == 1 ? &affine.scale : &affine.bias;
        TRY(op_numbers(op, NULL, i, &numbers));
        if (!numbers.count || channels % numbers.count)
            return OPERATION_FAIL(op, INVALID, "it has %d values for %d channels", numbers.count,
                                  channels);
        ARENA_NEW(op->builder->arena, *values, channels);
        for (int c = 0; c < channels; c++)
            (*values)[c] = (float)numbers.values[c / (channels / numbers.count)];
    }
    return build_activation(op->builder, node, affine);
}

static double epsilon_of(const Operation *op)
{
    return source_number(op->source, op_is_onnx(op) ? "epsilon" : "eps",
                         source_number(op->source, "epsilon", 1e-5));
}

/* Settles the output, in which dimension 1 counts groups, as a picture. PyTorch spells group
 * normalisation as instance normalisation of a picture that was reshaped to [1, groups, -1]. */
static int settle_groups(Operation *op, int *groups)
{
    Value *value = op->outputs;
    if (value->data || value_rank(value) < 3 || value_size(value, 0) != 1)
        return OPERATION_FAIL(op, UNSUPPORTED, "it is supported only on one picture");
    *groups = (int)value_size(value, 1);
    const Node *from = &op->builder->nodes[value->node];
    const int64_t pixels = (int64_t)from->height * from->width;
    if (value_rank(value) != 4 && value_count(value) % pixels == 0)
        TRY(value_reshape(
            op->builder, value,
            &(Shape){4, {1, value_count(value) / pixels, from->height, from->width}}));
    if (value_rank(value) != 4 || value_size(value, 1) % (*groups ? *groups : 1))
        return OPERATION_FAIL(op, UNSUPPORTED, "it is supported only on groups of whole channels");
    return value_settle(op->builder, value, LAYOUT_NCHW);
}

enum { INSTANCES, GROUPS, UNSCALED };

static int lower_group_norm(Operation *op)
{
    int groups;
    int node = settle_groups(op, &groups);
    TRY(node);
    if (op->variant == GROUPS)
        groups =
            (int)fmin((double)to_integer(source_number(op->source, "num_groups", 0)), INT32_MAX);
    node = normalise_groups(op->builder, node, groups, epsilon_of(op));
    TRY(value_replace_node(op->builder, op->outputs,
                           op->variant == UNSCALED ? node : scale_and_shift(op, node)));
    return value_reshape(op->builder, op->outputs, &op->inputs[0]->view.shape);
}

/* Settles the output as a picture whose channels are this dimension. */
static int settle_along(Operation *op, int dimension)
{
    const int rank = value_rank(op->outputs);
    if (dimension != rank - 1 && dimension != rank - 3)
        return OPERATION_FAIL(op, UNSUPPORTED, "it is supported only along a picture's channels");
    return value_settle(op->builder, op->outputs,
                        dimension == rank - 1 ? LAYOUT_NHWC : LAYOUT_NCHW);
}

static int lower_layer_norm(Operation *op)
{
    const int rank = value_rank(op->outputs);
    int dimension = -1;
    TRY(op_dimension(op, "axis", -1, rank, &dimension));
    if (dimension != rank - 1)
        return op_refuse(op, "axis");
    const int node = normalise_pixels(op->builder, settle_along(op, dimension), epsilon_of(op));
    return value_replace_node(op->builder, op->outputs, scale_and_shift(op, node));
}

/* OpenVINO's one operator for all of these, told apart by its axes. */
static int lower_mean_variance_norm(Operation *op)
{
    const int rank = value_rank(op->outputs);
    Numbers axes;
    unsigned set;
    TRY(op_numbers(op, NULL, 1, &axes));
    TRY(op_dimension_set(op, &axes, rank, &set));
    if (!op_flag(op, "normalize_variance", false))
        return op_refuse(op, "normalize_variance");
    if (!op_text_is(op, "eps_mode", "", "inside_sqrt"))
        return op_refuse(op, "eps_mode");
    if (rank >= 3 && set == (1u << rank) - 4)
        return lower_group_norm(op);
    const int dimension = __builtin_popcount(set) == 1 ? __builtin_ctz(set) : rank;
    return value_replace_node(
        op->builder, op->outputs,
        normalise_pixels(op->builder, settle_along(op, dimension), epsilon_of(op)));
}

static int lower_softmax(Operation *op)
{
    Builder *builder = op->builder;
    const int rank = value_rank(op->outputs);
    const bool flattens = op_is_onnx(op) && op->source->version < 13; /* all from the axis on */
    int dimension = flattens || op_is_openvino(op) ? 1 : -1;
    TRY(op_dimension(op, "axis", -1, rank, &dimension));
    if (flattens && dimension != rank - 1)
        return op_refuse(op, "axis");
    const int x = settle_along(op, dimension);
    TRY(x);
    const int channels = builder->nodes[x].channels;
    const int top =
        build_repeated_channels(builder, build_channel_bound(builder, x, BINARY_MAX), channels);
    const int power =
        build_function(builder, build_plain_binary(builder, BINARY_SUBTRACT, x, top), FUNCTION_EXP);
    const int sum =
        build_repeated_channels(builder, build_channel_sums(builder, power, 1, 1), channels);
    return value_replace_node(builder, op->outputs,
                              build_plain_binary(builder, BINARY_DIVIDE, power, sum));
}

const Spelling normalisation_spellings[] = {
    {"InstanceNormalization", "", "", lower_group_norm, INSTANCES, 3, 0},
    {"GroupNormalization", "GroupNormalization", "", lower_group_norm, GROUPS, 3, 0},
    {"LayerNormalization", "", "", lower_layer_norm, 0, 2, 0},
    {"", "MVN", "", lower_mean_variance_norm, UNSCALED, 2, 0},
    {"Softmax", "SoftMax Softmax", "Softmax", lower_softmax, 0, 1, 0},
    {0},
};
