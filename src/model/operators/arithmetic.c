/* Operators that combine tensors element by element, with broadcasting. */
#include <math.h>

#include "model/lower/operation.h"

/* The graph's own binaries come first. */
typedef enum Arithmetic {
    ARITHMETIC_POWER = BINARY_MAX + 1,
    ARITHMETIC_FLOOR_DIVIDE,
    ARITHMETIC_REMAINDER,
    ARITHMETIC_MODULO,
    ARITHMETIC_GREATER, /* from here on, the result is true or false */
    ARITHMETIC_GREATER_EQUAL,
    ARITHMETIC_LESS,
    ARITHMETIC_LESS_EQUAL,
    ARITHMETIC_EQUAL,
    ARITHMETIC_NOT_EQUAL,
    ARITHMETIC_AND,
    ARITHMETIC_OR,
    ARITHMETIC_CHOOSE, /* of three */
} Arithmetic;

#define MAX_POWER 4

static double calculate(int operation, const double *x)
{
    switch (operation) {
    case BINARY_ADD:
        return x[0] + x[1];
    case BINARY_SUBTRACT:
        return x[0] - x[1];
    case BINARY_MULTIPLY:
        return x[0] * x[1];
    case BINARY_DIVIDE:
        return x[0] / x[1];
    case BINARY_MIN:
        return fmin(x[0], x[1]);
    case BINARY_MAX:
        return fmax(x[0], x[1]);
    case ARITHMETIC_POWER:
        return pow(x[0], x[1]);
    case ARITHMETIC_FLOOR_DIVIDE:
        return floor(x[0] / x[1]);
    case ARITHMETIC_REMAINDER:
        return fmod(x[0], x[1]);
    case ARITHMETIC_MODULO:
        return x[0] - floor(x[0] / x[1]) * x[1];
    case ARITHMETIC_GREATER:
        return x[0] > x[1];
    case ARITHMETIC_GREATER_EQUAL:
        return x[0] >= x[1];
    case ARITHMETIC_LESS:
        return x[0] < x[1];
    case ARITHMETIC_LESS_EQUAL:
        return x[0] <= x[1];
    case ARITHMETIC_EQUAL:
        return x[0] == x[1];
    case ARITHMETIC_NOT_EQUAL:
        return x[0] != x[1];
    case ARITHMETIC_AND:
        return x[0] != 0 && x[1] != 0;
    case ARITHMETIC_OR:
        return x[0] != 0 || x[1] != 0;
    default:
        return x[0] != 0 ? x[1] : x[2];
    }
}

/* Dimensions along which every operand only repeats stay repeats. */
static int fold_constants(Operation *op, int operation, Value *operands, int count, Element element)
{
    Builder *builder = op->builder;
    Shape full = {0}, compact = {0};
    for (int i = 0; i < count; i++) {
        TRY(shape_broadcast(builder, &full, &operands[i].view.shape));
        view_compact(&operands[i].view);
        TRY(shape_broadcast(builder, &compact, &operands[i].view.shape));
    }
    for (int i = 0; i < count; i++) {
        TRY(value_broadcast(builder, &operands[i], &compact));
        TRY(value_make_dense(builder, &operands[i]));
    }
    double *data, x[3] = {0};
    TRY(value_new(builder, op->outputs, element, &compact, &data));
    for (int64_t k = 0, total = shape_count(&compact); k < total; k++) {
        for (int i = 0; i < count; i++)
            x[i] = operands[i].data[k];
        data[k] = round_to_element(calculate(operation, x), element);
    }
    return value_broadcast(builder, op->outputs, &full);
}

static int bound_by_constants(Builder *builder, int node, Binary binary, float *values)
{
    const int channels = builder->nodes[node].channels;
    if (!floats_are_all(values, channels, values[0]))
        return build_plain_binary(builder, binary, node,
                                  build_flat(builder, node, values, channels));
    return binary == BINARY_MAX ? build_clip(builder, node, values[0], INFINITY)
                                : build_clip(builder, node, -INFINITY, values[0]);
}

static int raise_to_power(Operation *op, int node, const float *exponents)
{
    Builder *builder = op->builder;
    if (floats_are_all(exponents, builder->nodes[node].channels, 0.5f))
        return build_function(builder, node, FUNCTION_SQRT);
    if (floats_are_all(exponents, builder->nodes[node].channels, -0.5f))
        return build_reciprocal(builder, build_function(builder, node, FUNCTION_SQRT));
    if (floats_are_all(exponents, builder->nodes[node].channels, -1))
        return build_reciprocal(builder, node);
    const int64_t exponent = to_integer(exponents[0]);
    if (exponent < 1 || exponent > MAX_POWER ||
        !floats_are_all(exponents, builder->nodes[node].channels, (float)exponent))
        return OPERATION_FAIL(op, UNSUPPORTED,
                              "a picture's exponent must be -1, -0.5, 0.5, 1, 2, 3 or 4");
    int result = node;
    for (int i = 1; i < exponent; i++)
        result = build_plain_binary(builder, BINARY_MULTIPLY, result, node);
    return result;
}

