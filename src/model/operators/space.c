/* Padding, and operators that move pixels between space, channels and the batch. */
#include "base/numbers.h"
#include "model/lower/operation.h"

typedef struct Margins {
    int before[VINFER_MAX_RANK], after[VINFER_MAX_RANK];
} Margins;

/* Takes the items `first`, `first + stride` and so on, one for each of `dimensions`. */
static int read_margin(Operation *op, const Numbers *list, int first, int stride,
                       const int *dimensions, int count, int *margin)
{
    for (int i = 0; i < count; i++) {
        const int64_t amount = number_at(list, first + i * stride, INT32_MAX);
        if (amount > MAX_KERNEL_REACH || amount < -MAX_GRAPH_SIDE)
            return OPERATION_FAIL(op, UNSUPPORTED, "its amounts are missing, or above %d",
                                  MAX_KERNEL_REACH);
        margin[dimensions[i]] = (int)amount;
    }
    return VINFER_OK;
}

/* ONNX lists all starts and then all ends, TensorFlow pairs, and OpenVINO has an input for each. */
static int read_margins(Operation *op, int input, const int *dimensions, int count,
                        Margins *margins)
{
    Numbers list;
    *margins = (Margins){0};
    const bool in_pairs = op_is_tensorflow(op);
    TRY(op_numbers(op, "pads", input, &list));
    TRY(read_margin(op, &list, 0, 1 + in_pairs, dimensions, count, margins->before));
    if (op_is_openvino(op))
        TRY(op_numbers(op, NULL, input + 1, &list));
    return read_margin(op, &list, op_is_onnx(op) ? count : in_pairs, 1 + in_pairs, dimensions,
                       count, margins->after);
}

static bool is_padded(const Margins *margins, int dimension)
{
    return dimension >= 0 && (margins->before[dimension] > 0 || margins->after[dimension] > 0);
}

static Padding spatial_padding(const Margins *margins, const Value *picture, PadMode mode)
{
    const int y = layout_dimension(picture->layout, value_rank(picture), AXIS_Y), x = y + 1;
    return (Padding){margins->before[y], margins->before[x], margins->after[y], margins->after[x],
                     mode};
}

static int read_pad_mode(Operation *op, PadMode *mode)
{
    static const char *const names[] = {[PAD_ZERO] = "constant",
                                        [PAD_EDGE] = "edge",
                                        [PAD_REFLECT] = "reflect",
                                        [PAD_SYMMETRIC] = "symmetric"};
    const char *attribute = op_is_openvino(op) ? "pad_mode" : "mode";
    for (int i = 0; i < COUNT_OF(names); i++) {
        *mode = (PadMode)i;
        if (op_text_is(op, attribute, "constant", names[i]))
            return VINFER_OK;
    }
    return op_refuse(op, attribute);
}

static int pad_by_joining(Operation *op, Value *value, const Margins *margins, int dimension,
                          double fill)
{
    Value parts[3] = {[1] = *value};
    for (int i = 0; i < 3; i += 2) {
        Shape shape = value->view.shape;
        shape.size[dimension] = i ? margins->after[dimension] : margins->before[dimension];
        TRY(value_of_scalar(op->builder, &parts[i], value->element, fill));
        TRY(value_broadcast(op->builder, &parts[i], &shape));
    }
    return value_concat(op->builder, value, parts, 3, dimension);
}

static int pad_picture(Operation *op, Value *value, Margins *margins, PadMode mode, double fill)
{
    Builder *builder = op->builder;
    const int rank = value_rank(value);
    if (rank >= 3 && is_padded(margins, rank - 2) &&
        is_padded(margins, rank - 1) != is_padded(margins, rank - 3))
        value->layout = is_padded(margins, rank - 1) ? LAYOUT_NCHW : LAYOUT_NHWC;
    int node = value_settle(builder, value, LAYOUT_UNKNOWN);
    TRY(node);
    node = build_pad(builder, build_affine(builder, node, 1, -fill),
                     spatial_padding(margins, value, mode));
    const int y = layout_dimension(value->layout, rank, AXIS_Y);
    margins->before[y] = margins->after[y] = margins->before[y + 1] = margins->after[y + 1] = 0;
    return value_replace_node(builder, value, build_affine(builder, node, 1, fill));
}

