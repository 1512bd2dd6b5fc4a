/* Turns a view into nodes: a crop, space to depth, a choice of channels, depth to space, then a
 * broadcast. */
#include "base/numbers.h"
#include "model/lower/value.h"

typedef struct Rearrangement {
    Alignment alignment;
    int first[AXIS_COUNT], end[AXIS_COUNT]; /* each axis's digits, but for the one that scans */
    int64_t scan[AXIS_COUNT];               /* rows and columns of blocks */
    int64_t repeats[AXIS_COUNT];            /* of the one row or column that is all there is */
    int64_t reach;                          /* see block_reach */
    int64_t channels, gather, spread;       /* the last two are the shuffles' blocks */
} Rearrangement;

static int64_t digits_count(const Rearrangement *recipe, PictureAxis axis)
{
    int64_t count = 1;
    for (int i = recipe->first[axis]; i < recipe->end[axis]; i++)
        count *= recipe->alignment.digits[i].size;
    return count;
}

/* The side of the square of pixels that the digits inside a block reach; 0 if one runs backwards.
 */
static int64_t block_reach(const Rearrangement *recipe)
{
    int64_t reach[AXIS_COUNT] = {0};
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        for (int i = recipe->first[axis]; i < recipe->end[axis]; i++) {
            const Digit *digit = &recipe->alignment.digits[i];
            if (digit->axis != AXIS_CHANNEL && digit->stride < 0)
                return 0;
            reach[digit->axis] += (digit->size - 1) * digit->stride;
        }
    }
    return 1 + (reach[AXIS_Y] > reach[AXIS_X] ? reach[AXIS_Y] : reach[AXIS_X]);
}

static bool only_repeats(const Rearrangement *recipe, PictureAxis axis)
{
    for (int i = recipe->first[axis]; i < recipe->end[axis]; i++)
        if (recipe->alignment.digits[i].stride)
            return false;
    return true;
}

static bool try_recipe(const View *view, Layout layout, bool broadcasts, Rearrangement *recipe)
{
    const int rank = view->shape.rank;
    /* [1, C] is one pixel, as a dense layer leaves it after global pooling. */
    const int least_rank = layout == LAYOUT_NCHW || view->shape.size[0] == 1 ? 2 : 3;
    *recipe = (Rearrangement){0};
    if (rank < least_rank || !view_align(view, &recipe->alignment) ||
        (rank > 3 && recipe->alignment.first[rank - 3] > 0))
        return false;

    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        const int dimension = layout_dimension(layout, rank, (PictureAxis)axis);
        recipe->scan[axis] = recipe->repeats[axis] = 1;
        if (dimension < 0)
            continue;
        recipe->first[axis] = recipe->alignment.first[dimension];
        recipe->end[axis] = recipe->alignment.first[dimension + 1];
        if (broadcasts && axis != AXIS_CHANNEL && only_repeats(recipe, (PictureAxis)axis)) {
            recipe->repeats[axis] = view->shape.size[dimension];
            recipe->first[axis] = recipe->end[axis];
        }
        const Digit *digit = &recipe->alignment.digits[recipe->first[axis]];
        if (axis == AXIS_CHANNEL || recipe->first[axis] == recipe->end[axis] ||
            digit->axis != (PictureAxis)axis)
            continue;
        if (digit->stride < 1 || (recipe->gather && recipe->gather != digit->stride))
            return false;
        recipe->gather = digit->stride;
        recipe->scan[axis] = digit->size;
        recipe->first[axis]++;
    }
    const int64_t reach = recipe->reach = block_reach(recipe);
    if (!recipe->gather)
        recipe->gather = reach;
    recipe->channels = digits_count(recipe, AXIS_CHANNEL);
    recipe->spread = digits_count(recipe, AXIS_Y);
    if (recipe->spread > 1 && recipe->repeats[AXIS_Y] * recipe->repeats[AXIS_X] > 1)
        return false;
    return reach && reach <= recipe->gather && recipe->gather <= MAX_BLOCK &&
           recipe->spread == digits_count(recipe, AXIS_X) && recipe->spread <= MAX_BLOCK &&
           (recipe->gather == 1 || recipe->spread == 1);
}

/* An axis that only repeats is a broadcast, unless it is part of enlarging a picture of one row or
 * column. */
static bool find_recipe(const View *view, Layout layout, Rearrangement *recipe)
{
    return try_recipe(view, layout, true, recipe) || try_recipe(view, layout, false, recipe);
}

/* In a tiny picture both layouts may fit; then the one that keeps pixels apart is meant. */
static Layout choose_layout(const Value *value)
{
    const Layout last = value->layout, other = last == LAYOUT_NCHW ? LAYOUT_NHWC : LAYOUT_NCHW;
    Rearrangement with_last, with_other;
    const bool last_fits = find_recipe(&value->view, last, &with_last);
    if (!find_recipe(&value->view, other, &with_other))
        return last_fits ? last : LAYOUT_UNKNOWN;
    return last_fits && with_last.gather <= with_other.gather ? last : other;
}

