/* Resizing by a whole factor, under each format's conventions. */
#include <math.h>

#include "base/numbers.h"
#include "model/lower/step.h"

/* What a node asks for, in each dimension. */
typedef struct Target {
    double scale[4];
    int64_t size[4];
} Target;

static int read_lists(Step *step, Numbers *list, bool *is_scales, Numbers *axes)
{
    static const double rows_and_columns[] = {1, 2};
    const int version = step->source->version;
    *is_scales = false;
    if (step_is_tensorflow(step)) {
        *axes = (Numbers){rows_and_columns, 2};
        return step_numbers(step, NULL, 1, list);
    }
    if (step_is_openvino(step)) {
        const bool has_both = version >= 4 && version < 11;
        *is_scales = step_text_is(step, "shape_calculation_mode", "sizes", "scales");
        TRY(step_numbers(step, "axes", has_both ? 3 : 2, axes));
        return step_numbers(step, NULL, has_both && *is_scales ? 2 : 1, list);
    }
    TRY(step_numbers(step, "axes", -1, axes));
    TRY(step_numbers(step, "scales", version < 11 ? 1 : 2, list));
    *is_scales = list->count > 0;
    return *is_scales ? VINFER_OK : step_numbers(step, NULL, 3, list);
}

static int read_target(Step *step, Target *target)
{
    const Value *input = step->inputs[0];
    Numbers list, axes;
    bool is_scales;
    TRY(read_lists(step, &list, &is_scales, &axes));
    if (value_rank(input) != 4 || !value_count(input) ||
        list.count != (axes.count ? axes.count : 4))
        return STEP_FAIL(step, UNSUPPORTED, "it is supported only on pictures");
    for (int d = 0; d < 4; d++) {
        target->scale[d] = 1;
        target->size[d] = value_size(input, d);
    }
    for (int i = 0; i < list.count; i++) {
        int d;
        TRY(to_dimension(step, (double)number_at(&axes, i, i), 4, &d));
        const double size = (double)value_size(input, d);
        target->size[d] =
            to_integer(is_scales ? (float)size * (float)list.values[i] : list.values[i]);
        target->scale[d] = is_scales ? list.values[i] : (double)target->size[d] / size;
    }
    return VINFER_OK;
}

static int find_factor(Step *step, const Target *target, Layout layout, Resize *resize)
{
    const int y = layout_dimension(layout, 4, AXIS_Y), x = y + 1;
    const double scale = target->scale[y];
    resize->up = (int)to_integer(fmin(fmax(rint(scale), 1), MAX_BLOCK));
    resize->down = (int)to_integer(fmin(fmax(rint(1 / scale), 1), MAX_BLOCK));
    const bool is_whole = (float)scale == (float)resize->up / (float)resize->down;
    if (!is_whole || target->scale[x] != scale || target->scale[0] != 1 ||
        target->scale[layout_dimension(layout, 4, AXIS_CHANNEL)] != 1)
        return STEP_FAIL(step, UNSUPPORTED,
                         "scales of %g, %g, %g, %g are not one whole factor for rows and columns",
                         target->scale[0], target->scale[1], target->scale[2], target->scale[3]);
    resize->height = (int)target->size[y];
    resize->width = (int)target->size[x];
    if (resize->height < 1 || resize->width < 1)
        return STEP_FAIL(step, INVALID, "the picture is too small: nothing is left of it");
    return VINFER_OK;
}

static void read_tensorflow_method(Step *step, Resize *resize)
{
    const bool is_centred = step_flag(step, "half_pixel_centers", false);
    resize->interpolation = (Interpolation)step->variant;
    resize->shift_out = is_centred ? 0.5 : 0;
    resize->shift_in = resize->interpolation == INTERPOLATE_FLOOR ? 0 : resize->shift_out;
    if (resize->interpolation == INTERPOLATE_CUBIC) {
        resize->cubic_a = is_centred ? -0.5 : -0.75;
        resize->cubic_steps = 1024;
        resize->excludes_outside = is_centred;
    }
}

static int read_nearest_mode(Step *step, bool is_old, Resize *resize)
{
    static const char *const names[] = {
        [INTERPOLATE_FLOOR] = "floor",
        [INTERPOLATE_CEIL] = "ceil",
        [INTERPOLATE_HALF_DOWN] = "round_prefer_floor",
        [INTERPOLATE_HALF_UP] = "round_prefer_ceil",
    };
    resize->interpolation = resize->down > 1 ? INTERPOLATE_CEIL : INTERPOLATE_FLOOR;
    if (is_old || step_text_is(step, "nearest_mode", "", "simple"))
        return VINFER_OK;
    for (int i = 0; i < COUNT_OF(names); i++) {
        resize->interpolation = (Interpolation)i;
        if (step_text_is(step, "nearest_mode", names[INTERPOLATE_HALF_DOWN], names[i]))
            return VINFER_OK;
    }
    return step_refuse(step, "nearest_mode");
}

