/* Padding, and operators that move pixels between space, channels and the batch. */
#include "base/numbers.h"
#include "model/lower/step.h"

typedef struct Margins {
    int before[VINFER_MAX_RANK], after[VINFER_MAX_RANK];
} Margins;

/* Takes the items `first`, `first + stride` and so on, one for each of `dimensions`. */
static int read_margin(Step *step, const Numbers *list, int first, int stride,
                       const int *dimensions, int count, int *margin)
{
    for (int i = 0; i < count; i++) {
        const int64_t amount = number_at(list, first + i * stride, INT32_MAX);
        if (amount > MAX_KERNEL_REACH || amount < -MAX_GRAPH_SIDE)
            return STEP_FAIL(step, UNSUPPORTED, "its amounts are missing, or above %d",
                             MAX_KERNEL_REACH);
        margin[dimensions[i]] = (int)amount;
    }
    return VINFER_OK;
}

/* ONNX lists all starts and then all ends, TensorFlow pairs, and OpenVINO has an input for each. */
static int read_margins(Step *step, int input, const int *dimensions, int count, Margins *margins)
{
    Numbers list;
    *margins = (Margins){0};
    const bool in_pairs = step_is_tensorflow(step);
    TRY(step_numbers(step, "pads", input, &list));
    TRY(read_margin(step, &list, 0, 1 + in_pairs, dimensions, count, margins->before));
    if (step_is_openvino(step))
        TRY(step_numbers(step, NULL, input + 1, &list));
    return read_margin(step, &list, step_is_onnx(step) ? count : in_pairs, 1 + in_pairs, dimensions,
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

static int read_pad_mode(Step *step, PadMode *mode)
{
    static const char *const names[] = {[PAD_ZERO] = "constant",
                                        [PAD_EDGE] = "edge",
                                        [PAD_REFLECT] = "reflect",
                                        [PAD_SYMMETRIC] = "symmetric"};
    const char *attribute = step_is_openvino(step) ? "pad_mode" : "mode";
    for (int i = 0; i < COUNT_OF(names); i++) {
        *mode = (PadMode)i;
        if (step_text_is(step, attribute, "constant", names[i]))
            return VINFER_OK;
    }
    return step_refuse(step, attribute);
}

static int pad_by_joining(Step *step, Value *value, const Margins *margins, int dimension,
                          double fill)
{
    Value parts[3] = {[1] = *value};
    for (int i = 0; i < 3; i += 2) {
        Shape shape = value->view.shape;
        shape.size[dimension] = i ? margins->after[dimension] : margins->before[dimension];
        TRY(value_of_scalar(step->builder, &parts[i], value->element, fill));
        TRY(value_broadcast(step->builder, &parts[i], &shape));
    }
    return value_concat(step->builder, value, parts, 3, dimension);
}

static int pad_picture(Step *step, Value *value, Margins *margins, PadMode mode, double fill)
{
    Builder *builder = step->builder;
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
static int crop(Step *step, Value *value, Margins *margins)
{
    for (int d = 0; d < value_rank(value); d++) {
        const int before = min_int(margins->before[d], 0), after = min_int(margins->after[d], 0);
        const int64_t count = value_size(value, d) + before + after;
        if (count < 0)
            return STEP_FAIL(step, INVALID, "the picture is too small: nothing is left of it");
        TRY(value_slice(step->builder, value, d, -before, count, 1));
        margins->before[d] -= before;
        margins->after[d] -= after;
    }
    return VINFER_OK;
}

static int lower_pad(Step *step)
{
    Value *value = step->outputs;
    const int rank = value_rank(value);
    Numbers axes;
    TRY(step_numbers(step, NULL, step_is_onnx(step) ? 3 : -1, &axes));
    int dimensions[VINFER_MAX_RANK];
    const int count = axes.count ? min_int(axes.count, rank) : rank;
    for (int i = 0; i < count; i++)
        TRY(to_dimension(step, (double)number_at(&axes, i, i), rank, &dimensions[i]));

    Margins margins;
    PadMode mode;
    double fill = 0;
    TRY(read_margins(step, 1, dimensions, count, &margins));
    TRY(read_pad_mode(step, &mode));
    if (mode == PAD_ZERO)
        TRY(step_number(step, "value", step_is_openvino(step) ? 3 : 2, &fill));
    /* Other values are added to a border of zeros, which would drown the picture in a large one. */
    if (!value->data && !(fill >= -256 && fill <= 256))
        return STEP_FAIL(step, UNSUPPORTED, "padding with %g is not supported", fill);

    TRY(crop(step, value, &margins));
    if (!value->data)
        TRY(pad_picture(step, value, &margins, mode, fill));
    for (int d = 0; d < rank; d++) {
        if (is_padded(&margins, d) && mode != PAD_ZERO)
            return STEP_FAIL(step, UNSUPPORTED,
                             "only a picture's rows and columns can be mirrored");
        if (is_padded(&margins, d))
            TRY(pad_by_joining(step, value, &margins, d, fill));
    }
    return VINFER_OK;
}

/* Reads channels as rows of `columns`, and gives them column by column. */
static int transpose_channels(Builder *builder, int input, int columns)
{
    TRY(input);
    const int channels = builder->nodes[input].channels;
    if (columns < 1 || channels % columns)
        return BUILD_FAIL(builder, INVALID, "%d channels do not divide evenly", channels);
    const int rows = channels / columns;
    ChannelSource *sources;
    ARENA_NEW(builder->arena, sources, channels);
    for (int c = 0; c < channels; c++)
        sources[c] = (ChannelSource){input, c % rows * columns + c / rows};
    return build_select(builder, sources, channels);
}

static int lower_block_shuffle(Step *step)
{
    Builder *builder = step->builder;
    const char *attribute = step_is_onnx(step) ? "blocksize" : "block_size";
    const int64_t number = to_integer(source_number(step->source, attribute, 1));
    if (number < 1 || number > MAX_BLOCK)
        return step_refuse(step, attribute);
    if (!step_text_is(step, "mode", "dcr", "dcr crd blocks_first depth_first"))
        return step_refuse(step, "mode");
    const bool blocks_first = step_text_is(step, "mode", "dcr", "dcr blocks_first");
    const int block = (int)number;

    Layout layout;
    TRY(step_layout(step, &layout));
    int node = step_picture(step, 0, layout);
    TRY(node);
    if (step->variant == OP_SPACE_TO_DEPTH) {
        node = build_space_to_depth(builder, node, block);
        node = blocks_first ? transpose_channels(builder, node, block * block) : node;
    } else {
        if (blocks_first)
            node =
                transpose_channels(builder, node, builder->nodes[node].channels / (block * block));
        node = build_depth_to_space(builder, node, block);
    }
    return value_of_node(builder, step->outputs, node, layout, step->inputs[0]->element);
}

static int lower_channel_shuffle(Step *step)
{
    int dimension = 1;
    TRY(step_dimension(step, "axis", -1, 4, &dimension));
    if (dimension != 1 && dimension != 3)
        return step_refuse(step, "axis");
    const Layout layout = dimension == 1 ? LAYOUT_NCHW : LAYOUT_NHWC;
    const int node = step_picture(step, 0, layout);
    TRY(node);
    const int channels = step->builder->nodes[node].channels;
    const int64_t groups = to_integer(source_number(step->source, "group", 1));
    if (groups < 1 || channels % groups)
        return step_refuse(step, "group");
    return step_give(step, transpose_channels(step->builder, node, channels / (int)groups), layout);
}

/* Settles the input of SpaceToBatch or BatchToSpace, and reads their block and margins. */
static int read_batching(Step *step, int block[2], Padding *padding)
{
    static const int all[] = {0, 1, 2, 3};
    Value *value = step->outputs;
    Numbers sizes;
    TRY(step_numbers(step, NULL, 1, &sizes));
    const int first = step_is_tensorflow(step); /* which leaves out the batch */
    if (value_rank(value) != 4 || sizes.count > 4 - first)
        return STEP_FAIL(step, UNSUPPORTED, "it is supported only on pictures");
    Margins margins;
    TRY(read_margins(step, 2, all + first, sizes.count, &margins));
    TRY(value_settle(step->builder, value, LAYOUT_UNKNOWN));

    const int y = layout_dimension(value->layout, 4, AXIS_Y);
    for (int d = 0; d < 4; d++) {
        const int64_t size = d < first ? 1 : number_at(&sizes, d - first, 1);
        const bool is_spatial = d == y || d == y + 1;
        if (size < 1 || size > (is_spatial ? MAX_KERNEL_REACH : 1) ||
            min_int(margins.before[d], margins.after[d]) < 0 ||
            (!is_spatial && is_padded(&margins, d)))
            return STEP_FAIL(step, UNSUPPORTED, "it is supported only on rows and columns");
        if (is_spatial)
            block[d - y] = (int)size;
    }
    *padding = spatial_padding(&margins, value, PAD_ZERO);
    return VINFER_OK;
}

/* The picture stays whole, and the convolution that follows is dilated. */
static int lower_space_to_batch(Step *step)
{
    Value *value = step->outputs;
    int block[2] = {0};
    Padding padding;
    TRY(read_batching(step, block, &padding));
    TRY(value_replace_node(step->builder, value, build_pad(step->builder, value->node, padding)));
    const Node *padded = &step->builder->nodes[value->node];
    if (padded->height % block[0] || padded->width % block[1])
        return STEP_FAIL(step, INVALID, "%dx%d pixels do not divide into blocks of %dx%d",
                         padded->width, padded->height, block[1], block[0]);
    value->dilation_y = block[0];
    value->dilation_x = block[1];
    return VINFER_OK;
}

static int lower_batch_to_space(Step *step)
{
    Value *value = step->outputs;
    int block[2] = {0};
    Padding crops;
    TRY(read_batching(step, block, &crops));
    if (block[0] != value->dilation_y || block[1] != value->dilation_x)
        return STEP_FAIL(step, UNSUPPORTED, "it must undo a SpaceToBatch");
    value->dilation_y = value->dilation_x = 0;
    const Padding padding = {-crops.top, -crops.left, -crops.bottom, -crops.right, PAD_ZERO};
    return value_replace_node(step->builder, value, build_pad(step->builder, value->node, padding));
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
