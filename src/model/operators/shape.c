/* Operators that read or change a tensor's shape or type, or make a tensor of a shape. */
#include <math.h>

#include "model/lower/operation.h"

#define MAX_RANGE 65536

static int lower_identity(Operation *op)
{
    (void)op;
    return VINFER_OK;
}

static int lower_identities(Operation *op)
{
    TRY(op_outputs(op, op->input_count));
    for (int i = 0; i < op->input_count; i++)
        op->outputs[i] = *op->inputs[i];
    return VINFER_OK;
}

static int lower_dropout(Operation *op)
{
    double is_training = 0;
    TRY(op_number(op, NULL, 2, &is_training));
    return is_training != 0 ? op_refuse(op, "training_mode") : VINFER_OK;
}

/* Pictures stay f32, whatever the model's own precision. */
static int lower_cast(Operation *op)
{
    Value *value = op->outputs;
    const Element from = value->element;
    if (op_input(op, 1))
        value->element = op->inputs[1]->element;
    else if (op_is_onnx(op))
        value->element = onnx_element(to_integer(source_number(op->source, "to", 0)));
    else if (op_is_tensorflow(op))
        value->element = tensorflow_element(to_integer(source_number(op->source, "DstT", 0)));
    else
        value->element = openvino_element(source_text(op->source, "destination_type", ""));

    if (value->element == ELEMENT_OTHER)
        return OPERATION_FAIL(op, UNSUPPORTED, "its element type is not supported");
    if (!element_is_integer(value->element))
        return value->data && (from == ELEMENT_F64 || element_is_integer(from)) ? op_map(op, NULL)
                                                                                : VINFER_OK;
    if (value->data)
        return op_map(op, NULL);
    return value->element == from
               ? VINFER_OK
               : OPERATION_FAIL(op, UNSUPPORTED, "pictures cannot be rounded to integers");
}

static int clamp_to_rank(double number, int rank)
{
    const int64_t index = to_integer(number < 0 ? number + rank : number);
    return index < 0 ? 0 : index > rank ? rank : (int)index;
}

static int lower_shape(Operation *op)
{
    const int rank = value_rank(op->inputs[0]);
    const int end = clamp_to_rank(source_number(op->source, "end", rank), rank);
    double sizes[VINFER_MAX_RANK];
    int count = 0;
    for (int d = clamp_to_rank(source_number(op->source, "start", 0), rank); d < end; d++)
        sizes[count++] = (double)value_size(op->inputs[0], d);
    return value_of_list(op->builder, op->outputs, ELEMENT_I64, sizes, count);
}

static int lower_size(Operation *op)
{
    const Value *input = op->inputs[0];
    return value_of_scalar(op->builder, op->outputs, ELEMENT_I64,
                           op->variant ? value_rank(input) : (double)value_count(input));
}

static int lower_reshape(Operation *op)
{
    Value *value = op->outputs;
    Shape shape;
    TRY(op_shape(op, "shape", 1, &shape));
    const bool zero_copies =
        op_is_onnx(op) ? !op_flag(op, "allowzero", false) : op_flag(op, "special_zero", false);
    int open = -1;
    for (int d = 0; d < shape.rank; d++) {
        if (shape.size[d] == 0 && zero_copies && d < value_rank(value))
            shape.size[d] = value_size(value, d);
        if (shape.size[d] == -1 && open < 0)
            shape.size[open = d] = 1;
    }
    if (open >= 0 && shape_count(&shape) > 0)
        shape.size[open] = value_count(value) / shape_count(&shape);
    return value_reshape(op->builder, value, &shape);
}

static int lower_flatten(Operation *op)
{
    Value *value = op->outputs;
    const int split = clamp_to_rank(source_number(op->source, "axis", 1), value_rank(value));
    Shape shape = {2, {1, 1}};
    for (int d = 0; d < value_rank(value); d++)
        shape.size[d >= split] *= value_size(value, d);
    return value_reshape(op->builder, value, &shape);
}

static int lower_squeeze(Operation *op)
{
    Value *value = op->outputs;
    Numbers axes;
    unsigned named, ones = 0;
    TRY(op_numbers(op, op_is_onnx(op) ? "axes" : "squeeze_dims", 1, &axes));
    TRY(op_dimension_set(op, &axes, value_rank(value), &named));
    for (int d = 0; d < value_rank(value); d++)
        ones |= (unsigned)(value_size(value, d) == 1) << d;
    /* OpenVINO passes over a named dimension that is not 1. */
    return remove_dimensions(op, value, !named ? ones : op_is_openvino(op) ? named & ones : named);
}

static int lower_unsqueeze(Operation *op)
{
    Numbers axes;
    unsigned set;
    TRY(op_numbers(op, "axes", 1, &axes));
    TRY(op_dimension_set(op, &axes, value_rank(op->outputs) + axes.count, &set));
    return insert_dimensions(op, op->outputs, set);
}

