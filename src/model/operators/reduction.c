/* Reductions over a picture's channels, over a window of it, or over a whole constant. */
#include <math.h>

#include "base/numbers.h"
#include "model/lower/step.h"

enum { REDUCE_MEAN = BINARY_MAX + 1 }; /* the others are binaries */

#define MAX_POOL_SIDE 16 /* of a maximum, which takes a node for each row and column */

static int reduce_constant(Step *step, unsigned set)
{
    Value *input = step->inputs[0];
    Shape shape = input->view.shape;
    for (int d = 0; d < shape.rank; d++)
        shape.size[d] = set >> d & 1 ? 1 : shape.size[d];
    if (shape_count(&shape) != 1 || !value_count(input))
        return STEP_FAIL(step, UNSUPPORTED, "a constant can be reduced only as a whole");
    TRY(value_make_dense(step->builder, input));
    const int64_t count = value_count(input);
    double result = input->data[0];
    for (int64_t i = 1; i < count; i++) {
        const double x = input->data[i];
        result = step->variant == BINARY_MULTIPLY ? result * x
                 : step->variant == BINARY_MIN    ? fmin(result, x)
                 : step->variant == BINARY_MAX    ? fmax(result, x)
                                                  : result + x;
    }
    if (step->variant == REDUCE_MEAN)
        result /= (double)count;
    TRY(value_of_scalar(step->builder, step->outputs, input->element,
                        round_to_element(result, input->element)));
    return value_reshape(step->builder, step->outputs, &shape);
}

static int take_channels(Builder *builder, int input, int first, int count)
{
    ChannelSource *sources;
    ARENA_NEW(builder->arena, sources, count);
    for (int c = 0; c < count; c++)
        sources[c] = (ChannelSource){input, first + c};
    return build_select(builder, sources, count);
}

static int reduce_channels(Step *step, int node)
{
    Builder *builder = step->builder;
    int channels = builder->nodes[node].channels;
    if (step->variant == BINARY_ADD || step->variant == REDUCE_MEAN) {
        Conv conv = {.kernel_height = 1, .kernel_width = 1, .groups = 1};
        conv.weights =
            builder_fill(builder, channels, step->variant == REDUCE_MEAN ? 1.0 / channels : 1);
        ARENA_CHECK(builder->arena, conv.weights);
        return build_conv(builder, node, conv, 1);
    }
    if (step->variant == BINARY_MULTIPLY)
        return STEP_FAIL(step, UNSUPPORTED, "it is supported only on constants");
    while (channels > 1 && node >= 0) { /* the halves of an odd number overlap, which is harmless */
        const int half = divide_up(channels, 2), first = take_channels(builder, node, 0, half);
        node = build_plain_binary(builder, (Binary)step->variant, first,
                                  take_channels(builder, node, channels - half, half));
        channels = half;
    }
    return node;
}

static int lower_reduction(Step *step)
{
    Value *value = step->outputs;
    const int rank = value_rank(value);
    Numbers axes;
    unsigned set;
    TRY(step_numbers(step, "axes", 1, &axes));
    TRY(step_dimension_set(step, &axes, rank, &set));
    if (!set && step_is_onnx(step) && !step_flag(step, "noop_with_empty_axes", false))
        set = (1u << rank) - 1;
    if (!set)
        return VINFER_OK;

    if (value->data) {
        TRY(reduce_constant(step, set));
    } else {
        const int node = value_settle(step->builder, value, LAYOUT_UNKNOWN);
        TRY(node);
        if (rank < 3 || set != 1u << layout_dimension(value->layout, rank, AXIS_CHANNEL))
            return STEP_FAIL(step, UNSUPPORTED, "a picture can be reduced only over its channels");
        TRY(value_replace_node(step->builder, value, reduce_channels(step, node)));
    }
    const bool keeps = step_is_onnx(step) ? step_flag(step, "keepdims", true)
                                          : step_flag(step, "keep_dims", false);
    return keeps ? VINFER_OK : remove_dimensions(step, value, set);
}

/* Keeps every `stride`th row and column. */
static int subsample(Builder *builder, int input, int stride)
{
    TRY(input);
    Value value;
    TRY(value_of_node(builder, &value, input, LAYOUT_NCHW, ELEMENT_F32));
    for (int d = 2; d < 4; d++)
        TRY(value_slice(builder, &value, d, 0, divide_up((int)value_size(&value, d), stride),
                        stride));
    return value_settle(builder, &value, LAYOUT_NCHW);
}

