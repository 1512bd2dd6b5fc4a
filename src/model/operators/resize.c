/* Operators that read between pixels: resizing, under each format's conventions, and warping. */
#include <math.h>

#include "base/numbers.h"
#include "model/lower/operation.h"

/* What a node asks for, in each dimension. */
typedef struct ResizeTarget {
    double scale[4];
    int64_t size[4];
} ResizeTarget;

static int read_lists(Operation *op, Numbers *list, bool *is_scales, Numbers *axes)
{
    static const double rows_and_columns[] = {1, 2};
    const int version = op->source->version;
    *is_scales = false;
    if (op_is_tensorflow(op)) {
        *axes = (Numbers){rows_and_columns, 2};
        return op_numbers(op, NULL, 1, list);
    }
    if (op_is_openvino(op)) {
        const bool has_both = version >= 4 && version < 11;
        *is_scales = op_text_is(op, "shape_calculation_mode", "sizes", "scales");
        TRY(op_numbers(op, "axes", has_both ? 3 : 2, axes));
        return op_numbers(op, NULL, has_both && *is_scales ? 2 : 1, list);
    }
    TRY(op_numbers(op, "axes", -1, axes));
    TRY(op_numbers(op, "scales", version < 11 ? 1 : 2, list));
    *is_scales = list->count > 0;
    return *is_scales ? VINFER_OK : op_numbers(op, NULL, 3, list);
}

static int read_target(Operation *op, ResizeTarget *target)
{
    const Value *input = op->inputs[0];
    Numbers list, axes;
    bool is_scales;
    TRY(read_lists(op, &list, &is_scales, &axes));
    if (value_rank(input) != 4 || !value_count(input) ||
        list.count != (axes.count ? axes.count : 4))
        return OPERATION_FAIL(op, UNSUPPORTED, "it is supported only on pictures");
    for (int d = 0; d < 4; d++) {
        target->scale[d] = 1;
        target->size[d] = value_size(input, d);
    }
    for (int i = 0; i < list.count; i++) {
        int d;
        TRY(to_dimension(op, (double)number_at(&axes, i, i), 4, &d));
        const double size = (double)value_size(input, d);
        target->size[d] =
            to_integer(is_scales ? (float)size * (float)list.values[i] : list.values[i]);
        target->scale[d] = is_scales ? list.values[i] : (double)target->size[d] / size;
    }
    return VINFER_OK;
}

/* A scale is a float, so a third is recognised by how it rounds. */
static ResizeAxis axis_of(double scale)
{
    const double up = fmax(rint(scale), 1), down = fmax(rint(1 / scale), 1);
    return (float)scale == (float)up / (float)down ? (ResizeAxis){.up = up, .down = down}
                                                   : (ResizeAxis){.up = scale, .down = 1};
}

static void align_corners(ResizeAxis *axis, int from, int to)
{
    *axis =
        to > 1 && from > 1 ? (ResizeAxis){.up = to - 1, .down = from - 1} : (ResizeAxis){.up = 1};
}

static void read_tensorflow_method(Operation *op, Resize *resize)
{
    const bool is_centred = op_flag(op, "half_pixel_centers", false);
    resize->interpolation = (Interpolation)op->variant;
    resize->y.shift_out = resize->x.shift_out = is_centred ? 0.5 : 0;
    resize->y.shift_in = resize->x.shift_in =
        resize->interpolation == INTERPOLATE_FLOOR ? 0 : resize->x.shift_out;
    if (resize->interpolation == INTERPOLATE_CUBIC) {
        resize->cubic_a = is_centred ? -0.5 : -0.75;
        resize->cubic_steps = 1024;
        resize->excludes_outside = is_centred;
    }
}

static bool is_old_version(const Operation *op)
{
    return op->source->version < (op_is_onnx(op) ? 11 : 4);
}

static bool reduces(const ResizeAxis *axis)
{
    return axis->down > axis->up;
}