static int read_coordinates(Step *step, bool is_old, Resize *resize)
{
    const char *name = "coordinate_transformation_mode",
               *usual = is_old ? "asymmetric" : "half_pixel";
    if (resize->up == resize->down || step_text_is(step, name, usual, "asymmetric"))
        return VINFER_OK;
    resize->shift_out = 0.5;
    if (step_text_is(step, name, usual, "tf_half_pixel_for_nn"))
        return VINFER_OK;
    resize->shift_in = 0.5;

    /* These two differ from half_pixel only in a reduction: to one sample, or with a remainder. */
    const Node *from = &step->builder->nodes[step->inputs[0]->node];
    const bool is_even = from->height % resize->down == 0 && from->width % resize->down == 0;
    if (step_text_is(step, name, usual, "half_pixel") ||
        (step_text_is(step, name, usual, "pytorch_half_pixel") &&
         min_int(resize->height, resize->width) > 1) ||
        (step_text_is(step, name, usual, "half_pixel_symmetric") && is_even))
        return VINFER_OK;
    return step_refuse(step, name);
}

static int refuse_nonzero(Step *step, const char *name)
{
    const Attribute *attribute = source_attribute(step->source, name);
    for (int i = 0; attribute && i < attribute->count; i++)
        if (attribute->numbers[i] != 0)
            return step_refuse(step, name);
    return VINFER_OK;
}

static int read_method(Step *step, Resize *resize)
{
    const bool is_old = step->source->version < (step_is_onnx(step) ? 11 : 4);
    if (step_text_is(step, "mode", "nearest", "nearest")) {
        TRY(read_nearest_mode(step, is_old, resize));
    } else if (step_text_is(step, "mode", "", "linear bilinear linear_onnx")) {
        resize->interpolation = INTERPOLATE_LINEAR;
    } else if (step_text_is(step, "mode", "", "cubic")) {
        resize->interpolation = INTERPOLATE_CUBIC;
        resize->cubic_a =
            source_number(step->source, step_is_onnx(step) ? "cubic_coeff_a" : "cube_coeff", -0.75);
        resize->excludes_outside = step_flag(step, "exclude_outside", false);
    } else {
        return step_refuse(step, "mode");
    }
    if (resize->down > 1 || resize->interpolation == INTERPOLATE_CUBIC)
        TRY(refuse_nonzero(step, "antialias"));
    if (!step_text_is(step, "keep_aspect_ratio_policy", "stretch", "stretch"))
        return step_refuse(step, "keep_aspect_ratio_policy");
    if (step_text_is(step, "coordinate_transformation_mode", "", "tf_crop_and_resize"))
        return step_refuse(step, "coordinate_transformation_mode");
    TRY(refuse_nonzero(step, "pads_begin"));
    TRY(refuse_nonzero(step, "pads_end"));
    return read_coordinates(step, is_old, resize);
}

static int lower_resize(Step *step)
{
    Value *input = step->inputs[0];
    Target target;
    TRY(read_target(step, &target));
    if (target.scale[1] != target.scale[3])
        input->layout = target.scale[1] == 1 ? LAYOUT_NCHW : LAYOUT_NHWC;
    const int node = step_picture(step, 0, LAYOUT_UNKNOWN);
    TRY(node);

    Resize resize = {0};
    TRY(find_factor(step, &target, input->layout, &resize));
    if (step_flag(step, "align_corners", step_is_openvino(step) && step->source->version < 4))
        return step_refuse(step, "align_corners");
    if (step_is_tensorflow(step))
        read_tensorflow_method(step, &resize);
    else
        TRY(read_method(step, &resize));
    /* Which sample a runtime takes would hang on how it rounds a third or a fifth. */
    if (resize.interpolation < INTERPOLATE_LINEAR && resize.down & (resize.down - 1))
        return STEP_FAIL(step, UNSUPPORTED, "nearest reduces only by powers of two");
    return step_give(step, build_resize(step->builder, node, &resize), input->layout);
}

const Spelling resize_spellings[] = {
    {"Resize Upsample", "Interpolate", "ResizeNearestNeighbor", lower_resize, INTERPOLATE_FLOOR, 1,
     0},
    {"", "", "ResizeBilinear", lower_resize, INTERPOLATE_LINEAR, 1, 0},
    {"", "", "ResizeBicubic", lower_resize, INTERPOLATE_CUBIC, 1, 0},
    {0},
};
