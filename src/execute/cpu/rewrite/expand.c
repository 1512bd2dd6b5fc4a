/* Operators that change a picture's size, as convolutions of stride 1 and block shuffles. */
#include <math.h>

#include "base/numbers.h"
#include "execute/cpu/rewrite/rules.h"

/* Builds `conv`, whose top and left padding are set, so that it gives height x width. */
static int build_conv_of_size(Builder *builder, int input, Conv conv, int outputs, int height,
                              int width)
{
    TRY(input);
    const Node *from = &builder->nodes[input];
    conv.padding.bottom = height + conv.kernel_height - 1 - conv.padding.top - from->height;
    conv.padding.right = width + conv.kernel_width - 1 - conv.padding.left - from->width;
    return build_conv(builder, input, conv, outputs);
}

static int new_weights(Builder *builder, Conv *conv, int inputs, int64_t outputs)
{
    TRY(builder_check_conv(builder, conv, inputs, outputs));
    ARENA_NEW(builder->arena, conv->weights, outputs * conv_filter_size(conv, inputs));
    return VINFER_OK;
}

/* Pads the bottom and the right to whole blocks, and makes each block one pixel. */
static int build_blocks(Builder *builder, int input, int block)
{
    TRY(input);
    const Node *from = &builder->nodes[input];
    const Padding rest = {.bottom = round_up(from->height, block) - from->height,
                          .right = round_up(from->width, block) - from->width};
    return build_space_to_depth(builder, build_pad(builder, input, rest), block);
}

int expand_strided_conv(Builder *builder, int input, Conv conv, int outputs)
{
    const int stride = conv.stride, whole = build_conv(builder, input, conv, outputs);
    if (whole < 0 || stride <= 1)
        return whole;
    const int height = builder->nodes[whole].height, width = builder->nodes[whole].width;
    if (conv.padding.mode != PAD_ZERO) {
        TRY(input = build_pad(builder, input, conv.padding));
        conv.padding = (Padding){0};
    }
    const Node from = builder->nodes[input];
    const int blocks = build_blocks(builder, input, stride);
    TRY(blocks);

    /* The first tap's place in its block. */
    const int first_y = round_up(conv.padding.top, stride) - conv.padding.top;
    const int first_x = round_up(conv.padding.left, stride) - conv.padding.left;
    Conv result = {
        .kernel_height = (first_y + (conv.kernel_height - 1) * conv.dilation_y) / stride + 1,
        .kernel_width = (first_x + (conv.kernel_width - 1) * conv.dilation_x) / stride + 1,
        .dilation_y = 1,
        .dilation_x = 1,
        .groups = conv.groups,
        .padding = {.top = divide_up(conv.padding.top, stride),
                    .left = divide_up(conv.padding.left, stride)},
        .bias = conv.bias,
    };
    TRY(new_weights(builder, &result, builder->nodes[blocks].channels, outputs));
    const float *weight = conv.weights;
    for (int plane = 0; plane < outputs * (from.channels / conv.groups); plane++) {
        for (int i = 0; i < conv.kernel_height; i++) {
            for (int j = 0; j < conv.kernel_width; j++) {
                const int y = first_y + i * conv.dilation_y, x = first_x + j * conv.dilation_x;
                const int phase = (plane * stride + y % stride) * stride + x % stride;
                result.weights[(phase * result.kernel_height + y / stride) * result.kernel_width +
                               x / stride] = *weight++;
            }
        }
    }
    return build_conv_of_size(builder, blocks, result, outputs, height, width);
}

/* Writes one kernel of a transposed convolution into the filters of its output's phases. */
static void spread_kernel(const Conv *conv, const float *kernel, int stride, const Conv *result,
                          float *filters, int filter_size)
{
    for (int i = 0; i < conv->kernel_height; i++) {
        for (int j = 0; j < conv->kernel_width; j++) {
            /* Where this tap puts the input's first pixel. */
            const int y = i * conv->dilation_y - conv->padding.top;
            const int x = j * conv->dilation_x - conv->padding.left;
            const int phase = (y - round_down(y, stride)) * stride + x - round_down(x, stride);
            const int row = result->padding.top - divide_down(y, stride);
            const int column = result->padding.left - divide_down(x, stride);
            filters[phase * filter_size + row * result->kernel_width + column] = *kernel++;
        }
    }
}

