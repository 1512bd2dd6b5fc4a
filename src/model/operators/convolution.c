/* Convolutions, and the windows that poolings share with them. */
#include "base/numbers.h"
#include "model/lower/operation.h"

enum { PLAIN, GROUPED /* OpenVINO's weights of rank 5 */, DEPTHWISE /* TensorFlow's */ };

typedef enum AutoPad { PADS_GIVEN, PADS_NONE, PADS_EXTRA_AFTER, PADS_EXTRA_BEFORE } AutoPad;

/* One spatial axis of a window. */
typedef struct WindowAxis {
    int stride, dilation, before, after;
} WindowAxis;

static int read_auto_pad(Operation *op, AutoPad *auto_pad)
{
    const char *name = op_is_tensorflow(op) ? "padding" : "auto_pad";
    if (op_text_is(op, name, "", "valid"))
        *auto_pad = PADS_NONE;
    else if (op_text_is(op, name, "", "same same_upper"))
        *auto_pad = PADS_EXTRA_AFTER;
    else if (op_text_is(op, name, "", "same_lower"))
        *auto_pad = PADS_EXTRA_BEFORE;
    else if (!*source_text(op->source, name, "") || op_text_is(op, name, "", "notset explicit"))
        *auto_pad = PADS_GIVEN;
    else
        return op_refuse(op, name);
    return VINFER_OK;
}

static int read_item(Operation *op, const char *name, int index, int low, int high, int *item)
{
    Numbers numbers;
    TRY(op_numbers(op, name, -1, &numbers));
    const int64_t value = number_at(&numbers, index, max_int(low, 0));
    if (value < low || value > high)
        return op_refuse(op, name);
    *item = (int)value;
    return VINFER_OK;
}

static int read_pad(Operation *op, int index, bool is_after, int *pad)
{
    const char *name = is_after ? "pads_end" : "pads_begin";
    if (op_is_onnx(op)) {
        name = "pads";
        index += 2 * is_after;
    } else if (op_is_tensorflow(op)) {
        name = "explicit_paddings";
        index = 2 * index + is_after;
    }
    return read_item(op, name, index, -MAX_KERNEL_REACH, MAX_KERNEL_REACH, pad);
}

static int read_spans(Operation *op, WindowAxis spans[2], AutoPad *auto_pad)
{
    Layout layout;
    TRY(op_layout(op, &layout));
    TRY(read_auto_pad(op, auto_pad));
    for (int i = 0; i < 2; i++) {
        const int index = op_is_tensorflow(op) ? layout_dimension(layout, 4, AXIS_Y) + i : i;
        spans[i] = (WindowAxis){0};
        TRY(read_item(op, "strides", index, 1, MAX_BLOCK, &spans[i].stride));
        TRY(read_item(op, "dilations", index, 1, MAX_KERNEL_REACH, &spans[i].dilation));
        if (*auto_pad == PADS_GIVEN) {
            TRY(read_pad(op, index, false, &spans[i].before));
            TRY(read_pad(op, index, true, &spans[i].after));
        }
    }
    return spans[0].stride == spans[1].stride ? VINFER_OK : op_refuse(op, "strides");
}

static void share_padding(WindowAxis *span, int total, AutoPad auto_pad)
{
    span->before = auto_pad == PADS_EXTRA_AFTER ? total / 2 : total - total / 2;
    span->after = total - span->before;
}

static void apply_spans(Conv *conv, const WindowAxis spans[2])
{
    conv->stride = spans[0].stride;
    conv->dilation_y = spans[0].dilation;
    conv->dilation_x = spans[1].dilation;
    conv->padding =
        (Padding){spans[0].before, spans[1].before, spans[0].after, spans[1].after, PAD_ZERO};
}

int op_window(Operation *op, int input, Conv *conv)
{
    WindowAxis spans[2];
    AutoPad auto_pad;
    TRY(read_spans(op, spans, &auto_pad));
    const Node *from = &op->builder->nodes[input];
    const int sizes[] = {from->height, from->width},
              taps[] = {conv->kernel_height, conv->kernel_width};
    for (int i = 0; auto_pad >= PADS_EXTRA_AFTER && i < 2; i++) {
        const int reach =
            round_down(sizes[i] - 1, spans[i].stride) + (taps[i] - 1) * spans[i].dilation + 1;
        share_padding(&spans[i], max_int(reach - sizes[i], 0), auto_pad);
    }
    apply_spans(conv, spans);
    return VINFER_OK;
}