/* Negative amounts crop, before anything is mirrored. */
static int crop(Operation *op, Value *value, Margins *margins)
{
    for (int d = 0; d < value_rank(value); d++) {
        const int before = min_int(margins->before[d], 0), after = min_int(margins->after[d], 0);
        const int64_t count = value_size(value, d) + before + after;
        if (count < 0)
            return OPERATION_FAIL(op, INVALID, "the picture is too small: nothing is left of it");
        TRY(value_slice(op->builder, value, d, -before, count, 1));
        margins->before[d] -= before;
        margins->after[d] -= after;
    }
    return VINFER_OK;
}

static int lower_pad(Operation *op)
{
    Value *value = op->outputs;
    const int rank = value_rank(value);
    Numbers axes;
    TRY(op_numbers(op, NULL, op_is_onnx(op) ? 3 : -1, &axes));
    int dimensions[VINFER_MAX_RANK];
    const int count = axes.count ? min_int(axes.count, rank) : rank;
    for (int i = 0; i < count; i++)
        TRY(to_dimension(op, (double)number_at(&axes, i, i), rank, &dimensions[i]));

    Margins margins;
    PadMode mode;
    double fill = 0;
    TRY(read_margins(op, 1, dimensions, count, &margins));
    TRY(read_pad_mode(op, &mode));
    if (mode == PAD_ZERO)
        TRY(op_number(op, "value", op_is_openvino(op) ? 3 : 2, &fill));
    /* Other values are added to a border of zeros, which would drown the picture in a large one. */
    if (!value->data && !(fill >= -256 && fill <= 256))
        return OPERATION_FAIL(op, UNSUPPORTED, "padding with %g is not supported", fill);

    TRY(crop(op, value, &margins));
    if (!value->data)
        TRY(pad_picture(op, value, &margins, mode, fill));
    for (int d = 0; d < rank; d++) {
        if (is_padded(&margins, d) && mode != PAD_ZERO)
            return OPERATION_FAIL(op, UNSUPPORTED,
                                  "only a picture's rows and columns can be mirrored");
        if (is_padded(&margins, d))
            TRY(pad_by_joining(op, value, &margins, d, fill));
    }
    return VINFER_OK;
}

static int lower_block_shuffle(Operation *op)
{
    Builder *builder = op->builder;
    const char *attribute = op_is_onnx(op) ? "blocksize" : "block_size";
    const int64_t number = to_integer(source_number(op->source, attribute, 1));
    if (number < 1 || number > MAX_BLOCK)
        return op_refuse(op, attribute);
    if (!op_text_is(op, "mode", "dcr", "dcr crd blocks_first depth_first"))
        return op_refuse(op, "mode");
    const bool blocks_first = op_text_is(op, "mode", "dcr", "dcr blocks_first");
    const int block = (int)number;

    Layout layout;
    TRY(op_layout(op, &layout));
    int node = op_picture(op, 0, layout);
    TRY(node);
    if (op->variant == OP_SPACE_TO_DEPTH) {
        node = build_space_to_depth(builder, node, block);
        node = blocks_first ? build_transposed_channels(builder, node, block * block) : node;
    } else {
        if (blocks_first)
            node = build_transposed_channels(builder, node,
                                             builder->nodes[node].channels / (block * block));
        node = build_depth_to_space(builder, node, block);
    }
    return value_of_node(builder, op->outputs, node, layout, op->inputs[0]->element);
}

static int lower_channel_shuffle(Operation *op)
{
    int dimension = 1;
    TRY(op_dimension(op, "axis", -1, 4, &dimension));
    if (dimension != 1 && dimension != 3)
        return op_refuse(op, "axis");
    const Layout layout = dimension == 1 ? LAYOUT_NCHW : LAYOUT_NHWC;
    const int node = op_picture(op, 0, layout);
    TRY(node);
    const int channels = op->builder->nodes[node].channels;
    const int64_t groups = to_integer(source_number(op->source, "group", 1));
    if (groups < 1 || channels % groups)
        return op_refuse(op, "group");
    return op_give(op, build_transposed_channels(op->builder, node, channels / (int)groups),
                   layout);
}