bool value_can_settle(const Value *value)
{
    return value_count(value) > 0 && choose_layout(value) != LAYOUT_UNKNOWN;
}

/* Where the first block starts: on the picture's own grid if that holds the view, so that slices
 * such as x[0::2] and x[1::2] share their nodes. */
static int first_block(const View *view, const Rearrangement *recipe, PictureAxis axis)
{
    const int64_t inside = view->origin[axis] % recipe->gather;
    return (int)(view->origin[axis] - (inside + recipe->reach <= recipe->gather ? inside : 0));
}

static int follow_recipe(Builder *builder, const Value *value, const Rearrangement *recipe)
{
    const int gather = (int)recipe->gather, spread = (int)recipe->spread;
    if (recipe->channels * spread * spread > MAX_GRAPH_CHANNELS)
        return builder_past_limit(builder, MAX_GRAPH_CHANNELS, "channels");
    const int channels = (int)recipe->channels * spread * spread;

    const Node *from = &builder->nodes[value->node];
    const int top = first_block(&value->view, recipe, AXIS_Y),
              left = first_block(&value->view, recipe, AXIS_X);
    const int64_t *origin = value->view.origin;
    const Padding crop = {-top, -left, top + (int)recipe->scan[AXIS_Y] * gather - from->height,
                          left + (int)recipe->scan[AXIS_X] * gather - from->width, PAD_ZERO};
    const int blocks = build_space_to_depth(builder, build_pad(builder, value->node, crop), gather);

    ChannelSource *sources;
    ARENA_NEW(builder->arena, sources, channels);
    for (int c = 0; c < channels; c++) {
        const int indices[AXIS_COUNT] = {c / (spread * spread), c / spread % spread, c % spread};
        int64_t at[AXIS_COUNT] = {origin[AXIS_CHANNEL], origin[AXIS_Y] - top,
                                  origin[AXIS_X] - left};
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            digits_locate(recipe->alignment.digits + recipe->first[axis],
                          recipe->end[axis] - recipe->first[axis], indices[axis], at);
        const int64_t channel = (at[AXIS_CHANNEL] * gather + at[AXIS_Y]) * gather + at[AXIS_X];
        sources[c] = (ChannelSource){blocks, (int)channel};
    }
    const int node =
        build_depth_to_space(builder, build_select(builder, sources, channels), spread);
    TRY(node);
    return build_broadcast(builder, node,
                           builder->nodes[node].height * (int)recipe->repeats[AXIS_Y],
                           builder->nodes[node].width * (int)recipe->repeats[AXIS_X]);
}

int value_settle(Builder *builder, Value *value, Layout layout)
{
    if (value->data)
        return BUILD_FAIL(builder, UNSUPPORTED, "it works on a constant, not on the picture");
    if (value_count(value) == 0)
        return BUILD_FAIL(builder, INVALID, "the picture is too small: nothing is left of it");
    if (layout == LAYOUT_UNKNOWN)
        layout = choose_layout(value);
    Rearrangement recipe;
    if (layout == LAYOUT_UNKNOWN || !find_recipe(&value->view, layout, &recipe))
        return BUILD_FAIL(builder, UNSUPPORTED,
                          "Reshape, Transpose or Slice made a tensor of shape %s that is not %s",
                          shape_text(&value->view.shape).text,
                          layout == LAYOUT_UNKNOWN ? "a picture"
                          : layout == LAYOUT_NCHW  ? "an NCHW picture"
                                                   : "an NHWC picture");
    const int node = follow_recipe(builder, value, &recipe);
    value->layout = layout;
    TRY(value_replace_node(builder, value, node));
    return node;
}

int value_of_node(Builder *builder, Value *value, int node, Layout layout, Element element)
{
    *value = (Value){.view.shape.rank = 4, .element = element, .layout = layout};
    return value_replace_node(builder, value, node);
}

int value_replace_node(Builder *builder, Value *value, int node)
{
    TRY(node);
    const Node *picture = &builder->nodes[node];
    const int rank = value_rank(value);
    value->node = node;
    value->view =
        view_of_picture(value->layout, picture->channels, picture->height, picture->width);
    const Shape full = value->view.shape;
    value->view.shape.rank = max_int(rank, full.size[1] > 1 ? 3 : 2);
    for (int d = 0; d < value_rank(value); d++) {
        const int from = d + full.rank - value_rank(value);
        value->view.shape.size[d] = from < 0 ? 1 : full.size[from];
    }
    return VINFER_OK;
}
