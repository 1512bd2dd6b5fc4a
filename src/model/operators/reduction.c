/* Reductions over a picture's channels, rows or columns, over a window of it, or over a whole
 * constant. */
#include <math.h>

#include "base/numbers.h"
#include "model/lower/operation.h"

enum { REDUCE_MEAN = BINARY_MAX + 1, REDUCE_NORM }; /* the others are binaries */

static int reduce_constant(Operation *op, unsigned set)
{
    Value *input = op->inputs[0];
    Shape shape = input->view.shape;
    for (int d = 0; d < shape.rank; d++)
        shape.size[d] = set >> d & 1 ? 1 : shape.size[d];
    if (shape_count(&shape) != 1 || !value_count(input) || op->variant == REDUCE_NORM)
        return OPERATION_FAIL(op, UNSUPPORTED, "a constant can be reduced only as a whole");
    TRY(value_make_dense(op->builder, input));
    const int64_t count = value_count(input);
    double result = input->data[0];
    for (int64_t i = 1; i < count; i++) {
        const double x = input->data[i];
        result = op->variant == BINARY_MULTIPLY ? result * x
                 : op->variant == BINARY_MIN    ? fmin(result, x)
                 : op->variant == BINARY_MAX    ? fmax(result, x)
                                                : result + x;
    }
    if (op->variant == REDUCE_MEAN)
        result /= (double)count;
    TRY(value_of_scalar(op->builder, op->outputs, input->element,
                        round_to_element(result, input->element)));
    return value_reshape(op->builder, op->outputs, &shape);
}

static int reduce_channels(Builder *builder, int node, int kind)
{
    TRY(node);
    const int channels = builder->nodes[node].channels;
    if (kind == BINARY_ADD || kind == REDUCE_MEAN)
        return build_channel_sums(builder, node, 1, kind == REDUCE_MEAN ? 1.0 / channels : 1);
    return build_channel_bound(builder, node, (Binary)kind);
}

static int reduce_space(Builder *builder, int node, int kind, bool over_rows, bool over_columns)
{
    TRY(node);
    const Node *from = &builder->nodes[node];
    const double count = (over_rows ? from->height : 1.0) * (over_columns ? from->width : 1);
    const double sign = kind == BINARY_MIN ? -1 : 1;
    const Statistic statistic =
        kind == BINARY_ADD || kind == REDUCE_MEAN ? STATISTIC_MEAN : STATISTIC_MAX;
    node = build_reduce(builder, build_affine(builder, node, sign, 0), statistic, over_rows,
                        over_columns);
    return build_affine(builder, node, kind == BINARY_ADD ? count : sign, 0);
}

static bool has_axis(const Value *picture, unsigned set, PictureAxis axis)
{
    const int dimension = layout_dimension(picture->layout, value_rank(picture), axis);
    return dimension >= 0 && set >> dimension & 1;
}

/* `set` lists the dimensions of the output, which is still a copy of the input. */
static int reduce_picture(Operation *op, unsigned set)
{
    Builder *builder = op->builder;
    Value *value = op->outputs;
    if (op->variant == BINARY_MULTIPLY)
        return OPERATION_FAIL(op, UNSUPPORTED, "it is supported only on constants");
    int node = value_settle(builder, value, LAYOUT_UNKNOWN);
    TRY(node);
    const int kind = op->variant == REDUCE_NORM ? BINARY_ADD : op->variant;
    if (op->variant == REDUCE_NORM)
        node = build_plain_binary(builder, BINARY_MULTIPLY, node, node);
    if (has_axis(value, set, AXIS_CHANNEL))
        node = reduce_channels(builder, node, kind);
    if (has_axis(value, set, AXIS_Y) || has_axis(value, set, AXIS_X))
        node = reduce_space(builder, node, kind, has_axis(value, set, AXIS_Y),
                            has_axis(value, set, AXIS_X));
    if (op->variant == REDUCE_NORM)
        node = build_function(builder, node, FUNCTION_SQRT);
    return value_replace_node(builder, value, node);
}

static int lower_reduction(Operation *op)
{
    Value *value = op->outputs;
    const int rank = value_rank(value);
    Numbers axes;
    unsigned set;
    TRY(op_numbers(op, "axes", 1, &axes));
    TRY(op_dimension_set(op, &axes, rank, &set));
    if (!set && op_is_onnx(op) && !op_flag(op, "noop_with_empty_axes", false))
        set = (1u << rank) - 1;
    if (!set)
        return VINFER_OK;

    TRY(value->data ? reduce_constant(op, set) : reduce_picture(op, set));
    const bool keeps =
        op_is_onnx(op) ? op_flag(op, "keepdims", true) : op_flag(op, "keep_dims", false);
    return keeps ? VINFER_OK : remove_dimensions(op, value, set);
}

static int lower_global_pool(Operation *op)
{
    return op_give(
        op, reduce_space(op->builder, op_picture(op, 0, LAYOUT_NCHW), op->variant, true, true),
        LAYOUT_NCHW);
}

/* What ceil_mode adds after the padding, so that a last window that starts inside has room. */
static int overhang(int size, int before, int after, int taps, int stride)
{
    const int last = round_up(size + before + after - taps, stride);
    return last > 0 && last < size + before ? last + taps - size - before - after : 0;
}

