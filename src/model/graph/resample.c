/* Operators that change a picture's size, as convolutions of stride 1 and block shuffles. */
#include <math.h>

#include "base/numbers.h"
#include "model/graph/builder.h"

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

int build_strided_conv(Builder *builder, int input, Conv conv, int outputs, int stride)
{
    if (stride == 1)
        return build_conv(builder, input, conv, outputs);
    if (conv.padding.mode != PAD_ZERO) {
        input = build_pad(builder, input, conv.padding);
        conv.padding = (Padding){0};
    }
    const int dense = build_conv(builder, input, conv, outputs); /* for its checks and its size */
    TRY(dense);
    const int height = divide_up(builder->nodes[dense].height, stride);
    const int width = divide_up(builder->nodes[dense].width, stride);

    const Node from = builder->nodes[input];
    const Padding to_blocks = {.bottom = round_up(from.height, stride) - from.height,
                               .right = round_up(from.width, stride) - from.width};
    const int blocks = build_space_to_depth(builder, build_pad(builder, input, to_blocks), stride);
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

int build_transposed_conv(Builder *builder, int input, Conv conv, int outputs, int stride,
                          int height, int width)
{
    TRY(input);
    const int inputs = builder->nodes[input].channels, phases = stride * stride;
    TRY(builder_check_conv(builder, &conv, inputs, outputs));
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

/* Along one axis, what each phase of a resize takes from the samples around its own. */
#define TAP_ORIGIN 2
typedef struct Taps {
    double weights[MAX_BLOCK][MAX_BLOCK + 2 * TAP_ORIGIN + 1];
    int first, last; /* the range that any phase uses */
} Taps;

static double cubic_weight(double distance, double a)
{
    const double d = fabs(distance);
    if (d >= 2)
        return 0;
    return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((d - 5) * d + 8) * d * a - 4 * a;
}

static double tap_weight(const Resize *resize, double position, int sample)
{
    switch (resize->interpolation) {
    case INTERPOLATE_FLOOR:
        return sample == floor(position);
    case INTERPOLATE_CEIL:
        return sample == ceil(position);
    case INTERPOLATE_HALF_DOWN:
        return sample == ceil(position - 0.5);
    case INTERPOLATE_HALF_UP:
        return sample == floor(position + 0.5);
    case INTERPOLATE_LINEAR:
        return fmax(0, 1 - fabs(position - sample));
    default:
        if (resize->cubic_steps)
            position = rint(position * resize->cubic_steps) / resize->cubic_steps;
        return cubic_weight(position - sample, resize->cubic_a);
    }
}

static void find_taps(const Resize *resize, Taps *taps)
{
    taps->first = taps->last = 0;
    for (int phase = 0; phase < resize->up; phase++) {
        const double position =
            (phase + resize->shift_out) * resize->down / resize->up - resize->shift_in;
        for (int sample = -TAP_ORIGIN; sample <= MAX_BLOCK + TAP_ORIGIN; sample++) {
            const double weight = tap_weight(resize, position, sample);
            taps->weights[phase][sample + TAP_ORIGIN] = weight;
            if (weight != 0) {
                taps->first = min_int(taps->first, sample);
                taps->last = max_int(taps->last, sample);
            }
        }
    }
}

/* Gives up * up channels for each of the input's. */
static int build_phases(Builder *builder, int input, const Resize *resize, const Taps *taps)
{
    TRY(input);
    const Node from = builder->nodes[input];
    const int up = resize->up, outputs = from.channels * up * up,
              side = taps->last - taps->first + 1;
    Conv conv = {
        .kernel_height = side,
        .kernel_width = side,
        .dilation_y = 1,
        .dilation_x = 1,
        .groups = from.channels,
        .padding = {-taps->first, -taps->first,
                    (resize->height - 1) / up * resize->down + taps->last + 1 - from.height,
                    (resize->width - 1) / up * resize->down + taps->last + 1 - from.width,
                    resize->excludes_outside ? PAD_ZERO : PAD_EDGE},
    };
    TRY(new_weights(builder, &conv, from.channels, outputs));
    float *weight = conv.weights;
    for (int c = 0; c < outputs; c++)
        for (int y = taps->first; y <= taps->last; y++)
            for (int x = taps->first; x <= taps->last; x++)
                *weight++ = (float)(taps->weights[c / up % up][y + TAP_ORIGIN] *
                                    taps->weights[c % up][x + TAP_ORIGIN]);
    return build_strided_conv(builder, input, conv, outputs, resize->down);
}

static int repeat_channels(Builder *builder, int input, int times)
{
    const int channels = builder->nodes[input].channels * times;
    ChannelSource *sources;
    ARENA_NEW(builder->arena, sources, channels);
    for (int c = 0; c < channels; c++)
        sources[c] = (ChannelSource){input, c / times};
    return build_select(builder, sources, channels);
}

int build_resize(Builder *builder, int input, const Resize *resize)
{
    TRY(input);
    if (resize->up > MAX_BLOCK || resize->down > MAX_BLOCK)
        return builder_past_limit(builder, MAX_BLOCK, "for the factor of a resize");
    Taps taps = {0};
    find_taps(resize, &taps);
    if (resize->down == 1 && taps.first == taps.last)
        return build_depth_to_space(
            builder, repeat_channels(builder, input, resize->up * resize->up), resize->up);

    int phases = build_phases(builder, input, resize, &taps);
    if (resize->excludes_outside) {
        const int channels = builder->nodes[input].channels;
        float *ones = builder_fill(builder, channels, 1);
        ARENA_CHECK(builder->arena, ones);
        const int inside =
            build_phases(builder, build_flat(builder, input, ones, channels), resize, &taps);
        phases = build_plain_binary(builder, BINARY_DIVIDE, phases, inside);
    }
    return build_depth_to_space(builder, phases, resize->up);
}