/* Gives weights in ONNX's order, and their shape. */
static int read_weights(Operation *op, Conv *conv, Shape *shape)
{
    Builder *builder = op->builder;
    TRY(value_make_dense(builder, op->inputs[1]));
    Value weights = *op->inputs[1];
    const Shape stored = weights.view.shape;
    const int64_t *size = stored.size;
    if (stored.rank != (op->variant == GROUPED ? 5 : 4) || !value_count(&weights))
        return OPERATION_FAIL(op, UNSUPPORTED,
                              "weights of shape %s are not those of a 2D convolution",
                              shape_text(&stored).text);
    if (op->variant == GROUPED)
        TRY(value_reshape(builder, &weights,
                          &(Shape){4, {size[0] * size[1], size[2], size[3], size[4]}}));
    if (op->variant == DEPTHWISE)
        TRY(value_reshape(builder, &weights,
                          &(Shape){4, {size[0], size[1], 1, size[2] * size[3]}}));
    if (op_is_tensorflow(op))
        TRY(value_transpose(builder, &weights, (const int[]){3, 2, 0, 1}));

    *shape = weights.view.shape;
    if (shape->size[2] > MAX_KERNEL_SIDE || shape->size[3] > MAX_KERNEL_SIDE)
        return builder_past_limit(builder, MAX_KERNEL_SIDE, "taps on a side of a kernel");
    *conv = (Conv){
        .kernel_height = (int)shape->size[2], .kernel_width = (int)shape->size[3], .groups = 1};
    if (op->variant != PLAIN)
        conv->groups = (int)size[op->variant == GROUPED ? 0 : 2];
    else if (op_is_onnx(op))
        TRY(read_item(op, "group", 0, 1, MAX_GRAPH_CHANNELS, &conv->groups));
    return value_floats(builder, &weights, &conv->weights);
}

static int read_bias(Operation *op, Conv *conv, int64_t outputs)
{
    Value *bias = op_is_onnx(op) ? op_input(op, 2) : NULL;
    if (outputs % conv->groups || (bias && value_count(bias) != outputs))
        return OPERATION_FAIL(op, INVALID, "its groups or its bias do not fit %lld output channels",
                              (long long)outputs);
    if (outputs > MAX_GRAPH_CHANNELS)
        return builder_past_limit(op->builder, MAX_GRAPH_CHANNELS, "channels");
    return bias ? value_floats(op->builder, bias, &conv->bias) : VINFER_OK;
}

static int check_channels(Operation *op, int input, int64_t wanted)
{
    const int channels = op->builder->nodes[input].channels;
    if (channels != wanted)
        return OPERATION_FAIL(op, INVALID, "it takes %lld channels, not %d", (long long)wanted,
                              channels);
    return VINFER_OK;
}

static int lower_convolution(Operation *op)
{
    Layout layout;
    Conv conv;
    Shape shape;
    TRY(op_layout(op, &layout));
    const int input = op_picture(op, 0, layout);
    TRY(input);
    TRY(read_weights(op, &conv, &shape));
    const int channels = op->builder->nodes[input].channels;
    if (op_is_tensorflow(op) && op->variant == PLAIN && channels % shape.size[1] == 0 &&
        shape.size[0] % (channels / shape.size[1]) == 0 && shape.size[1] > 1)
        conv.groups = (int)(channels / shape.size[1]);
    TRY(check_channels(op, input, shape.size[1] * conv.groups));
    TRY(read_bias(op, &conv, shape.size[0]));
    TRY(op_window(op, input, &conv));

    /* Convolving each of SpaceToBatch's pictures is a dilated convolution of the whole. */
    const int block_y = op->inputs[0]->dilation_y, block_x = op->inputs[0]->dilation_x;
    if (block_y) {
        if (conv.stride > 1)
            return op_refuse(op, "strides");
        const Padding own = conv.padding;
        conv.dilation_y *= block_y;
        conv.dilation_x *= block_x;
        conv.padding = (Padding){own.top * block_y, own.left * block_x, own.bottom * block_y,
                                 own.right * block_x, PAD_ZERO};
    }
    TRY(op_give(op, build_conv(op->builder, input, conv, (int)shape.size[0]), layout));
    op->outputs->dilation_y = block_y;
    op->outputs->dilation_x = block_x;
    return VINFER_OK;
}

/* The size that the node asks for along an axis, or 0. */
static int requested_size(Operation *op, Layout layout, int axis, int64_t *size)
{
    Numbers sizes;
    TRY(op_numbers(op, "output_shape", op_is_tensorflow(op) ? 0 : op_is_onnx(op) ? -1 : 2, &sizes));
    if (sizes.count && sizes.count != 2 && sizes.count != 4)
        return op_refuse(op, "output_shape");
    *size =
        number_at(&sizes, axis + (sizes.count == 4 ? layout_dimension(layout, 4, AXIS_Y) : 0), 0);
    if (sizes.count && (*size < 1 || *size > MAX_GRAPH_SIDE))
        return op_refuse(op, "output_shape");
    return VINFER_OK;
}

