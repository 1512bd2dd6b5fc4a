/* Functions of one tensor. */
#include <math.h>

#include "model/lower/operation.h"

typedef enum Unary {
    UNARY_ABS,
    UNARY_NEGATE,
    UNARY_SQUARE,
    UNARY_RELU,
    UNARY_SIGMOID,
    UNARY_TANH,
    UNARY_RECIPROCAL,
    UNARY_SQRT,
    UNARY_RSQRT,
    UNARY_EXP,
    UNARY_ROUND,
    UNARY_FLOOR, /* from here to UNARY_NOT, only for constants */
    UNARY_CEIL,
    UNARY_NOT,
    UNARY_RELU6, /* from here on, only for pictures */
    UNARY_LEAKY_RELU,
    UNARY_ELU,
    UNARY_CELU,
    UNARY_SELU,
    UNARY_SWISH,
    UNARY_GELU,
    UNARY_ERF,
    UNARY_ERFC,
    UNARY_SOFTPLUS,
    UNARY_SOFTSIGN,
    UNARY_MISH,
    UNARY_HARD_SIGMOID,
    UNARY_FIXED_HARD_SIGMOID,
    UNARY_HARD_SWISH,
    UNARY_CLIP,
    UNARY_COUNT,
} Unary;

static double negate(double x)
{
    return -x;
}

static double square(double x)
{
    return x * x;
}