static int read_nearest_mode(Operation *op, Resize *resize)
{
    static const char *const names[] = {
        [INTERPOLATE_FLOOR] = "floor",
        [INTERPOLATE_CEIL] = "ceil",
        [INTERPOLATE_HALF_DOWN] = "round_prefer_floor",
        [INTERPOLATE_HALF_UP] = "round_prefer_ceil",
    };
    resize->interpolation = reduces(&resize->x) ? INTERPOLATE_CEIL : INTERPOLATE_FLOOR;
    if (is_old_version(op) || op_text_is(op, "nearest_mode", "", "simple"))
        return reduces(&resize->x) == reduces(&resize->y) ? VINFER_OK
                                                          : op_refuse(op, "nearest_mode");
    for (int i = 0; i < COUNT_OF(names); i++) {
        resize->interpolation = (Interpolation)i;
        if (op_text_is(op, "nearest_mode", names[INTERPOLATE_HALF_DOWN], names[i]))
            return VINFER_OK;
    }
    return op_refuse(op, "nearest_mode");
}

static int read_coordinates(Operation *op, ResizeAxis *axis, int from, int to)
{
    const char *name = "coordinate_transformation_mode",
               *usual = is_old_version(op) ? "asymmetric" : "half_pixel";
    if (axis->up == axis->down || op_text_is(op, name, usual, "asymmetric"))
        return VINFER_OK;
    if (op_text_is(op, name, usual, "align_corners") ||
        (op_text_is(op, name, usual, "pytorch_half_pixel") && to == 1)) {
        align_corners(axis, from, to);
        return VINFER_OK;
    }
    axis->shift_out = 0.5;
    if (op_text_is(op, name, usual, "tf_half_pixel_for_nn"))
        return VINFER_OK;
    axis->shift_in = 0.5;
    if (op_text_is(op, name, usual,
                   "half_pixel_symmetric")) /* centres what rounding the size cut off */
        axis->shift_in -= (from - to * axis->down / axis->up) / 2;
    else if (!op_text_is(op, name, usual, "half_pixel pytorch_half_pixel"))
        return op_refuse(op, name);
    return VINFER_OK;
}

static int refuse_nonzero(Operation *op, const char *name)
{
    const Attribute *attribute = source_attribute(op->source, name);
    for (int i = 0; attribute && i < attribute->count; i++)
        if (attribute->numbers[i] != 0)
            return op_refuse(op, name);
    return VINFER_OK;
}

static int read_method(Operation *op, Resize *resize)
{
    if (op_text_is(op, "mode", "nearest", "nearest")) {
        TRY(read_nearest_mode(op, resize));
    } else if (op_text_is(op, "mode", "", "linear bilinear linear_onnx")) {
        resize->interpolation = INTERPOLATE_LINEAR;
    } else if (op_text_is(op, "mode", "", "cubic")) {
        resize->interpolation = INTERPOLATE_CUBIC;
        resize->cubic_a =
            source_number(op->source, op_is_onnx(op) ? "cubic_coeff_a" : "cube_coeff", -0.75);
        resize->excludes_outside = op_flag(op, "exclude_outside", false);
    } else {
        return op_refuse(op, "mode");
    }
    if (reduces(&resize->y) || reduces(&resize->x) || resize->interpolation == INTERPOLATE_CUBIC)
        TRY(refuse_nonzero(op, "antialias"));
    if (!op_text_is(op, "keep_aspect_ratio_policy", "stretch", "stretch"))
        return op_refuse(op, "keep_aspect_ratio_policy");
    if (op_text_is(op, "coordinate_transformation_mode", "", "tf_crop_and_resize"))
        return op_refuse(op, "coordinate_transformation_mode");
    TRY(refuse_nonzero(op, "pads_begin"));
    return refuse_nonzero(op, "pads_end");
}

static int nearest_sample(const Resize *resize, double position)
{
    const int below = (int)floor(position);
    return resize_weight(resize, position, below) != 0 ? below : below + 1;
}

/* Runtimes find a position in f32, by a division or by a product. Where either would land on
 * another sample than the exact position does, they do not agree on the picture. */