static int pool_maximum(Step *step, int node, Conv window, int stride)
{
    Builder *builder = step->builder;
    if (window.dilation_y > 1 || window.dilation_x > 1)
        return step_refuse(step, "dilations");
    if (max_int(window.kernel_height, window.kernel_width) > MAX_POOL_SIDE)
        return builder_past_limit(builder, MAX_POOL_SIDE, "pixels on a side of a maximum's window");
    window.padding.mode = PAD_EDGE; /* repeats what the window holds already */
    node = build_pad(builder, node, window.padding);
    for (int axis = 0; axis < 2; axis++) {
        const int whole = node, last = (axis ? window.kernel_width : window.kernel_height) - 1;
        for (int i = 0; i <= last; i++) {
            const Padding rows = {.top = -i, .bottom = i - last},
                          columns = {.left = -i, .right = i - last};
            const int shifted = build_pad(builder, whole, axis ? columns : rows);
            node = i ? build_plain_binary(builder, BINARY_MAX, node, shifted) : shifted;
        }
    }
    return subsample(builder, node, stride);
}

static int pool_mean(Step *step, int node, Conv window, int stride)
{
    Builder *builder = step->builder;
    const int channels = builder->nodes[node].channels;
    const int taps = window.kernel_height * window.kernel_width;
    window.groups = channels;
    TRY(builder_check_conv(builder, &window, channels, channels));
    ARENA_CHECK(builder->arena,
                window.weights = builder_fill(builder, channels * taps, 1.0 / taps));
    const int mean = build_strided_conv(builder, node, window, channels, stride);
    const bool counts_padding = step_is_onnx(step) ? step_flag(step, "count_include_pad", false)
                                                   : !step_flag(step, "exclude-pad", true);
    if (counts_padding || !padding_adds(window.padding))
        return mean;
    const int inside =
        build_strided_conv(builder, build_affine(builder, node, 0, 1), window, channels, stride);
    return build_plain_binary(builder, BINARY_DIVIDE, mean, inside);
}

static int lower_pool(Step *step)
{
    Layout layout;
    TRY(step_layout(step, &layout));
    const int node = step_picture(step, 0, layout);
    TRY(node);
    const char *name = step_is_onnx(step)       ? "kernel_shape"
                       : step_is_openvino(step) ? "kernel"
                                                : "ksize";
    Shape kernel;
    TRY(step_shape(step, name, -1, &kernel));
    const int y = step_is_tensorflow(step) ? layout_dimension(layout, 4, AXIS_Y) : 0;
    const int64_t height = kernel.size[y], width = kernel.size[y + 1];
    if (height < 1 || height > MAX_KERNEL_SIDE || width < 1 || width > MAX_KERNEL_SIDE ||
        shape_count(&kernel) != height * width)
        return step_refuse(step, name);

    Conv window = {.kernel_height = (int)height, .kernel_width = (int)width};
    int stride;
    TRY(step_window(step, node, &window, &stride));
    const Padding *pads = &window.padding;
    if (padding_crops(*pads) || max_int(pads->top, pads->bottom) >= height ||
        max_int(pads->left, pads->right) >= width)
        return step_refuse(step, "pads");
    if (stride > 1 && step_flag(step, "ceil_mode", false))
        return step_refuse(step, "ceil_mode");
    if (stride > 1 && !step_text_is(step, "rounding_type", "floor", "floor"))
        return step_refuse(step, "rounding_type");
    return step_give(
        step, (step->variant == BINARY_MAX ? pool_maximum : pool_mean)(step, node, window, stride),
        layout);
}

const Spelling reduction_spellings[] = {
    {"ReduceSum", "ReduceSum", "Sum", lower_reduction, BINARY_ADD, 1, 0},
    {"ReduceMean", "ReduceMean", "Mean", lower_reduction, REDUCE_MEAN, 1, 0},
    {"ReduceMin", "ReduceMin", "Min", lower_reduction, BINARY_MIN, 1, 0},
    {"ReduceMax", "ReduceMax", "Max", lower_reduction, BINARY_MAX, 1, 0},
    {"ReduceProd", "ReduceProd", "Prod", lower_reduction, BINARY_MULTIPLY, 1, 0},
    {"AveragePool", "AvgPool", "AvgPool", lower_pool, REDUCE_MEAN, 1, 0},
    {"MaxPool", "MaxPool", "MaxPool", lower_pool, BINARY_MAX, 1, 0},
    {0},
};
