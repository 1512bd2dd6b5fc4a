#include "model/lower/step.h"

#include <math.h>

#include <libavutil/avstring.h>

int step_outputs(Step *step, int64_t count)
{
    if (count < 1 || count > MAX_PORTS)
        return STEP_FAIL(step, INVALID, "it cannot have %lld outputs", (long long)count);
    ARENA_NEW(step->builder->arena, step->outputs, count);
    step->output_count = (int)count;
    return VINFER_OK;
}

Value *step_input(const Step *step, int index)
{
    return index >= 0 && index < step->input_count ? step->inputs[index] : NULL;
}

int step_layout(Step *step, Layout *layout)
{
    const bool is_last =
        step_is_tensorflow(step) && step_text_is(step, "data_format", "NHWC", "nhwc");
    *layout = is_last ? LAYOUT_NHWC : LAYOUT_NCHW;
    if (!is_last && !step_text_is(step, "data_format", "NCHW", "nchw"))
        return step_refuse(step, "data_format");
    return VINFER_OK;
}

int step_picture(Step *step, int index, Layout layout)
{
    Value *value = step->inputs[index];
    if (value_rank(value) != 4)
        return STEP_FAIL(step, UNSUPPORTED, "its input of shape %s is not a picture",
                         shape_text(&value->view.shape).text);
    return value_settle(step->builder, value, layout);
}

int step_give(Step *step, int node, Layout layout)
{
    return value_of_node(step->builder, step->outputs, node, layout, ELEMENT_F32);
}

void step_describe_refusal(Step *step, const char *name)
{
    const Attribute *attribute = source_attribute(step->source, name);
    VinferError *error = step->builder->arena->error;
    vinfer_describe(error, "%s", name);
    if (attribute && attribute->text)
        error_append(error, "=%s", attribute->text);
    for (int i = 0; attribute && !attribute->text && i < attribute->count && i < 8; i++)
        error_append(error, "%c%g", i ? ',' : '=', attribute->numbers[i]);
    error_append(error, " is not supported");
}

/* `words` are in lower case; the attribute's case does not matter. */
bool step_text_is(const Step *step, const char *attribute, const char *otherwise, const char *words)
{
    char text[64];
    av_strlcpy(text, source_text(step->source, attribute, otherwise), sizeof text);
    for (char *letter = text; *letter; letter++)
        *letter = (char)av_tolower(*letter);
    return is_one_of(text, words);
}

bool step_flag(const Step *step, const char *attribute, bool otherwise)
{
    return source_number(step->source, attribute, otherwise) != 0;
}

int step_numbers(Step *step, const char *attribute, int input, Numbers *numbers)
{
    const Attribute *found = attribute ? source_attribute(step->source, attribute) : NULL;
    Value *value = step_input(step, input);
    *numbers = (Numbers){0};
    if (found) {
        *numbers = (Numbers){found->numbers, found->count};
    } else if (value) {
        TRY(value_make_dense(step->builder, value));
        *numbers = (Numbers){value->data, (int)value_count(value)};
    }
    return VINFER_OK;
}

int step_number(Step *step, const char *attribute, int input, double *number)
{
    Numbers numbers;
    TRY(step_numbers(step, attribute, input, &numbers));
    if (numbers.count > 1)
        return STEP_FAIL(step, UNSUPPORTED, "it has %d numbers in place of one", numbers.count);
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

int to_dimension(Step *step, double number, int rank, int *dimension)
{
    const int64_t index = to_integer(number);
    if (index < -rank || index >= rank)
        return STEP_FAIL(step, INVALID, "a tensor of rank %d has no axis %g", rank, number);
    *dimension = (int)(index < 0 ? index + rank : index);
    return VINFER_OK;
}

int step_dimension(Step *step, const char *attribute, int input, int rank, int *dimension)
{
    double number = *dimension;
    TRY(step_number(step, attribute, input, &number));
    return to_dimension(step, number, rank, dimension);
}

static int check_rank(Step *step, int rank)
{
    return rank > VINFER_MAX_RANK ? builder_past_limit(step->builder, VINFER_MAX_RANK, "dimensions")
                                  : VINFER_OK;
}

int step_shape(Step *step, const char *attribute, int input, Shape *shape)
{
    Numbers numbers;
    TRY(step_numbers(step, attribute, input, &numbers));
    TRY(check_rank(step, numbers.count));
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

int step_map(Step *step, double (*function)(double))
{
    Value *result = step->outputs, compact = *result;
    const Shape shape = result->view.shape;
    view_compact(&compact.view);
    TRY(value_make_dense(step->builder, &compact));
    double *data;
    TRY(value_new(step->builder, result, compact.element, &compact.view.shape, &data));
    for (int64_t i = 0, count = value_count(result); i < count; i++)
        data[i] = round_to_element(function ? function(compact.data[i]) : compact.data[i],
                                   result->element);
    return value_broadcast(step->builder, result, &shape);
}

int step_dimension_set(Step *step, const Numbers *numbers, int rank, unsigned *set)
{
    TRY(check_rank(step, rank));
    *set = 0;
    for (int i = 0; i < numbers->count; i++) {
        int dimension;
        TRY(to_dimension(step, numbers->values[i], rank, &dimension));
        *set |= 1u << dimension;
    }
    return VINFER_OK;
}

int remove_dimensions(Step *step, Value *value, unsigned set)
{
    Shape shape = {0};
    for (int d = 0; d < value_rank(value); d++)
        if (!(set >> d & 1))
            shape.size[shape.rank++] = value_size(value, d);
    return value_reshape(step->builder, value, &shape);
}

int insert_dimensions(Step *step, Value *value, unsigned set)
{
    Shape shape = {.rank = value_rank(value) + __builtin_popcount(set)};
    TRY(check_rank(step, shape.rank));
    for (int d = 0, from = 0; d < shape.rank; d++)
        shape.size[d] = set >> d & 1 || from == value_rank(value) ? 1 : value_size(value, from++);
    return value_reshape(step->builder, value, &shape);
}
