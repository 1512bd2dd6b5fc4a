/* Operators that read or change a tensor's shape or type, or make a tensor of a shape. */
#include <math.h>

#include "model/lower/step.h"

#define MAX_RANGE 65536

static int lower_identity(Step *step)
{
    (void)step;
    return VINFER_OK;
}

static int lower_identities(Step *step)
{
    TRY(step_outputs(step, step->input_count));
    for (int i = 0; i < step->input_count; i++)
        step->outputs[i] = *step->inputs[i];
    return VINFER_OK;
}

static int lower_dropout(Step *step)
{
    double is_training = 0;
    TRY(step_number(step, NULL, 2, &is_training));
    return is_training != 0 ? step_refuse(step, "training_mode") : VINFER_OK;
}

/* Pictures stay f32, whatever the model's own precision. */
static int lower_cast(Step *step)
{
    Value *value = step->outputs;
    const Element from = value->element;
    if (step_input(step, 1))
        value->element = step->inputs[1]->element;
    else if (step_is_onnx(step))
        value->element = onnx_element(to_integer(source_number(step->source, "to", 0)));
    else if (step_is_tensorflow(step))
        value->element = tensorflow_element(to_integer(source_number(step->source, "DstT", 0)));
    else
        value->element = openvino_element(source_text(step->source, "destination_type", ""));

    if (value->element == ELEMENT_OTHER)
        return STEP_FAIL(step, UNSUPPORTED, "its element type is not supported");
    if (!element_is_integer(value->element))
        return value->data && (from == ELEMENT_F64 || element_is_integer(from))
                   ? step_map(step, NULL)
                   : VINFER_OK;
    if (value->data)
        return step_map(step, NULL);
    return value->element == from
               ? VINFER_OK
               : STEP_FAIL(step, UNSUPPORTED, "pictures cannot be rounded to integers");
}

static int clamp_to_rank(double number, int rank)
{
    const int64_t index = to_integer(number < 0 ? number + rank : number);
    return index < 0 ? 0 : index > rank ? rank : (int)index;
}

static int lower_shape(Step *step)
{
    const int rank = value_rank(step->inputs[0]);
    const int end = clamp_to_rank(source_number(step->source, "end", rank), rank);
    double sizes[VINFER_MAX_RANK];
    int count = 0;
    for (int d = clamp_to_rank(source_number(step->source, "start", 0), rank); d < end; d++)
        sizes[count++] = (double)value_size(step->inputs[0], d);
    return value_of_list(step->builder, step->outputs, ELEMENT_I64, sizes, count);
}

static int lower_size(Step *step)
{
    const Value *input = step->inputs[0];
    return value_of_scalar(step->builder, step->outputs, ELEMENT_I64,
                           step->variant ? value_rank(input) : (double)value_count(input));
}

static int lower_reshape(Step *step)
{
    Value *value = step->outputs;
    Shape shape;
    TRY(step_shape(step, "shape", 1, &shape));
    const bool zero_copies = step_is_onnx(step) ? !step_flag(step, "allowzero", false)
                                                : step_flag(step, "special_zero", false);
    int open = -1;
    for (int d = 0; d < shape.rank; d++) {
        if (shape.size[d] == 0 && zero_copies && d < value_rank(value))
            shape.size[d] = value_size(value, d);
        if (shape.size[d] == -1 && open < 0)
            shape.size[open = d] = 1;
    }
    if (open >= 0 && shape_count(&shape) > 0)
        shape.size[open] = value_count(value) / shape_count(&shape);
    return value_reshape(step->builder, value, &shape);
}

static int lower_flatten(Step *step)
{
    Value *value = step->outputs;
    const int split = clamp_to_rank(source_number(step->source, "axis", 1), value_rank(value));
    Shape shape = {2, {1, 1}};
    for (int d = 0; d < value_rank(value); d++)
        shape.size[d >= split] *= value_size(value, d);
    return value_reshape(step->builder, value, &shape);
}