/* Settles the padding of a transposed convolution along an axis, and gives the output's size. */
static int transposed_size(Operation *op, Layout layout, int axis, int size, int taps,
                           AutoPad auto_pad, WindowAxis *span, int *result)
{
    int extra;
    int64_t wanted;
    TRY(read_item(op, "output_padding", axis, 0, MAX_KERNEL_REACH, &extra));
    TRY(requested_size(op, layout, axis, &wanted));
    const int full = (size - 1) * span->stride + (taps - 1) * span->dilation + 1 + extra;
    const bool is_same = auto_pad >= PADS_EXTRA_AFTER;
    if (!wanted && is_same && op_is_onnx(op))
        wanted = size * span->stride;
    *result = wanted ? (int)wanted : full - span->before - span->after;
    if (*result < 1)
        return OPERATION_FAIL(op, INVALID, "the picture is too small: nothing is left of it");

    if (op_is_tensorflow(op)) { /* it is the gradient of a convolution of the wanted size */
        const int padded = *result + span->before + span->after - (taps - 1) * span->dilation;
        if (divide_up(is_same ? *result : padded, span->stride) != size)
            return OPERATION_FAIL(op, INVALID, "an output of %d does not fit an input of %d",
                                  *result, size);
    } else if (wanted > full) {
        return op_refuse(op, source_attribute(op->source, "output_shape") ? "output_shape"
                                                                          : "auto_pad");
    }
    if (is_same && op_is_openvino(op)) /* here it uses the two names the other way round */
        auto_pad = auto_pad == PADS_EXTRA_AFTER ? PADS_EXTRA_BEFORE : PADS_EXTRA_AFTER;
    if (wanted && (is_same || op_is_onnx(op)))
        share_padding(span, max_int(full - *result, 0), auto_pad);
    return VINFER_OK;
}

static int lower_transposed(Operation *op)
{
    Layout layout;
    Conv conv;
    Shape shape;
    WindowAxis spans[2];
    AutoPad auto_pad;
    TRY(op_layout(op, &layout));
    const int input = op_picture(op, op_is_tensorflow(op) ? 2 : 0, layout);
    TRY(input);
    TRY(read_weights(op, &conv, &shape));
    TRY(check_channels(op, input, shape.size[0]));
    if (shape.size[0] % conv.groups)
        return op_refuse(op, "group");
    const int64_t outputs = shape.size[1] * conv.groups;
    TRY(read_bias(op, &conv, outputs));
    TRY(read_spans(op, spans, &auto_pad));

    const Node from = op->builder->nodes[input];
    int height, width;
    TRY(transposed_size(op, layout, 0, from.height, conv.kernel_height, auto_pad, &spans[0],
                        &height));
    TRY(transposed_size(op, layout, 1, from.width, conv.kernel_width, auto_pad, &spans[1], &width));
    apply_spans(&conv, spans);
    return op_give(op, build_transposed_conv(op->builder, input, conv, (int)outputs, height, width),
                   layout);
}

/* A dense layer on channels that come last. */
static int lower_matrix_product(Operation *op)
{
    Builder *builder = op->builder;
    Value picture = *op->inputs[0], weights = *op->inputs[1];
    if (op_flag(op, "transpose_a", false) || op_flag(op, "adj_x", false) ||
        op_flag(op, "transA", false) || source_number(op->source, "alpha", 1) != 1 ||
        source_number(op->source, "beta", 1) != 1 || value_rank(&weights) != 2 ||
        !value_count(&weights))
        return OPERATION_FAIL(op, UNSUPPORTED, "it is supported only on a picture's channels");
    TRY(value_make_dense(builder, &weights));
    if (!op_flag(op, "transpose_b", false) && !op_flag(op, "adj_y", false) &&
        !op_flag(op, "transB", false))
        TRY(value_transpose(builder, &weights, (const int[]){1, 0}));

    /* TensorFlow first makes one long list of the pixels. */
    Shape shape = picture.view.shape;
    if (shape.rank == 2 && !picture.data) {
        const Node *from = &builder->nodes[picture.node];
        if (shape.size[0] == (int64_t)from->height * from->width)
            TRY(value_reshape(builder, &picture,
                              &(Shape){3, {from->height, from->width, shape.size[1]}}));
    }
    const int input = value_settle(builder, &picture, LAYOUT_NHWC);
    TRY(input);
    TRY(check_channels(op, input, value_size(&weights, 1)));
    Conv conv = {.kernel_height = 1, .kernel_width = 1, .groups = 1};
    TRY(value_floats(builder, &weights, &conv.weights));
    TRY(read_bias(op, &conv, value_size(&weights, 0)));
    shape.size[shape.rank - 1] = value_size(&weights, 0);
    TRY(op_give(op, build_conv(builder, input, conv, (int)value_size(&weights, 0)), LAYOUT_NHWC));
    return value_reshape(builder, op->outputs, &shape);
}

const Spelling convolution_spellings[] = {
    {"Conv", "Convolution", "Conv2D", lower_convolution, PLAIN, 2, TAKES_DILATED},
    {"", "GroupConvolution", "", lower_convolution, GROUPED, 2, TAKES_DILATED},
    {"", "", "DepthwiseConv2dNative", lower_convolution, DEPTHWISE, 2, TAKES_DILATED},
    {"ConvTranspose", "ConvolutionBackpropData", "", lower_transposed, PLAIN, 2, 0},
    {"", "GroupConvolutionBackpropData", "", lower_transposed, GROUPED, 2, 0},
    {"", "", "Conv2DBackpropInput", lower_transposed, PLAIN, 3, 0},
    {"MatMul Gemm", "MatMul", "MatMul BatchMatMul BatchMatMulV2", lower_matrix_product, 0, 2, 0},
    {0},
};