/* Settles the input of SpaceToBatch or BatchToSpace, and reads their block and margins. */
static int read_batching(Operation *op, int block[2], Padding *padding)
{
    static const int all[] = {0, 1, 2, 3};
    Value *value = op->outputs;
    Numbers sizes;
    TRY(op_numbers(op, NULL, 1, &sizes));
    const int first = op_is_tensorflow(op); /* which leaves out the batch */
    if (value_rank(value) != 4 || sizes.count > 4 - first)
        return OPERATION_FAIL(op, UNSUPPORTED, "it is supported only on pictures");
    Margins margins;
    TRY(read_margins(op, 2, all + first, sizes.count, &margins));
    TRY(value_settle(op->builder, value, LAYOUT_UNKNOWN));

    const int y = layout_dimension(value->layout, 4, AXIS_Y);
    for (int d = 0; d < 4; d++) {
        const int64_t size = d < first ? 1 : number_at(&sizes, d - first, 1);
        const bool is_spatial = d == y || d == y + 1;
        if (size < 1 || size > (is_spatial ? MAX_KERNEL_REACH : 1) ||
            min_int(margins.before[d], margins.after[d]) < 0 ||
            (!is_spatial && is_padded(&margins, d)))
            return OPERATION_FAIL(op, UNSUPPORTED, "it is supported only on rows and columns");
        if (is_spatial)
            block[d - y] = (int)size;
    }
    *padding = spatial_padding(&margins, value, PAD_ZERO);
    return VINFER_OK;
}

/* The picture stays whole, and the convolution that follows is dilated. */
static int lower_space_to_batch(Operation *op)
{
    Value *value = op->outputs;
    int block[2] = {0};
    Padding padding;
    TRY(read_batching(op, block, &padding));
    TRY(value_replace_node(op->builder, value, build_pad(op->builder, value->node, padding)));
    const Node *padded = &op->builder->nodes[value->node];
    if (padded->height % block[0] || padded->width % block[1])
        return OPERATION_FAIL(op, INVALID, "%dx%d pixels do not divide into blocks of %dx%d",
                              padded->width, padded->height, block[1], block[0]);
    value->dilation_y = block[0];
    value->dilation_x = block[1];
    return VINFER_OK;
}

static int lower_batch_to_space(Operation *op)
{
    Value *value = op->outputs;
    int block[2] = {0};
    Padding crops;
    TRY(read_batching(op, block, &crops));
    if (block[0] != value->dilation_y || block[1] != value->dilation_x)
        return OPERATION_FAIL(op, UNSUPPORTED, "it must undo a SpaceToBatch");
    value->dilation_y = value->dilation_x = 0;
    const Padding padding = {-crops.top, -crops.left, -crops.bottom, -crops.right, PAD_ZERO};
    return value_replace_node(op->builder, value, build_pad(op->builder, value->node, padding));
}

const Spelling space_spellings[] = {
    {"Pad", "Pad", "Pad PadV2 MirrorPad", lower_pad, 0, 1, TAKES_INTEGERS},
    {"DepthToSpace", "DepthToSpace", "DepthToSpace", lower_block_shuffle, OP_DEPTH_TO_SPACE, 1,
     TAKES_INTEGERS},
    {"SpaceToDepth", "SpaceToDepth", "SpaceToDepth", lower_block_shuffle, OP_SPACE_TO_DEPTH, 1,
     TAKES_INTEGERS},
    {"", "ShuffleChannels", "", lower_channel_shuffle, 0, 1, 0},
    {"", "SpaceToBatch", "SpaceToBatchND", lower_space_to_batch, 0, 3, 0},
    {"", "BatchToSpace", "BatchToSpaceND", lower_batch_to_space, 0, 3, TAKES_DILATED},
    {0},
};