static bool nearest_is_certain(const Resize *resize, const ResizeAxis *axis, int size)
{
    if (axis->down == 1 && axis->up == floor(axis->up))
        return true;
    for (int n = 0; n < size && axis->down != 0; n++) {
        const float at = (float)(n + axis->shift_out), shift = (float)axis->shift_in;
        const int exact = nearest_sample(resize, resize_position(axis, n));
        if (nearest_sample(resize, at / (float)(axis->up / axis->down) - shift) != exact ||
            nearest_sample(resize, at * (float)(axis->down / axis->up) - shift) != exact)
            return false;
    }
    return true;
}

static int lower_resize(Operation *op)
{
    Value *input = op->inputs[0];
    ResizeTarget target;
    TRY(read_target(op, &target));
    if (target.scale[1] != target.scale[3])
        input->layout = target.scale[1] == 1 ? LAYOUT_NCHW : LAYOUT_NHWC;
    const int node = op_picture(op, 0, LAYOUT_UNKNOWN);
    TRY(node);

    const int y = layout_dimension(input->layout, 4, AXIS_Y), x = y + 1;
    if (target.scale[0] != 1 || target.scale[layout_dimension(input->layout, 4, AXIS_CHANNEL)] != 1)
        return OPERATION_FAIL(op, UNSUPPORTED,
                              "scales of %g, %g, %g, %g are not for rows and columns alone",
                              target.scale[0], target.scale[1], target.scale[2], target.scale[3]);
    if (target.size[y] < 1 || target.size[x] < 1)
        return OPERATION_FAIL(op, INVALID, "the picture is too small: nothing is left of it");
    if (target.size[y] > MAX_GRAPH_SIDE || target.size[x] > MAX_GRAPH_SIDE)
        return builder_past_limit(op->builder, MAX_GRAPH_SIDE, "pixels on a side");
    if (op_flag(op, "align_corners", op_is_openvino(op) && op->source->version < 4))
        return op_refuse(op, "align_corners");

    const int height = (int)target.size[y], width = (int)target.size[x];
    const Node from = op->builder->nodes[node];
    Resize resize = {.y = axis_of(target.scale[y]), .x = axis_of(target.scale[x])};
    if (op_is_tensorflow(op)) {
        read_tensorflow_method(op, &resize);
    } else {
        TRY(read_method(op, &resize));
        TRY(read_coordinates(op, &resize.y, from.height, height));
        TRY(read_coordinates(op, &resize.x, from.width, width));
    }
    if (resize.interpolation < INTERPOLATE_LINEAR &&
        !(nearest_is_certain(&resize, &resize.y, height) &&
          nearest_is_certain(&resize, &resize.x, width)))
        return OPERATION_FAIL(op, UNSUPPORTED,
                              "at scales of %g, %g, which sample is nearest hangs on rounding",
                              target.scale[y], target.scale[x]);
    const bool changes = target.scale[y] != 1 || target.scale[x] != 1;
    return op_give(op, changes ? build_resize(op->builder, node, &resize, height, width) : node,
                   input->layout);
}

static int lower_grid_sample(Operation *op)
{
    if (!op_text_is(op, "mode", "linear", "linear bilinear nearest"))
        return op_refuse(op, "mode");
    if (!op_text_is(op, "padding_mode", "zeros", "zeros border"))
        return op_refuse(op, "padding_mode");
    const Warp warp = {.is_nearest = op_text_is(op, "mode", "", "nearest"),
                       .aligns_corners = op_flag(op, "align_corners", false),
                       .repeats_edge = op_text_is(op, "padding_mode", "", "border")};
    const int picture = op_picture(op, 0, LAYOUT_NCHW);
    TRY(picture);
    return op_give(op, build_warp(op->builder, picture, op_picture(op, 1, LAYOUT_NHWC), warp),
                   LAYOUT_NCHW);
}

const Spelling resize_spellings[] = {
    {"Resize Upsample", "Interpolate", "ResizeNearestNeighbor", lower_resize, INTERPOLATE_FLOOR, 1,
     0},
    {"", "", "ResizeBilinear", lower_resize, INTERPOLATE_LINEAR, 1, 0},
    {"", "", "ResizeBicubic", lower_resize, INTERPOLATE_CUBIC, 1, 0},
    {"GridSample", "GridSample", "", lower_grid_sample, 0, 2, 0},
    {0},
};