static int pool_mean(Operation *op, int node, Conv window, bool overhangs)
{
    Builder *builder = op->builder;
    const int channels = builder->nodes[node].channels;
    const int taps = window.kernel_height * window.kernel_width;
    window.groups = channels;
    TRY(builder_check_conv(builder, &window, channels, channels));
    ARENA_CHECK(builder->arena,
                window.weights = builder_fill(builder, channels * taps, 1.0 / taps));
    const int mean = build_conv(builder, node, window, channels);
    const bool counts_padding = op_is_onnx(op) ? op_flag(op, "count_include_pad", false)
                                               : !op_flag(op, "exclude-pad", true);
    if (counts_padding && overhangs) /* runtimes differ on whether the overhang counts */
        return op_refuse(op, op_is_onnx(op) ? "ceil_mode" : "rounding_type");
    if (counts_padding || !padding_adds(window.padding))
        return mean;
    const int inside = build_conv(builder, build_affine(builder, node, 0, 1), window, channels);
    return build_plain_binary(builder, BINARY_DIVIDE, mean, inside);
}

static bool has_padding(const Operation *op)
{
    static const char *const names[] = {"pads", "pads_begin", "pads_end", "explicit_paddings"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        const Attribute *amounts = source_attribute(op->source, names[i]);
        for (int k = 0; amounts && k < amounts->count; k++)
            if (amounts->numbers[k] != 0)
                return true;
    }
    return !op_text_is(op, op_is_tensorflow(op) ? "padding" : "auto_pad", "valid",
                       "valid notset explicit");
}

static int lower_pool(Operation *op)
{
    Layout layout;
    TRY(op_layout(op, &layout));
    const int node = op_picture(op, 0, layout);
    TRY(node);
    const char *name = op_is_onnx(op) ? "kernel_shape" : op_is_openvino(op) ? "kernel" : "ksize";
    Shape kernel;
    TRY(op_shape(op, name, -1, &kernel));
    const int y = op_is_tensorflow(op) ? layout_dimension(layout, 4, AXIS_Y) : 0;
    const int64_t height = kernel.size[y], width = kernel.size[y + 1];
    const Node from = op->builder->nodes[node];
    if (height == from.height && width == from.width && height > MAX_POOL_SIDE / 2 &&
        shape_count(&kernel) == height * width && !has_padding(op))
        return op_give(op, reduce_space(op->builder, node, op->variant, true, true), layout);
    if (height < 1 || height > MAX_KERNEL_SIDE || width < 1 || width > MAX_KERNEL_SIDE ||
        shape_count(&kernel) != height * width)
        return op_refuse(op, name);

    Conv window = {.kernel_height = (int)height, .kernel_width = (int)width};
    TRY(op_window(op, node, &window));
    Padding *pads = &window.padding;
    if (padding_crops(*pads) || max_int(pads->top, pads->bottom) >= height ||
        max_int(pads->left, pads->right) >= width)
        return op_refuse(op, "pads");
    if (op->variant == BINARY_MAX && (window.dilation_y > 1 || window.dilation_x > 1))
        return op_refuse(op, "dilations");
    const Padding given = *pads;
    if (window.stride > 1 && !op_text_is(op, "rounding_type", "floor", "floor ceil_torch"))
        return op_refuse(op, "rounding_type");
    if (op_flag(op, "ceil_mode", false) || op_text_is(op, "rounding_type", "floor", "ceil_torch")) {
        pads->bottom += overhang(from.height, given.top, given.bottom,
                                 ((int)height - 1) * window.dilation_y + 1, window.stride);
        pads->right += overhang(from.width, given.left, given.right,
                                ((int)width - 1) * window.dilation_x + 1, window.stride);
    }
    return op_give(op,
                   op->variant == BINARY_MAX
                       ? build_max_pool(op->builder, node, window)
                       : pool_mean(op, node, window, !padding_equals(given, *pads)),
                   layout);
}

const Spelling reduction_spellings[] = {
    {"ReduceSum", "ReduceSum", "Sum", lower_reduction, BINARY_ADD, 1, 0},
    {"ReduceMean", "ReduceMean", "Mean", lower_reduction, REDUCE_MEAN, 1, 0},
    {"ReduceMin", "ReduceMin", "Min", lower_reduction, BINARY_MIN, 1, 0},
    {"ReduceMax", "ReduceMax", "Max", lower_reduction, BINARY_MAX, 1, 0},
    {"ReduceProd", "ReduceProd", "Prod", lower_reduction, BINARY_MULTIPLY, 1, 0},
    {"ReduceL2", "ReduceL2", "EuclideanNorm", lower_reduction, REDUCE_NORM, 1, 0},
    {"GlobalAveragePool", "", "", lower_global_pool, REDUCE_MEAN, 1, 0},
    {"GlobalMaxPool", "", "", lower_global_pool, BINARY_MAX, 1, 0},
    {"AveragePool", "AvgPool", "AvgPool", lower_pool, REDUCE_MEAN, 1, 0},
    {"MaxPool", "MaxPool", "MaxPool", lower_pool, BINARY_MAX, 1, 0},
    {0},
};