static int lower_transpose(Operation *op)
{
    Value *value = op->outputs;
    const int rank = value_rank(value);
    Numbers numbers;
    unsigned set;
    TRY(op_numbers(op, "perm", 1, &numbers));
    TRY(op_dimension_set(op, &numbers, rank, &set));
    if (numbers.count && (numbers.count != rank || set != (1u << rank) - 1))
        return OPERATION_FAIL(op, INVALID, "its order does not fit a tensor of rank %d", rank);
    int order[VINFER_MAX_RANK] = {0};
    for (int d = 0; d < rank; d++)
        TRY(to_dimension(op, (double)number_at(&numbers, d, rank - 1 - d), rank, &order[d]));
    /* SpaceToBatch's rows and columns must stay rows and columns. */
    const int row = layout_dimension(value->layout, rank, AXIS_Y);
    if (value->dilation_y && (order[0] != 0 || order[3 - row] != row || order[4 - row] != row + 1))
        return op_refuse(op, "perm");
    return value_transpose(op->builder, value, order);
}

static int lower_expand(Operation *op)
{
    if (!op_text_is(op, "mode", "numpy", "numpy bidirectional"))
        return op_refuse(op, "mode");
    Shape shape;
    TRY(op_shape(op, NULL, 1, &shape));
    TRY(shape_broadcast(op->builder, &shape, &op->outputs->view.shape));
    return value_broadcast(op->builder, op->outputs, &shape);
}

static int lower_tile(Operation *op)
{
    Value *value = op->outputs;
    Shape times;
    TRY(op_shape(op, NULL, 1, &times));
    if (times.rank > value_rank(value))
        TRY(insert_dimensions(op, value, (1u << (times.rank - value_rank(value))) - 1));
    for (int d = 0; d < times.rank; d++)
        TRY(value_tile(op->builder, value, value_rank(value) - times.rank + d, times.size[d]));
    return VINFER_OK;
}

static int lower_fill(Operation *op)
{
    Shape shape;
    TRY(op_shape(op, NULL, 0, &shape));
    const Constant *constant = op->source->constant;
    double number = 0;
    Element element = ELEMENT_F32;
    if (constant) {
        element = constant->element;
        TRY(constant_decode(constant, &number, 1, op->builder->arena->error));
    } else if (op_input(op, 1)) {
        element = op->inputs[1]->element;
        TRY(op_number(op, NULL, 1, &number));
    }
    TRY(value_of_scalar(op->builder, op->outputs, element, number));
    return value_broadcast(op->builder, op->outputs, &shape);
}

static int lower_fill_like(Operation *op)
{
    const Value *like = op->inputs[0];
    TRY(value_of_scalar(op->builder, op->outputs, like->element, op->variant));
    return value_broadcast(op->builder, op->outputs, &like->view.shape);
}

static int lower_range(Operation *op)
{
    double start = 0, limit = 0, delta = 1, *data;
    TRY(op_number(op, NULL, 0, &start));
    TRY(op_number(op, NULL, 1, &limit));
    TRY(op_number(op, NULL, 2, &delta));
    const int64_t count = to_integer(fmax(ceil((limit - start) / delta), 0));
    if (count > MAX_RANGE)
        return builder_past_limit(op->builder, MAX_RANGE, "elements in a range");
    Element element = openvino_element(source_text(op->source, "output_type", ""));
    if (element == ELEMENT_OTHER)
        element = op->inputs[0]->element;
    TRY(value_new(op->builder, op->outputs, element, &(Shape){1, {count}}, &data));
    for (int i = 0; i < count; i++)
        data[i] = round_to_element(start + i * delta, element);
    return VINFER_OK;
}

const Spelling shape_spellings[] = {
    {"Identity", "Identity",
     "Identity StopGradient Snapshot PlaceholderWithDefault ReadVariableOp EnsureShape",
     lower_identity, 0, 1, TAKES_INTEGERS | TAKES_DILATED | TAKES_SIGN_TEST},
    {"", "", "IdentityN", lower_identities, 0, 1, TAKES_INTEGERS},
    {"Dropout", "", "", lower_dropout, 0, 1, 0},
    {"Cast CastLike", "Convert ConvertLike", "Cast", lower_cast, 0, 1, TAKES_INTEGERS},
    {"Shape", "ShapeOf", "Shape", lower_shape, 0, 1, TAKES_INTEGERS},
    {"Size", "", "Size", lower_size, false, 1, TAKES_INTEGERS},
    {"", "", "Rank", lower_size, true, 1, TAKES_INTEGERS},
    {"Reshape", "Reshape", "Reshape", lower_reshape, 0, 1, TAKES_INTEGERS},
    {"Flatten", "", "", lower_flatten, 0, 1, TAKES_INTEGERS},
    {"Squeeze", "Squeeze", "Squeeze", lower_squeeze, 0, 1, TAKES_INTEGERS},
    {"Unsqueeze", "Unsqueeze", "ExpandDims", lower_unsqueeze, 0, 1, TAKES_INTEGERS},
    {"Transpose", "Transpose", "Transpose", lower_transpose, 0, 1, TAKES_INTEGERS | TAKES_DILATED},
    {"Expand", "Broadcast", "BroadcastTo", lower_expand, 0, 2, TAKES_INTEGERS},
    {"Tile", "Tile", "Tile", lower_tile, 0, 2, TAKES_INTEGERS},
    {"ConstantOfShape", "", "Fill", lower_fill, 0, 1, 0},
    {"", "", "ZerosLike", lower_fill_like, 0, 1, TAKES_INTEGERS},
    {"", "", "OnesLike", lower_fill_like, 1, 1, TAKES_INTEGERS},
    {"Range", "Range", "Range", lower_range, 0, 3, 0},
    {0},
};