static int crop_to(Builder *builder, int input, int height, int width)
{
    TRY(input);
    const Node *from = &builder->nodes[input];
    return build_pad(builder, input,
                     (Padding){.bottom = height - from->height, .right = width - from->width});
}

int expand_transposed_conv(Builder *builder, int input, const Node *node)
{
    const Conv conv = node->conv;
    const int stride = conv.stride, outputs = node->channels, height = node->height,
              width = node->width;
    const int inputs = builder->nodes[input].channels, phases = stride * stride;
    const int top = conv.padding.top, left = conv.padding.left;
    Conv result = {.dilation_y = 1, .dilation_x = 1, .groups = conv.groups};
    result.padding.top = divide_down((conv.kernel_height - 1) * conv.dilation_y - top, stride);
    result.padding.left = divide_down((conv.kernel_width - 1) * conv.dilation_x - left, stride);
    result.kernel_height = result.padding.top + divide_up(top, stride) + 1;
    result.kernel_width = result.padding.left + divide_up(left, stride) + 1;
    TRY(new_weights(builder, &result, inputs, (int64_t)outputs * phases));

    const int group_inputs = inputs / conv.groups, group_outputs = outputs / conv.groups;
    const int taps = result.kernel_height * result.kernel_width, filter_size = group_inputs * taps;
    const float *kernel = conv.weights;
    for (int in = 0; in < inputs; in++) {
        for (int i = 0; i < group_outputs; i++, kernel += conv.kernel_height * conv.kernel_width) {
            const int out = in / group_inputs * group_outputs + i;
            spread_kernel(&conv, kernel, stride, &result,
                          result.weights + out * phases * filter_size + in % group_inputs * taps,
                          filter_size);
        }
    }
    ARENA_NEW(builder->arena, result.bias, outputs * phases);
    for (int c = 0; conv.bias && c < outputs * phases; c++)
        result.bias[c] = conv.bias[c / phases];

    const int blocks = build_conv_of_size(builder, input, result, outputs * phases,
                                          divide_up(height, stride), divide_up(width, stride));
    return crop_to(builder, build_depth_to_space(builder, blocks, stride), height, width);
}

/* Filtering every d-th row and column is a plain convolution of each of the d * d phases. */
int expand_dilated_conv(Builder *builder, int input, const Node *node)
{
    Conv conv = node->conv;
    const int block = conv.dilation_y, phases = block * block, outputs = node->channels;
    const int inputs = builder->nodes[input].channels,
              size = outputs * conv_filter_size(&conv, inputs);
    int x = build_blocks(builder, build_pad(builder, input, conv.padding), block);
    x = build_transposed_channels(builder, x, phases);

    conv.dilation_y = conv.dilation_x = 1;
    conv.groups = phases;
    conv.padding = (Padding){0};
    TRY(new_weights(builder, &conv, inputs * phases, (int64_t)outputs * phases));
    ARENA_NEW(builder->arena, conv.bias, outputs * phases);
    for (int i = 0; i < size * phases; i++)
        conv.weights[i] = node->conv.weights[i % size];
    for (int c = 0; node->conv.bias && c < outputs * phases; c++)
        conv.bias[c] = node->conv.bias[c % outputs];
    x = build_transposed_channels(builder, build_conv(builder, x, conv, outputs * phases), outputs);
    return crop_to(builder, build_depth_to_space(builder, x, block), node->height, node->width);
}

/* Each window is a block: its pixels become channels, which are halved until one is left. */
static int pool_blocks(Builder *builder, int input, int block)
{
    const int channels = builder->nodes[input].channels;
    int x = build_transposed_channels(builder, build_blocks(builder, input, block), block * block);
    for (int left = block * block; left > 1;) { /* halves that overlap do no harm */
        const int half = divide_up(left, 2),
                  first = build_channel_range(builder, x, 0, half * channels, 1);
        x = build_plain_binary(
            builder, BINARY_MAX, first,
            build_channel_range(builder, x, (left - half) * channels, half * channels, 1));
        left = half;
    }
    return x;
}

