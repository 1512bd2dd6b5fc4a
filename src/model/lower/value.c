#include "model/lower/value.h"

#include <string.h>

static int check_shape(Builder *builder, const Shape *shape)
{
    if (shape_count(shape) < 0)
        return BUILD_FAIL(builder, INVALID, "no tensor can have the shape %s",
                          shape_text(shape).text);
    return VINFER_OK;
}

int value_new(Builder *builder, Value *value, Element element, const Shape *shape, double **data)
{
    TRY(check_shape(builder, shape));
    if (shape_count(shape) > MAX_CONSTANT_ELEMENTS)
        return builder_past_limit(builder, MAX_CONSTANT_ELEMENTS, "elements in a constant");
    ARENA_NEW(builder->arena, *data, shape_count(shape));
    *value = (Value){.view = view_of_array(shape), .element = element, .data = *data};
    return VINFER_OK;
}

int value_of_list(Builder *builder, Value *value, Element element, const double *numbers, int count)
{
    double *data;
    TRY(value_new(builder, value, element, &(Shape){1, {count}}, &data));
    for (int i = 0; i < count; i++)
        data[i] = numbers[i];
    return VINFER_OK;
}

int value_of_scalar(Builder *builder, Value *value, Element element, double number)
{
    TRY(value_of_list(builder, value, element, &number, 1));
    value->view.shape.rank = 0;
    return VINFER_OK;
}

int value_make_dense(Builder *builder, Value *value)
{
    if (!value->data)
        return BUILD_FAIL(builder, UNSUPPORTED,
                          "an input that must be constant depends on the picture");
    const Value old = *value;
    const View *view = &old.view;
    bool is_dense = true;
    for (int64_t i = view->digit_count - 1, stride = 1; i >= 0; stride *= view->digits[i--].size)
        is_dense &= view->digits[i].stride == stride;
    if (is_dense) {
        value->data += view->origin[AXIS_CHANNEL];
        value->view = view_of_array(&view->shape);
        return VINFER_OK;
    }
    double *data;
    TRY(value_new(builder, value, old.element, &view->shape, &data));
    for (int64_t i = 0, count = value_count(value); i < count; i++) {
        int64_t position[AXIS_COUNT] = {view->origin[AXIS_CHANNEL]};
        digits_locate(view->digits, view->digit_count, i, position);
        data[i] = old.data[position[AXIS_CHANNEL]];
    }
    return VINFER_OK;
}

int value_floats(Builder *builder, Value *value, float **floats)
{
    TRY(value_make_dense(builder, value));
    const int64_t count = value_count(value);
    ARENA_NEW(builder->arena, *floats, count);
    for (int64_t i = 0; i < count; i++)
        (*floats)[i] = (float)value->data[i];
    return VINFER_OK;
}

int value_channel_floats(Builder *builder, const Value *constant, const Value *picture,
                         float **floats)
{
    const int rank = value_rank(picture), channels = builder->nodes[picture->node].channels;
    const int dimension = layout_dimension(picture->layout, rank, AXIS_CHANNEL);
    Value compact = *constant;
    TRY(value_broadcast(builder, &compact, &picture->view.shape));
    view_compact(&compact.view);
    const int64_t count = value_count(&compact);
    if (count != (dimension < 0 ? 1 : value_size(&compact, dimension)))
        return BUILD_FAIL(builder, UNSUPPORTED,
                          "a constant of shape %s varies over the picture, not only by channel",
                          shape_text(&constant->view.shape).text);
    TRY(value_make_dense(builder, &compact));
    ARENA_NEW(builder->arena, *floats, channels);
    for (int c = 0; c < channels; c++)
        (*floats)[c] = (float)compact.data[c % count];
    return VINFER_OK;
}

/* Makes the view a plain one, on which every rearrangement succeeds. */
static int flatten(Builder *builder, Value *value)
{
    return value->data ? value_make_dense(builder, value)
                       : value_settle(builder, value, LAYOUT_UNKNOWN);
}

