/* QuantizeLinear and DequantizeLinear. A quantised picture holds whole numbers, and the steps that
 * they stand for fold into the convolutions on either side. */
#include <math.h>

#include "model/lower/operation.h"

enum { QUANTISE, DEQUANTISE };

/* A step or a zero point, shaped to broadcast along the node's axis. */
static int read_parameter(Operation *op, int input, Value *value)
{
    if (!op_input(op, input))
        return value_of_scalar(op->builder, value, ELEMENT_U8, 0);
    *value = *op->inputs[input];
    TRY(value_make_dense(op->builder, value));
    if (value_count(value) == 1)
        return value_reshape(op->builder, value, &(Shape){0});
    int dimension = 1;
    Shape shape = {.rank = value_rank(op->inputs[0])};
    TRY(op_dimension(op, "axis", -1, shape.rank, &dimension));
    for (int d = 0; d < shape.rank; d++)
        shape.size[d] = d == dimension ? value_count(value) : 1;
    return value_reshape(op->builder, value, &shape);
}

static int on_constant(Operation *op, Value steps, Value zeros, double low, double high)
{
    Builder *builder = op->builder;
    Value input = *op->inputs[0];
    const Shape shape = input.view.shape;
    Value *const operands[] = {&input, &steps, &zeros};
    for (int i = 0; i < 3; i++) {
        TRY(value_broadcast(builder, operands[i], &shape));
        TRY(value_make_dense(builder, operands[i]));
    }
    double *data;
    TRY(value_new(builder, op->outputs, op->variant == QUANTISE ? zeros.element : ELEMENT_F32,
                  &shape, &data));
    for (int64_t i = 0, count = shape_count(&shape); i < count; i++)
        data[i] =
            op->variant == QUANTISE
                ? fmin(
                      fmax(rintf((float)input.data[i] / (float)steps.data[i]) + zeros.data[i], low),
                      high)
                : (float)(input.data[i] - zeros.data[i]) * (float)steps.data[i];
    return VINFER_OK;
}

static int lower_quantisation(Operation *op)
{
    Builder *builder = op->builder;
    Value steps, zeros, *result = op->outputs;
    if (op_flag(op, "block_size", false) || op_flag(op, "output_dtype", false))
        return op_refuse(op, op_flag(op, "block_size", false) ? "block_size" : "output_dtype");
    TRY(read_parameter(op, 1, &steps));
    TRY(read_parameter(op, 2, &zeros));
    if (op->variant == QUANTISE && zeros.element != ELEMENT_U8 && zeros.element != ELEMENT_I8)
        return OPERATION_FAIL(op, UNSUPPORTED, "it is supported only for 8-bit integers");
    const double low = zeros.element == ELEMENT_I8 ? INT8_MIN : 0, high = low + UINT8_MAX;
    if (result->data)
        return on_constant(op, steps, zeros, low, high);
    if (value_count(&steps) != 1 || value_count(&zeros) != 1)
        return OPERATION_FAIL(op, UNSUPPORTED, "a picture must have one step for all its channels");

    /* The zero point is added after rounding and taken off before scaling, so that the two cancel
     * exactly. */
    const double step = steps.data[0], zero = zeros.data[0];
    int node = result->node;
    if (op->variant == QUANTISE) {
        node =
            build_round(builder, build_affine(builder, node, 1 / step, 0), low - zero, high - zero);
        node = build_affine(builder, node, 1, zero);
    } else {
        node = build_affine(builder, build_affine(builder, node, 1, -zero), step, 0);
    }
    result->element = op->variant == QUANTISE ? zeros.element : ELEMENT_F32;
    TRY(result->node = node);
    return VINFER_OK;
}

const Spelling quantisation_spellings[] = {
    {"QuantizeLinear", "", "", lower_quantisation, QUANTISE, 2, 0},
    {"DequantizeLinear", "", "", lower_quantisation, DEQUANTISE, 2, TAKES_INTEGERS},
    {0},
};