int expand_max_pool(Builder *builder, int input, const Node *node)
{
    const Conv *window = &node->conv;
    const int stride = window->stride;
    int x = build_pad(builder, input, window->padding);
    TRY(x);
    if (window->kernel_height == stride && window->kernel_width == stride &&
        node->channels * stride * stride <= MAX_GRAPH_CHANNELS)
        return crop_to(builder, pool_blocks(builder, x, stride), node->height, node->width);

    /* Each maximum of two shifted copies can double the length that a pixel stands for. */
    for (int axis = 0; axis < 2; axis++) {
        const int side = axis ? window->kernel_width : window->kernel_height;
        for (int length = 1, shift; length < side; length += shift) {
            shift = min_int(length, side - length);
            const int early = build_pad(
                builder, x, axis ? (Padding){.right = -shift} : (Padding){.bottom = -shift});
            const int late =
                build_pad(builder, x, axis ? (Padding){.left = -shift} : (Padding){.top = -shift});
            x = build_plain_binary(builder, BINARY_MAX, early, late);
        }
    }
    return build_channel_range(builder, build_blocks(builder, x, stride), 0, node->channels,
                               stride * stride);
}

/* Along one axis, what each phase of a resize takes from the samples around its own. */
#define TAP_ORIGIN 2
typedef struct PhaseTaps {
    double weights[MAX_BLOCK][MAX_BLOCK + 2 * TAP_ORIGIN + 1];
    int first, last; /* the range that any phase uses */
} PhaseTaps;

static void find_taps(const Resize *resize, PhaseTaps *taps)
{
    taps->first = taps->last = 0;
    for (int phase = 0; phase < (int)resize->x.up; phase++) {
        const double position = resize_position(&resize->x, phase);
        for (int sample = -TAP_ORIGIN; sample <= MAX_BLOCK + TAP_ORIGIN; sample++) {
            const double weight = resize_weight(resize, position, sample);
            taps->weights[phase][sample + TAP_ORIGIN] = weight;
            if (weight != 0) {
                taps->first = min_int(taps->first, sample);
                taps->last = max_int(taps->last, sample);
            }
        }
    }
}

/* Gives up * up channels for each of the input's. */
static int build_phases(Builder *builder, int input, const Node *node, const PhaseTaps *taps)
{
    TRY(input);
    const Resize *resize = &node->resize;
    const int up = (int)resize->x.up, down = (int)resize->x.down;
    const Node from = builder->nodes[input];
    const int outputs = from.channels * up * up, side = taps->last - taps->first + 1;
    Conv conv = {
        .kernel_height = side,
        .kernel_width = side,
        .dilation_y = 1,
        .dilation_x = 1,
        .stride = down,
        .groups = from.channels,
        .padding = {-taps->first, -taps->first,
                    (node->height - 1) / up * down + taps->last + 1 - from.height,
                    (node->width - 1) / up * down + taps->last + 1 - from.width,
                    resize->excludes_outside ? PAD_ZERO : PAD_EDGE},
    };
    TRY(new_weights(builder, &conv, from.channels, outputs));
    float *weight = conv.weights;
    for (int c = 0; c < outputs; c++)
        for (int y = taps->first; y <= taps->last; y++)
            for (int x = taps->first; x <= taps->last; x++)
                *weight++ = (float)(taps->weights[c / up % up][y + TAP_ORIGIN] *
                                    taps->weights[c % up][x + TAP_ORIGIN]);
    return expand_strided_conv(builder, input, conv, outputs);
}

bool resize_is_whole(const Resize *resize, int largest_factor)
{
    const ResizeAxis *x = &resize->x, *y = &resize->y;
    const double factor = x->up * x->down;
    return x->up == y->up && x->down == y->down && x->shift_out == y->shift_out &&
           x->shift_in == y->shift_in && fmin(x->up, x->down) == 1 && factor == floor(factor) &&
           factor <= largest_factor && x->shift_in >= 0 && x->shift_in <= x->shift_out &&
           (x->shift_in == 0 || x->shift_in == 0.5);
}

int expand_resize(Builder *builder, int input, const Node *node)
{
    const Resize *resize = &node->resize;
    const int up = (int)resize->x.up;
    PhaseTaps taps = {0};
    find_taps(resize, &taps);
    if (resize->x.down == 1 && taps.first == taps.last)
        return build_depth_to_space(builder, build_repeated_channels(builder, input, up * up), up);

    int phases = build_phases(builder, input, node, &taps);
    if (resize->excludes_outside) {
        const int channels = builder->nodes[input].channels;
        float *ones = builder_fill(builder, channels, 1);
        ARENA_CHECK(builder->arena, ones);
        const int inside =
            build_phases(builder, build_flat(builder, input, ones, channels), node, &taps);
        phases = build_plain_binary(builder, BINARY_DIVIDE, phases, inside);
    }
    return build_depth_to_space(builder, phases, up);
}