static double relu(double x)
{
    return fmax(x, 0);
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double reciprocal(double x)
{
    return 1 / x;
}

static double reciprocal_root(double x)
{
    return 1 / sqrt(x);
}

static double logical_not(double x)
{
    return x == 0;
}

static double (*const on_constants[UNARY_COUNT])(double) = {
    fabs, negate,          square, relu, sigmoid, tanh, reciprocal,
    sqrt, reciprocal_root, exp,    rint, floor,   ceil, logical_not,
};

static int hard_sigmoid(Builder *builder, int x, double slope, double offset)
{
    return build_clip(builder, build_affine(builder, x, slope, offset), 0, 1);
}

static int gelu(Operation *op, int x)
{
    Builder *builder = op->builder;
    if (!op_text_is(op, op_is_onnx(op) ? "approximate" : "approximation_mode", "", "tanh"))
        return build_function(builder, x, FUNCTION_GELU);
    /* (1 + tanh(z)) / 2 = sigmoid(2 * z), where z = sqrt(2 / pi) * (x + 0.044715 * x^3) */
    const double k = 2 * sqrt(2 / M_PI);
    const int factor =
        build_affine(builder, build_binary(builder, BINARY_MULTIPLY, x, x), 0.044715 * k, k);
    const int gate = build_function(builder, build_binary(builder, BINARY_MULTIPLY, x, factor),
                                    FUNCTION_SIGMOID);
    return build_binary(builder, BINARY_MULTIPLY, x, gate);
}

static int with_parameters(Operation *op, int x)
{
    Builder *builder = op->builder;
    double a = 1, b;
    switch (op->variant) {
    case UNARY_LEAKY_RELU:
        a = op_is_onnx(op) ? 0.01 : 0.2;
        TRY(op_number(op, "alpha", -1, &a));
        return build_sloped(builder, x, FUNCTION_PRELU, a);
    case UNARY_ELU:
        TRY(op_number(op, "alpha", -1, &a));
        return build_sloped(builder, x, FUNCTION_ELU, a);
    case UNARY_CELU:
        TRY(op_number(op, "alpha", -1, &a));
        if (!(a > 0))
            return op_refuse(op, "alpha");
        x = build_sloped(builder, build_affine(builder, x, 1 / a, 0), FUNCTION_ELU, 1);
        return build_affine(builder, x, a, 0);
    case UNARY_SELU:
        a = 1.6732632423543772, b = 1.0507009873554805;
        TRY(op_number(op, "alpha", 1, &a));
        TRY(op_number(op, "gamma", 2, &b));
        return build_affine(builder, build_sloped(builder, x, FUNCTION_ELU, a), b, 0);
    case UNARY_SWISH:
        TRY(op_number(op, "alpha", 1, &a));
        return build_binary(
            builder, BINARY_MULTIPLY, x,
            build_function(builder, build_affine(builder, x, a, 0), FUNCTION_SIGMOID));
    case UNARY_HARD_SIGMOID:
        a = 0.2, b = 0.5;
        TRY(op_number(op, "alpha", 1, &a));
        TRY(op_number(op, "beta", 2, &b));
        return hard_sigmoid(builder, x, a, b);
    case UNARY_CLIP:
        a = -INFINITY, b = INFINITY;
        TRY(op_number(op, "min", 1, &a));
        TRY(op_number(op, "max", 2, &b));
        return build_clip(builder, x, a, b);
    default:
        return OPERATION_FAIL(op, UNSUPPORTED, "it is supported only on constants");
    }
}

static int on_picture(Operation *op, int x)
{
    Builder *builder = op->builder;
    int other;
    switch (op->variant) {
    case UNARY_ABS:
        return build_sloped(builder, x, FUNCTION_PRELU, -1);
    case UNARY_NEGATE:
        return build_affine(builder, x, -1, 0);
    case UNARY_SQUARE:
        return build_binary(builder, BINARY_MULTIPLY, x, x);
    case UNARY_RECIPROCAL:
        return build_reciprocal(builder, x);
    case UNARY_SQRT:
        return build_function(builder, x, FUNCTION_SQRT);
    case UNARY_RSQRT:
        return build_reciprocal(builder, build_function(builder, x, FUNCTION_SQRT));
    case UNARY_EXP:
        return build_function(builder, x, FUNCTION_EXP);
    case UNARY_ROUND:
        return build_round(builder, x, -INFINITY, INFINITY);
    case UNARY_RELU:
        return build_clip(builder, x, 0, INFINITY);
    case UNARY_RELU6:
        return build_clip(builder, x, 0, 6);
    case UNARY_SIGMOID:
        return build_function(builder, x, FUNCTION_SIGMOID);
    case UNARY_TANH:
        return build_tanh(builder, x);
    case UNARY_GELU:
        return gelu(op, x);
    case UNARY_ERF:
        return build_function(builder, x, FUNCTION_ERF);
    case UNARY_ERFC:
        return build_affine(builder, build_function(builder, x, FUNCTION_ERF), -1, 1);
    case UNARY_SOFTPLUS:
        return build_function(builder, x, FUNCTION_SOFTPLUS);
    case UNARY_SOFTSIGN:
        other = build_affine(builder, build_sloped(builder, x, FUNCTION_PRELU, -1), 1, 1);
        return build_binary(builder, BINARY_DIVIDE, x, other);
    case UNARY_MISH:
        other = build_tanh(builder, build_function(builder, x, FUNCTION_SOFTPLUS));
        return build_binary(builder, BINARY_MULTIPLY, x, other);
    case UNARY_FIXED_HARD_SIGMOID:
        return hard_sigmoid(builder, x, 1.0 / 6, 0.5);
    case UNARY_HARD_SWISH:
        return build_binary(builder, BINARY_MULTIPLY, x, hard_sigmoid(builder, x, 1.0 / 6, 0.5));
    default:
        return with_parameters(op, x);
    }
}

static int lower_unary(Operation *op)
{
    Value *input = op->inputs[0];
    if (op->variant == UNARY_ROUND && !op_text_is(op, "mode", "half_to_even", "half_to_even"))
        return op_refuse(op, "mode");
    if (input->data) {
        if (!on_constants[op->variant])
            return OPERATION_FAIL(op, UNSUPPORTED, "it is supported only on pictures");
        return op_map(op, on_constants[op->variant]);
    }
    /* Any view would do, but a spelling is recognised only if its parts read the same node. */
    if (value_can_settle(input))
        TRY(value_settle(op->builder, input, LAYOUT_UNKNOWN));
    *op->outputs = *input;
    TRY(op->outputs->node = on_picture(op, input->node));
    return VINFER_OK;
}

static int lower_prelu(Operation *op)
{
    Value *input = op->inputs[0], slopes = *op->inputs[1];
    TRY(value_make_dense(op->builder, &slopes));
    /* Before broadcasting applied, a list had one slope for each channel. */
    const bool is_list = value_rank(&slopes) == 1 && value_rank(input) == 4 &&
                         value_size(&slopes, 0) == value_size(input, 1) &&
                         (op_is_openvino(op) || op->source->version < 7);
    if (is_list)
        TRY(insert_dimensions(op, &slopes, 2 | 4));
    const int node = value_settle(op->builder, input, LAYOUT_UNKNOWN);
    TRY(node);
    Activation prelu = {.function = FUNCTION_PRELU};
    TRY(value_channel_floats(op->builder, &slopes, input, &prelu.slopes));
    *op->outputs = *input;
    return value_replace_node(op->builder, op->outputs, build_activation(op->builder, node, prelu));
}

static int channel_list(Operation *op, int input, int channels, const double **values)
{
    Numbers numbers;
    TRY(op_numbers(op, NULL, input, &numbers));
    if (numbers.count != channels)
        return OPERATION_FAIL(op, INVALID, "it has %d values for %d channels", numbers.count,
                              channels);
    *values = numbers.values;
    return VINFER_OK;
}

static int lower_bias(Operation *op)
{
    Layout layout;
    TRY(op_layout(op, &layout));
    const int node = op_picture(op, 0, layout);
    TRY(node);
    const double *values;
    Activation bias = {0};
    TRY(channel_list(op, 1, op->builder->nodes[node].channels, &values));
    TRY(value_floats(op->builder, op->inputs[1], &bias.bias));
    return op_give(op, build_activation(op->builder, node, bias), layout);
}

static int lower_batch_norm(Operation *op)
{
    if (op_is_tensorflow(op) && op_flag(op, "is_training", true))
        return op_refuse(op, "is_training");
    if (op_flag(op, "training_mode", false))
        return op_refuse(op, "training_mode");
    Layout layout;
    TRY(op_layout(op, &layout));
    const bool is_third = op_is_openvino(op) && op->inputs[0]->data; /* in its opset1 */
    const int node = op_picture(op, is_third ? 2 : 0, layout);
    TRY(node);

    const int channels = op->builder->nodes[node].channels;
    const double *gamma, *beta, *mean, *variance;
    TRY(channel_list(op, is_third ? 0 : 1, channels, &gamma));
    TRY(channel_list(op, is_third ? 1 : 2, channels, &beta));
    TRY(channel_list(op, 3, channels, &mean));
    TRY(channel_list(op, 4, channels, &variance));
    const double epsilon = source_number(op->source, "epsilon", op_is_onnx(op) ? 1e-5 : 1e-4);

    Activation affine = {0};
    ARENA_NEW(op->builder->arena, affine.scale, channels);
    ARENA_NEW(op->builder->arena, affine.bias, channels);
    for (int c = 0; c < channels; c++) {
        const double scale = gamma[c] / sqrt(variance[c] + epsilon);
        affine.scale[c] = (float)scale;
        affine.bias[c] = (float)(beta[c] - mean[c] * scale);
    }
    return op_give(op, build_activation(op->builder, node, affine), layout);
}

const Spelling activation_spellings[] = {
    {"Relu", "ReLU Relu", "Relu", lower_unary, UNARY_RELU, 1, 0},
    {"PRelu", "PReLU PRelu", "", lower_prelu, 0, 2, 0},
    {"", "", "BiasAdd", lower_bias, 0, 2, 0},
    {"LeakyRelu", "", "LeakyRelu", lower_unary, UNARY_LEAKY_RELU, 1, 0},
    {"", "", "Relu6", lower_unary, UNARY_RELU6, 1, 0},
    {"Clip", "Clamp", "ClipByValue", lower_unary, UNARY_CLIP, 1, 0},
    {"Abs", "Abs", "Abs", lower_unary, UNARY_ABS, 1, 0},
    {"Neg", "Negative", "Neg", lower_unary, UNARY_NEGATE, 1, 0},
    {"", "", "Square", lower_unary, UNARY_SQUARE, 1, 0},
    {"Reciprocal", "", "Reciprocal", lower_unary, UNARY_RECIPROCAL, 1, 0},
    {"Sigmoid", "Sigmoid", "Sigmoid", lower_unary, UNARY_SIGMOID, 1, 0},
    {"Tanh", "Tanh", "Tanh", lower_unary, UNARY_TANH, 1, 0},
    {"Elu", "Elu", "Elu", lower_unary, UNARY_ELU, 1, 0},
    {"Celu", "", "", lower_unary, UNARY_CELU, 1, 0},
    {"Selu", "Selu", "Selu", lower_unary, UNARY_SELU, 1, 0},
    {"Swish", "Swish", "", lower_unary, UNARY_SWISH, 1, 0},
    {"Gelu", "Gelu", "", lower_unary, UNARY_GELU, 1, 0},
    {"Erf", "Erf", "Erf", lower_unary, UNARY_ERF, 1, 0},
    {"", "", "Erfc", lower_unary, UNARY_ERFC, 1, 0},
    {"Softplus", "SoftPlus", "Softplus", lower_unary, UNARY_SOFTPLUS, 1, 0},
    {"Softsign", "SoftSign", "Softsign", lower_unary, UNARY_SOFTSIGN, 1, 0},
    {"Mish", "Mish", "", lower_unary, UNARY_MISH, 1, 0},
    {"HardSigmoid", "HardSigmoid", "", lower_unary, UNARY_HARD_SIGMOID, 1, 0},
    {"", "HSigmoid", "", lower_unary, UNARY_FIXED_HARD_SIGMOID, 1, 0},
    {"HardSwish", "HSwish", "", lower_unary, UNARY_HARD_SWISH, 1, 0},
    {"BatchNormalization", "BatchNormInference", "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3",
     lower_batch_norm, 0, 5, 0},
    {"Floor", "Floor", "Floor", lower_unary, UNARY_FLOOR, 1, 0},
    {"Ceil", "Ceiling", "Ceil", lower_unary, UNARY_CEIL, 1, 0},
    {"Sqrt", "Sqrt", "Sqrt", lower_unary, UNARY_SQRT, 1, 0},
    {"", "", "Rsqrt", lower_unary, UNARY_RSQRT, 1, 0},
    {"Exp", "Exp", "Exp", lower_unary, UNARY_EXP, 1, 0},
    {"Round", "Round", "Round Rint", lower_unary, UNARY_ROUND, 1, 0},
    {"Not", "LogicalNot", "LogicalNot", lower_unary, UNARY_NOT, 1, 0},
    {0},
};