int value_reshape(Builder *builder, Value *value, const Shape *shape)
{
    if (shape_count(shape) != value_count(value))
        return BUILD_FAIL(builder, INVALID, "a tensor of shape %s does not fit the shape %s",
                          shape_text(&value->view.shape).text, shape_text(shape).text);
    value->view.shape = *shape;
    return VINFER_OK;
}

int value_transpose(Builder *builder, Value *value, const int *order)
{
    if (!view_transpose(&value->view, order)) {
        TRY(flatten(builder, value));
        view_transpose(&value->view, order);
    }
    const int rank = value_rank(value);
    if (rank >= 3 && order[rank - 1] == rank - 3)
        value->layout = LAYOUT_NHWC;
    else if (rank >= 3 && order[rank - 3] == rank - 1)
        value->layout = LAYOUT_NCHW;
    return VINFER_OK;
}

int value_slice(Builder *builder, Value *value, int dimension, int64_t start, int64_t count,
                int64_t step)
{
    if (!view_slice(&value->view, dimension, start, count, step)) {
        TRY(flatten(builder, value));
        view_slice(&value->view, dimension, start, count, step);
    }
    return VINFER_OK;
}

int value_tile(Builder *builder, Value *value, int dimension, int64_t times)
{
    Shape shape = value->view.shape;
    shape.size[dimension] = times < 0 || times > MAX_DIMENSION ? -1 : shape.size[dimension] * times;
    TRY(check_shape(builder, &shape));
    if (!view_tile(&value->view, dimension, times)) {
        TRY(flatten(builder, value));
        view_tile(&value->view, dimension, times);
    }
    return VINFER_OK;
}

static int do_not_fit(Builder *builder, const Shape *a, const Shape *b)
{
    return BUILD_FAIL(builder, INVALID, "the shapes %s and %s do not fit together",
                      shape_text(a).text, shape_text(b).text);
}

static void raise_rank(Shape *shape, int rank)
{
    for (; shape->rank < rank; shape->rank++) {
        memmove(shape->size + 1, shape->size, shape->rank * sizeof *shape->size);
        shape->size[0] = 1;
    }
}

int shape_broadcast(Builder *builder, Shape *shape, const Shape *other)
{
    Shape a = *shape, b = *other;
    raise_rank(&a, b.rank);
    raise_rank(&b, a.rank);
    for (int d = 0; d < a.rank; d++) {
        if (a.size[d] == 1)
            a.size[d] = b.size[d];
        else if (b.size[d] != 1 && b.size[d] != a.size[d])
            return do_not_fit(builder, shape, other);
    }
    *shape = a;
    return check_shape(builder, shape);
}

int value_broadcast(Builder *builder, Value *value, const Shape *shape)
{
    Shape both = *shape;
    TRY(shape_broadcast(builder, &both, &value->view.shape));
    if (!shape_equals(&both, shape))
        return do_not_fit(builder, &value->view.shape, shape);
    raise_rank(&value->view.shape, shape->rank);
    for (int d = 0; d < shape->rank; d++)
        if (value_size(value, d) != shape->size[d])
            TRY(value_tile(builder, value, d, shape->size[d]));
    return VINFER_OK;
}

static int concat_constants(Builder *builder, Value *result, Value *parts, int count, int dimension,
                            const Shape *shape)
{
    double *data;
    TRY(value_new(builder, result, parts[0].element, shape, &data));
    const int64_t total = shape_count(shape);
    int64_t rows = 1, column = 0;
    for (int d = 0; d < dimension; d++)
        rows *= shape->size[d];
    for (int i = 0; total && i < count; i++) {
        TRY(value_make_dense(builder, &parts[i]));
        const int64_t length = value_count(&parts[i]) / rows;
        for (int64_t row = 0; length && row < rows; row++)
            memcpy(data + row * (total / rows) + column, parts[i].data + row * length,
                   length * sizeof *data);
        column += length;
    }
    return VINFER_OK;
}

