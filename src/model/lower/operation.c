#include "model/lower/operation.h"

#include <math.h>

#include <libavutil/avstring.h>

int op_outputs(Operation *op, int64_t count)
{
    if (count < 1 || count > MAX_NODE_LINKS)
        return OPERATION_FAIL(op, INVALID, "it cannot have %lld outputs", (long long)count);
    ARENA_NEW(op->builder->arena, op->outputs, count);
    op->output_count = (int)count;
    return VINFER_OK;
}

Value *op_input(const Operation *op, int index)
{
    return index >= 0 && index < op->input_count ? op->inputs[index] : NULL;
}

int op_layout(Operation *op, Layout *layout)
{
    const bool is_last = op_is_tensorflow(op) && op_text_is(op, "data_format", "NHWC", "nhwc");
    *layout = is_last ? LAYOUT_NHWC : LAYOUT_NCHW;
    if (!is_last && !op_text_is(op, "data_format", "NCHW", "nchw"))
        return op_refuse(op, "data_format");
    return VINFER_OK;
}

int op_picture(Operation *op, int index, Layout layout)
{
    Value *value = op->inputs[index];
    if (value_rank(value) != 4)
        return OPERATION_FAIL(op, UNSUPPORTED, "its input of shape %s is not a picture",
                              shape_text(&value->view.shape).text);
    return value_settle(op->builder, value, layout);
}

int op_give(Operation *op, int node, Layout layout)
{
    return value_of_node(op->builder, op->outputs, node, layout, ELEMENT_F32);
}

void op_describe_refusal(Operation *op, const char *name)
{
    const Attribute *attribute = source_attribute(op->source, name);
    VinferError *error = op->builder->arena->error;
    vinfer_describe(error, "%s", name);
    if (attribute && attribute->text)
        error_append(error, "=%s", attribute->text);
    for (int i = 0; attribute && !attribute->text && i < attribute->count && i < 8; i++)
        error_append(error, "%c%g", i ? ',' : '=', attribute->numbers[i]);
    error_append(error, " is not supported");
}

/* `words` are in lower case; the attribute's case does not matter. */
bool op_text_is(const Operation *op, const char *attribute, const char *otherwise,
                const char *words)
{
    char text[64];
    av_strlcpy(text, source_text(op->source, attribute, otherwise), sizeof text);
    for (char *letter = text; *letter; letter++)
        *letter = (char)av_tolower(*letter);
    return is_one_of(text, words);
}

bool op_flag(const Operation *op, const char *attribute, bool otherwise)
{
    return source_number(op->source, attribute, otherwise) != 0;
}

int op_numbers(Operation *op, const char *attribute, int input, Numbers *numbers)
{
    const Attribute *found = attribute ? source_attribute(op->source, attribute) : NULL;
    Value *value = op_input(op, input);
    *numbers = (Numbers){0};
    if (found) {
        *numbers = (Numbers){found->numbers, found->count};
    } else if (value) {
        TRY(value_make_dense(op->builder, value));
        *numbers = (Numbers){value->data, (int)value_count(value)};
    }
    return VINFER_OK;
}

int op_number(Operation *op, const char *attribute, int input, double *number)
{
    Numbers numbers;
    TRY(op_numbers(op, attribute, input, &numbers));
    if (numbers.count > 1)
        return OPERATION_FAIL(op, UNSUPPORTED, "it has %d numbers in place of one", numbers.count);
    if (numbers.count)
        *number = numbers.values[0];
    return VINFER_OK;
}

int64_t to_integer(double number)
{
    return isnan(number) ? 0 : (int64_t)fmin(fmax(number, -0x1p31), 0x1p31);
}

int64_t number_at(const Numbers *numbers, int index, int64_t otherwise)
{
    return index < numbers->count ? to_integer(numbers->values[index]) : otherwise;
}

int to_dimension(Operation *op, double number, int rank, int *dimension)
{
    const int64_t index = to_integer(number);
    if (index < -rank || index >= rank)
        return OPERATION_FAIL(op, INVALID, "a tensor of rank %d has no axis %g", rank, number);
    *dimension = (int)(index < 0 ? index + rank : index);
    return VINFER_OK;
}

int op_dimension(Operation *op, const char *attribute, int input, int rank, int *dimension)
{
    double number = *dimension;
    TRY(op_number(op, attribute, input, &number));
    return to_dimension(op, number, rank, dimension);
}

static int check_rank(Operation *op, int rank)
{
    return rank > VINFER_MAX_RANK ? builder_past_limit(op->builder, VINFER_MAX_RANK, "dimensions")
                                  : VINFER_OK;
}

int op_shape(Operation *op, const char *attribute, int input, Shape *shape)
{
    Numbers numbers;
    TRY(op_numbers(op, attribute, input, &numbers));
    TRY(check_rank(op, numbers.count));
    *shape = (Shape){.rank = numbers.count};
    for (int d = 0; d < numbers.count; d++)
        shape->size[d] = number_at(&numbers, d, 0);
    return VINFER_OK;
}

double round_to_element(double number, Element element)
{
    if (element == ELEMENT_BOOL)
        return number != 0;
    if (element_is_integer(element))
        return trunc(number);
    return element == ELEMENT_F64 ? number : (float)number;
}

int op_map(Operation *op, double (*function)(double))
{
    Value *result = op->outputs, compact = *result;
    const Shape shape = result->view.shape;
    view_compact(&compact.view);
    TRY(value_make_dense(op->builder, &compact));
    double *data;
    TRY(value_new(op->builder, result, compact.element, &compact.view.shape, &data));
    for (int64_t i = 0, count = value_count(result); i < count; i++)
        data[i] = round_to_element(function ? function(compact.data[i]) : compact.data[i],
                                   result->element);
    return value_broadcast(op->builder, result, &shape);
}

int op_dimension_set(Operation *op, const Numbers *numbers, int rank, unsigned *set)
{
    TRY(check_rank(op, rank));
    *set = 0;
    for (int i = 0; i < numbers->count; i++) {
        int dimension;
        TRY(to_dimension(op, numbers->values[i], rank, &dimension));
        *set |= 1u << dimension;
    }
    return VINFER_OK;
}

int remove_dimensions(Operation *op, Value *value, unsigned set)
{
    Shape shape = {0};
    for (int d = 0; d < value_rank(value); d++)
        if (!(set >> d & 1))
            shape.size[shape.rank++] = value_size(value, d);
    return value_reshape(op->builder, value, &shape);
}

int insert_dimensions(Operation *op, Value *value, unsigned set)
{
    Shape shape = {.rank = value_rank(value) + __builtin_popcount(set)};
    TRY(check_rank(op, shape.rank));
    for (int d = 0, from = 0; d < shape.rank; d++)
        shape.size[d] = set >> d & 1 || from == value_rank(value) ? 1 : value_size(value, from++);
    return value_reshape(op->builder, value, &shape);
}