static int lower_squeeze(Step *step)
{
    Value *value = step->outputs;
    Numbers axes;
    unsigned named, ones = 0;
    TRY(step_numbers(step, step_is_onnx(step) ? "axes" : "squeeze_dims", 1, &axes));
    TRY(step_dimension_set(step, &axes, value_rank(value), &named));
    for (int d = 0; d < value_rank(value); d++)
        ones |= (unsigned)(value_size(value, d) == 1) << d;
    /* OpenVINO passes over a named dimension that is not 1. */
    return remove_dimensions(step, value,
                             !named                   ? ones
                             : step_is_openvino(step) ? named & ones
                                                      : named);
}

static int lower_unsqueeze(Step *step)
{
    Numbers axes;
    unsigned set;
    TRY(step_numbers(step, "axes", 1, &axes));
    TRY(step_dimension_set(step, &axes, value_rank(step->outputs) + axes.count, &set));
    return insert_dimensions(step, step->outputs, set);
}

static int lower_transpose(Step *step)
{
    Value *value = step->outputs;
    const int rank = value_rank(value);
    Numbers numbers;
    unsigned set;
    TRY(step_numbers(step, "perm", 1, &numbers));
    TRY(step_dimension_set(step, &numbers, rank, &set));
    if (numbers.count && (numbers.count != rank || set != (1u << rank) - 1))
        return STEP_FAIL(step, INVALID, "its order does not fit a tensor of rank %d", rank);
    int order[VINFER_MAX_RANK] = {0};
    for (int d = 0; d < rank; d++)
        TRY(to_dimension(step, (double)number_at(&numbers, d, rank - 1 - d), rank, &order[d]));
    /* SpaceToBatch's rows and columns must stay rows and columns. */
    const int row = layout_dimension(value->layout, rank, AXIS_Y);
    if (value->dilation_y && (order[0] != 0 || order[3 - row] != row || order[4 - row] != row + 1))
        return step_refuse(step, "perm");
    return value_transpose(step->builder, value, order);
}

static int lower_expand(Step *step)
{
    if (!step_text_is(step, "mode", "numpy", "numpy bidirectional"))
        return step_refuse(step, "mode");
    Shape shape;
    TRY(step_shape(step, NULL, 1, &shape));
    TRY(shape_broadcast(step->builder, &shape, &step->outputs->view.shape));
    return value_broadcast(step->builder, step->outputs, &shape);
}

static int lower_tile(Step *step)
{
    Value *value = step->outputs;
    Shape times;
    TRY(step_shape(step, NULL, 1, &times));
    if (times.rank > value_rank(value))
        TRY(insert_dimensions(step, value, (1u << (times.rank - value_rank(value))) - 1));
    for (int d = 0; d < times.rank; d++)
        TRY(value_tile(step->builder, value, value_rank(value) - times.rank + d, times.size[d]));
    return VINFER_OK;
}

static int lower_fill(Step *step)
{
    Shape shape;
    TRY(step_shape(step, NULL, 0, &shape));
    const Constant *constant = step->source->constant;
    double number = 0;
    Element element = ELEMENT_F32;
    if (constant) {
        element = constant->element;
        TRY(constant_decode(constant, &number, 1, step->builder->arena->error));
    } else if (step_input(step, 1)) {
        element = step->inputs[1]->element;
        TRY(step_number(step, NULL, 1, &number));
    }
    TRY(value_of_scalar(step->builder, step->outputs, element, number));
    return value_broadcast(step->builder, step->outputs, &shape);
}

static int lower_fill_like(Step *step)
{
    const Value *like = step->inputs[0];
    TRY(value_of_scalar(step->builder, step->outputs, like->element, step->variant));
    return value_broadcast(step->builder, step->outputs, &like->view.shape);
}

static int lower_range(Step *step)
{
    double start = 0, limit = 0, delta = 1, *data;
    TRY(step_number(step, NULL, 0, &start));
    TRY(step_number(step, NULL, 1, &limit));
    TRY(step_number(step, NULL, 2, &delta));
    const int64_t count = to_integer(fmax(ceil((limit - start) / delta), 0));
    if (count > MAX_RANGE)
        return builder_past_limit(step->builder, MAX_RANGE, "elements in a range");
    Element element = openvino_element(source_text(step->source, "output_type", ""));
    if (element == ELEMENT_OTHER)
        element = step->inputs[0]->element;
    TRY(value_new(step->builder, step->outputs, element, &(Shape){1, {count}}, &data));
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