bool value_is_flat(const Value *constant, const Value *picture)
{
    const int rank = value_rank(constant);
    Value compact = *constant;
    view_compact(&compact.view);
    const int dimension = layout_dimension(picture->layout, rank, AXIS_CHANNEL);
    return value_count(&compact) == (dimension < 0 ? 1 : value_size(&compact, dimension));
}

int value_build_constant(Builder *builder, const Value *constant, const Value *picture,
                         int channels)
{
    const Node like = builder->nodes[picture->node];
    Value compact = *constant;
    float *values;
    while (value_rank(&compact) > 3 && value_size(&compact, 0) == 1) {
        Shape *shape = &compact.view.shape;
        memmove(shape->size, shape->size + 1, --shape->rank * sizeof *shape->size);
    }
    const bool is_last = picture->layout == LAYOUT_NHWC;
    TRY(value_broadcast(builder, &compact,
                        is_last ? &(Shape){3, {like.height, like.width, channels}}
                                : &(Shape){3, {channels, like.height, like.width}}));
    TRY(value_transpose(builder, &compact,
                        is_last ? (const int[]){0, 2, 1} : (const int[]){1, 0, 2}));
    view_compact(&compact.view);
    TRY(value_tile(builder, &compact, 1, channels / value_size(&compact, 1)));
    TRY(value_floats(builder, &compact, &values));
    const int height = (int)value_size(&compact, 0), width = (int)value_size(&compact, 2);
    if (height == 1 && width == 1)
        return build_flat(builder, picture->node, values, channels);
    return build_broadcast(builder, build_constant(builder, values, channels, height, width),
                           like.height, like.width);
}

static int concat_pictures(Builder *builder, Value *result, Value *parts, int count, int dimension,
                           int64_t channels)
{
    const int rank = value_rank(result);
    const Layout layout = dimension == rank - 1 ? LAYOUT_NHWC : LAYOUT_NCHW;
    const int status = dimension == layout_dimension(layout, rank, AXIS_CHANNEL)
                           ? value_settle(builder, result, layout)
                           : VINFER_ERROR_UNSUPPORTED;
    if (status == VINFER_ERROR_UNSUPPORTED)
        return BUILD_FAIL(builder, UNSUPPORTED, "pictures can be joined only along their channels");
    TRY(status);
    if (channels > MAX_GRAPH_CHANNELS)
        return builder_past_limit(builder, MAX_GRAPH_CHANNELS, "channels");

    ChannelSource *sources;
    ARENA_NEW(builder->arena, sources, channels);
    for (int i = 0, filled = 0; i < count; i++) {
        const int own = (int)value_size(&parts[i], dimension);
        if (!own)
            continue;
        const int node = parts[i].data ? value_build_constant(builder, &parts[i], result, own)
                                       : value_settle(builder, &parts[i], layout);
        TRY(node);
        for (int c = 0; c < own; c++)
            sources[filled++] = (ChannelSource){node, c};
    }
    return value_replace_node(builder, result, build_select(builder, sources, (int)channels));
}

int value_concat(Builder *builder, Value *result, Value *parts, int count, int dimension)
{
    Shape shape = parts[0].view.shape;
    const Value *picture = NULL;
    int64_t total = 0;
    for (int i = 0; i < count; i++) {
        shape.size[dimension] = value_size(&parts[i], dimension);
        if (!shape_equals(&shape, &parts[i].view.shape))
            return do_not_fit(builder, &parts[0].view.shape, &parts[i].view.shape);
        total += shape.size[dimension];
        if (!picture && !parts[i].data && shape.size[dimension])
            picture = &parts[i];
    }
    shape.size[dimension] = total;
    if (!picture)
        return concat_constants(builder, result, parts, count, dimension, &shape);
    *result = *picture;
    return concat_pictures(builder, result, parts, count, dimension, total);
}