/* `values`, one for each channel, are the right operand unless `is_left`. */
static int with_constants(Operation *op, int operation, int node, float *values, bool is_left)
{
    Builder *builder = op->builder;
    const int channels = builder->nodes[node].channels;
    switch (operation) {
    case BINARY_ADD:
        return build_activation(builder, node, (Activation){.bias = values});
    case BINARY_MULTIPLY:
        return build_activation(builder, node, (Activation){.scale = values});
    case BINARY_SUBTRACT:
        for (int c = 0; !is_left && c < channels; c++)
            values[c] = -values[c];
        return build_activation(builder, build_affine(builder, node, is_left ? -1 : 1, 0),
                                (Activation){.bias = values});
    case BINARY_DIVIDE:
        if (is_left)
            return build_plain_binary(builder, BINARY_DIVIDE,
                                      build_flat(builder, node, values, channels), node);
        for (int c = 0; c < channels; c++)
            values[c] = 1 / values[c];
        return build_activation(builder, node, (Activation){.scale = values});
    case BINARY_MIN:
    case BINARY_MAX:
        return bound_by_constants(builder, node, (Binary)operation, values);
    default:
        if (operation == ARITHMETIC_POWER && !is_left)
            return raise_to_power(op, node, values);
        return OPERATION_FAIL(op, UNSUPPORTED, "it is supported only on constants");
    }
}

/* Broadcasts a picture, and settles it. */
static int prepare_picture(Builder *builder, Value *picture, const Shape *shape, Layout layout,
                           Value *result)
{
    if (shape_equals(&picture->view.shape, shape)) /* in place, so that all readers share it */
        TRY(value_settle(builder, picture, layout));
    *result = *picture;
    TRY(value_broadcast(builder, result, shape));
    return value_settle(builder, result, layout);
}

static int combine_with_constant(Operation *op, int operation, Value *picture,
                                 const Value *constant, bool is_left, const Shape *shape)
{
    Builder *builder = op->builder;
    Value *result = op->outputs;
    float *values;
    if (value_count(constant) == 1 && !value_can_settle(picture)) {
        /* One number acts alike on any view. */
        *result = *picture;
        TRY(value_broadcast(builder, result, shape));
        values = builder_fill(builder, builder->nodes[result->node].channels,
                              constant->data[constant->view.origin[AXIS_CHANNEL]]);
        ARENA_CHECK(builder->arena, values);
    } else {
        TRY(prepare_picture(builder, picture, shape, LAYOUT_UNKNOWN, result));
        if (operation <= BINARY_MAX && !value_is_flat(constant, result)) {
            const int own = result->node;
            const int other =
                value_build_constant(builder, constant, result, builder->nodes[own].channels);
            return value_replace_node(builder, result,
                                      build_plain_binary(builder, (Binary)operation,
                                                         is_left ? other : own,
                                                         is_left ? own : other));
        }
        TRY(value_channel_floats(builder, constant, result, &values));
    }

    if (operation >= ARITHMETIC_GREATER && operation <= ARITHMETIC_LESS_EQUAL &&
        floats_are_all(values, builder->nodes[result->node].channels, 0)) {
        result->sign_test = (operation <= ARITHMETIC_GREATER_EQUAL) != is_left ? 1 : -1;
        return VINFER_OK;
    }
    TRY(result->node = with_constants(op, operation, result->node, values, is_left));
    return VINFER_OK;
}

static int combine(Operation *op, int operation, Value *left, Value *right)
{
    Builder *builder = op->builder;
    if (left->data && right->data)
        return fold_constants(op, operation, (Value[]){*left, *right}, 2,
                              operation >= ARITHMETIC_GREATER ? ELEMENT_BOOL : left->element);
    Shape shape = left->view.shape;
    TRY(shape_broadcast(builder, &shape, &right->view.shape));
    if (left->data)
        return combine_with_constant(op, operation, right, left, true, &shape);
    if (right->data)
        return combine_with_constant(op, operation, left, right, false, &shape);
    if (operation > BINARY_MAX)
        return OPERATION_FAIL(op, UNSUPPORTED, "it is not supported between two pictures");

    /* The larger one knows the layout: a single pixel fits both. */
    const bool right_leads = value_count(right) > value_count(left);
    Value other;
    const int lead =
        prepare_picture(builder, right_leads ? right : left, &shape, LAYOUT_UNKNOWN, op->outputs);
    TRY(lead);
    const int rest =
        prepare_picture(builder, right_leads ? left : right, &shape, op->outputs->layout, &other);
    return value_replace_node(builder, op->outputs,
                              build_binary(builder, (Binary)operation, right_leads ? rest : lead,
                                           right_leads ? lead : rest));
}

static int lower_arithmetic(Operation *op)
{
    if (!op_text_is(op, "auto_broadcast", "numpy", "numpy none"))
        return op_refuse(op, "auto_broadcast");
    if (op_is_onnx(op) && source_attribute(op->source, "axis"))
        return op_refuse(op, "axis");
    int operation = op->variant;
    if (operation == ARITHMETIC_REMAINDER && op_is_onnx(op) && !op_flag(op, "fmod", false))
        operation = ARITHMETIC_MODULO;
    if (operation == BINARY_DIVIDE && op_is_openvino(op) &&
        element_is_integer(op->inputs[0]->element) && op_flag(op, "m_pythondiv", true))
        operation = ARITHMETIC_FLOOR_DIVIDE;

    for (int i = 1; i < op->input_count; i++) {
        Value so_far = *op->outputs;
        if (!op->inputs[i] || so_far.sign_test)
            return OPERATION_FAIL(op, INVALID, "its inputs do not fit it");
        TRY(combine(op, operation, i == 1 ? op->inputs[0] : &so_far, op->inputs[i]));
    }
    return VINFER_OK;
}

/* One side of a choice, as a node shaped like the test's. */
static int choice_side(Operation *op, Value *side, const Value *test)
{
    Value settled;
    if (!side->data)
        return prepare_picture(op->builder, side, &test->view.shape, test->layout, &settled);
    Activation flat = {0};
    ARENA_NEW(op->builder->arena, flat.scale, op->builder->nodes[test->node].channels);
    TRY(value_channel_floats(op->builder, side, test, &flat.bias));
    return build_activation(op->builder, test->node, flat);
}

static int lower_choice(Operation *op)
{
    Value **in = op->inputs, *result = op->outputs;
    if (in[0]->data && in[1]->data && in[2]->data)
        return fold_constants(op, ARITHMETIC_CHOOSE, (Value[]){*in[0], *in[1], *in[2]}, 3,
                              in[1]->element);
    if (!result->sign_test)
        return OPERATION_FAIL(op, UNSUPPORTED, "it is supported only as a spelling of PReLU");
    TRY(value_settle(op->builder, result, LAYOUT_UNKNOWN));
    const int above = choice_side(op, in[result->sign_test > 0 ? 1 : 2], result);
    TRY(above);
    const int below = choice_side(op, in[result->sign_test > 0 ? 2 : 1], result);
    TRY(below);
    result->sign_test = 0;
    return value_replace_node(op->builder, result,
                              build_choice(op->builder, result->node, above, below));
}

const Spelling arithmetic_spellings[] = {
    {"Add", "Add", "Add AddV2", lower_arithmetic, BINARY_ADD, 2, 0},
    {"Sum", "", "AddN", lower_arithmetic, BINARY_ADD, 1, 0},
    {"Sub", "Subtract", "Sub", lower_arithmetic, BINARY_SUBTRACT, 2, 0},
    {"Mul", "Multiply", "Mul", lower_arithmetic, BINARY_MULTIPLY, 2, 0},
    {"Div", "Divide", "Div RealDiv", lower_arithmetic, BINARY_DIVIDE, 2, 0},
    {"Min", "Minimum", "Minimum", lower_arithmetic, BINARY_MIN, 1, 0},
    {"Max", "Maximum", "Maximum", lower_arithmetic, BINARY_MAX, 1, 0},
    {"Pow", "Power", "Pow", lower_arithmetic, ARITHMETIC_POWER, 2, 0},
    {"", "", "FloorDiv", lower_arithmetic, ARITHMETIC_FLOOR_DIVIDE, 2, 0},
    {"Mod", "Mod", "Mod", lower_arithmetic, ARITHMETIC_REMAINDER, 2, 0},
    {"", "FloorMod", "FloorMod", lower_arithmetic, ARITHMETIC_MODULO, 2, 0},
    {"Greater", "Greater", "Greater", lower_arithmetic, ARITHMETIC_GREATER, 2, 0},
    {"GreaterOrEqual", "GreaterEqual", "GreaterEqual", lower_arithmetic, ARITHMETIC_GREATER_EQUAL,
     2, 0},
    {"Less", "Less", "Less", lower_arithmetic, ARITHMETIC_LESS, 2, 0},
    {"LessOrEqual", "LessEqual", "LessEqual", lower_arithmetic, ARITHMETIC_LESS_EQUAL, 2, 0},
    {"Equal", "Equal", "Equal", lower_arithmetic, ARITHMETIC_EQUAL, 2, 0},
    {"", "NotEqual", "NotEqual", lower_arithmetic, ARITHMETIC_NOT_EQUAL, 2, 0},
    {"And", "LogicalAnd", "LogicalAnd", lower_arithmetic, ARITHMETIC_AND, 2, 0},
    {"Or", "LogicalOr", "LogicalOr", lower_arithmetic, ARITHMETIC_OR, 2, 0},
    {"Where", "Select", "Select SelectV2", lower_choice, 0, 3, TAKES_SIGN_TEST},
    {0},
};
