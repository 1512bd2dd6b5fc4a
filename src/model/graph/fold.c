/* Rules that make one node of two. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "model/graph/simplify.h"

#define MAX_FOLDING_WORK (1 << 24) /* multiply-adds: lowering must stay quick */

static int copy_floats(Builder *builder, float **values, int count)
{
    const float *original = *values;
    ARENA_NEW(builder->arena, *values, count);
    if (original)
        memcpy(*values, original, count * sizeof *original);
    return VINFER_OK;
}

static int input_channels(const Builder *builder, const Node *node)
{
    return builder->nodes[node->inputs[0]].channels;
}

/* If so, a bias cannot move from before the convolution to after it: the padding has none. */
static bool pads_with_zeros(const Conv *conv)
{
    return conv->padding.mode == PAD_ZERO && padding_adds(conv->padding);
}

int fold_affine_into_earlier_conv(const Rewrite *rewrite)
{
    Builder *builder = rewrite->builder;
    const Node *from = &rewrite->from;
    if (rewrite->node.op != OP_ACTIVATION || from->op != OP_CONV || !rewrite->is_only_reader)
        return RULE_UNUSED;
    Activation activation = rewrite->node.activation;
    if (!activation.scale && !activation.bias)
        return RULE_UNUSED;

    Conv conv = from->conv;
    const int size = conv_filter_size(&conv, input_channels(builder, from));
    if (activation.scale) {
        TRY(copy_floats(builder, &conv.weights, from->channels * size));
        for (int c = 0; c < from->channels; c++)
            for (int i = 0; i < size; i++)
                conv.weights[c * size + i] *= activation.scale[c];
    }
    TRY(copy_floats(builder, &conv.bias, from->channels));
    for (int c = 0; c < from->channels; c++)
        conv.bias[c] =
            conv.bias[c] * activation_scale(&activation, c) + activation_bias(&activation, c);
    activation.scale = activation.bias = NULL;
    return build_activation(builder, build_conv(builder, from->inputs[0], conv, from->channels),
                            activation);
}

int fold_affine_into_later_conv(const Rewrite *rewrite)
{
    Builder *builder = rewrite->builder;
    const Node *node = &rewrite->node, *from = &rewrite->from;
    if (node->op != OP_CONV || !node_is_affine(from) || !rewrite->is_only_reader)
        return RULE_UNUSED;
    Conv conv = node->conv;
    if (from->activation.bias && pads_with_zeros(&conv))
        return RULE_UNUSED;

    const int size = conv_filter_size(&conv, from->channels);
    const int taps = conv.kernel_height * conv.kernel_width;
    TRY(copy_floats(builder, &conv.weights, node->channels * size));
    TRY(copy_floats(builder, &conv.bias, node->channels));
    for (int out = 0; out < node->channels; out++) {
        const int first = out / (node->channels / conv.groups) * (from->channels / conv.groups);
        float *filter = conv.weights + out * size;
        double bias = conv.bias[out];
        for (int i = 0; i < size; i++) {
            bias += (double)filter[i] * activation_bias(&from->activation, first + i / taps);
            filter[i] *= activation_scale(&from->activation, first + i / taps);
        }
        conv.bias[out] = (float)bias;
    }
    return build_conv(builder, from->inputs[0], conv, node->channels);
}

int fold_select_into_earlier_conv(const Rewrite *rewrite)
{
    Builder *builder = rewrite->builder;
    const Node *node = &rewrite->node, *from = &rewrite->from;
    if (node->op != OP_SELECT || node->input_count != 1 || !rewrite->is_only_reader ||
        from->op != OP_CONV || from->conv.groups != 1 || node->channels > from->channels)
        return RULE_UNUSED;

    Conv conv = from->conv;
    const int size = conv_filter_size(&conv, input_channels(builder, from));
    ARENA_NEW(builder->arena, conv.weights, node->channels * size);
    ARENA_NEW(builder->arena, conv.bias, node->channels);
    for (int c = 0; c < node->channels; c++) {
        const int source = node->sources[c].channel;
        memcpy(conv.weights + c * size, from->conv.weights + source * size, size * sizeof(float));
        conv.bias[c] = from->conv.bias ? from->conv.bias[source] : 0;
    }
    return build_conv(builder, from->inputs[0], conv, node->channels);
}

int fold_select_into_later_conv(const Rewrite *rewrite)
{
    Builder *builder = rewrite->builder;
    const Node *node = &rewrite->node, *from = &rewrite->from;
    if (node->op != OP_CONV || node->conv.groups != 1 || from->op != OP_SELECT ||
        from->input_count != 1 || input_channels(builder, from) > from->channels)
        return RULE_UNUSED;

    Conv conv = node->conv;
    const int inputs = input_channels(builder, from), taps = conv.kernel_height * conv.kernel_width;
    ARENA_NEW(builder->arena, conv.weights, node->channels * inputs * taps);
    const float *weight = node->conv.weights;
    for (int out = 0; out < node->channels; out++)
        for (int c = 0; c < from->channels; c++)
            for (int tap = 0; tap < taps; tap++)
                conv.weights[(out * inputs + from->sources[c].channel) * taps + tap] += *weight++;
    return build_conv(builder, from->inputs[0], conv, node->channels);
}

static bool is_pointwise(const Conv *conv)
{
    return conv->kernel_height == 1 && conv->kernel_width == 1 && conv->stride == 1 &&
           padding_is_none(conv->padding);
}

/* One output channel of `second` after `first`, of which at most one has several taps. */
static void multiply_filters(const Conv *first, const Conv *second, int inputs, int middle, int out,
                             Conv *result)
{
    const int first_taps = first->kernel_height * first->kernel_width;
    const int second_taps = second->kernel_height * second->kernel_width;
    const float *factor = second->weights + out * middle * second_taps;
    float *filter = result->weights + out * inputs * first_taps * second_taps;
    double bias = second->bias ? second->bias[out] : 0;
    for (int c = 0; c < middle; c++) {
        const float *source = first->weights + c * inputs * first_taps;
        for (int tap = 0; tap < second_taps; tap++, factor++) {
            for (int i = 0; i < inputs * first_taps; i++)
                filter[i * second_taps + tap] += *factor * source[i];
            bias += first->bias ? (double)*factor * first->bias[c] : 0;
        }
    }
    result->bias[out] = (float)bias;
}

/* A 1x1 convolution next to another, with nothing between, as in networks that are trained wide. */
int fold_pointwise_conv(const Rewrite *rewrite)
{
    Builder *builder = rewrite->builder;
    const Node *node = &rewrite->node, *from = &rewrite->from;
    if (node->op != OP_CONV || from->op != OP_CONV || !rewrite->is_only_reader)
        return RULE_UNUSED;
    const Conv *first = &from->conv, *second = &node->conv;
    if (first->groups != 1 || second->groups != 1 || (first->bias && pads_with_zeros(second)) ||
        (!is_pointwise(first) && !is_pointwise(second)))
        return RULE_UNUSED;

    Conv conv = is_pointwise(second) ? *first : *second;
    const int inputs = input_channels(builder, from), middle = from->channels;
    const int64_t merged = (int64_t)node->channels * conv_filter_size(&conv, inputs);
    const int64_t apart = (int64_t)middle * conv_filter_size(first, inputs) +
                          (int64_t)node->channels * conv_filter_size(second, middle);
    if (merged > apart || merged > MAX_CONV_WEIGHTS || merged * middle > MAX_FOLDING_WORK)
        return RULE_UNUSED;
    ARENA_NEW(builder->arena, conv.weights, merged);
    ARENA_NEW(builder->arena, conv.bias, node->channels);
    for (int out = 0; out < node->channels; out++)
        multiply_filters(first, second, inputs, middle, out, &conv);
    return build_conv(builder, from->inputs[0], conv, node->channels);
}

/* Whether padding by `first` and then by `second` is padding by their sum. */
static bool add_paddings(Padding first, Padding second, Padding *sum)
{
    *sum = (Padding){first.top + second.top, first.left + second.left, first.bottom + second.bottom,
                     first.right + second.right, padding_adds(first) ? first.mode : second.mode};
    if (max_int(max_int(sum->top, sum->left), max_int(sum->bottom, sum->right)) > MAX_KERNEL_REACH)
        return false;
    if (!padding_adds(second))
        return true;
    return !padding_crops(first) && !padding_crops(second) && sum->mode == second.mode &&
           (sum->mode == PAD_ZERO || sum->mode == PAD_EDGE);
}

int fold_padding(const Rewrite *rewrite)
{
    Builder *builder = rewrite->builder;
    const Node *node = &rewrite->node, *from = &rewrite->from;
    Padding sum;
    if (node->op == OP_PAD && from->op == OP_PAD &&
        add_paddings(from->padding, node->padding, &sum))
        return build_pad(builder, from->inputs[0], sum);

    const Node *convolution;
    if (node->op == OP_CONV && from->op == OP_PAD &&
        add_paddings(from->padding, node->conv.padding, &sum))
        convolution = node;
    else if (node->op == OP_PAD && from->op == OP_CONV && from->conv.stride == 1 &&
             rewrite->is_only_reader && !padding_adds(node->padding) &&
             add_paddings(from->conv.padding, node->padding, &sum))
        convolution = from;
    else
        return RULE_UNUSED;
    Conv conv = convolution->conv;
    conv.padding = sum;
    return build_conv(builder, from->inputs[0], conv, node->channels);
}

/* Gives `result` the scale and bias of `first`, followed by those of `second`. */
static int compose_affine(Builder *builder, const Activation *first, const Activation *second,
                          int channels, Activation *result)
{
    ARENA_NEW(builder->arena, result->scale, channels);
    ARENA_NEW(builder->arena, result->bias, channels);
    for (int c = 0; c < channels; c++) {
        const float scale = activation_scale(second, c);
        result->scale[c] = activation_scale(first, c) * scale;
        result->bias[c] = activation_bias(first, c) * scale + activation_bias(second, c);
    }
    return VINFER_OK;
}

static bool find_bounds(const Activation *activation, int channels, float *low, float *high)
{
    const bool is_clip = activation->function == FUNCTION_CLIP;
    *low = is_clip ? activation->low : activation->function == FUNCTION_PRELU ? 0 : -INFINITY;
    *high = is_clip ? activation->high : INFINITY;
    if (activation->function == FUNCTION_PRELU)
        return floats_are_all(activation->slopes, channels, 0);
    return is_clip || activation->function == FUNCTION_NONE;
}

/* Whether `second` after `first` is one function, with both affine parts before it. */
static bool merge_functions(const Activation *first, const Activation *second, int channels,
                            Activation *merged)
{
    const float scale = activation_scale(second, 0), bias = activation_bias(second, 0);
    bool is_increasing = true, is_uniform = true;
    for (int c = 0; c < channels; c++) {
        is_increasing &= activation_scale(second, c) > 0;
        is_uniform &= activation_scale(second, c) == scale && activation_bias(second, c) == bias;
    }
    *merged = *first;
    if (first->function == FUNCTION_PRELU && second->function == FUNCTION_NONE && !second->bias)
        return is_increasing;

    float low, high, last_low, last_high;
    if (!is_increasing || !is_uniform || !find_bounds(first, channels, &low, &high))
        return false;
    if (second->function == FUNCTION_ROUND) { /* its own clip may make the first one needless */
        *merged = *second;
        return low * scale + bias <= second->low && high * scale + bias >= second->high;
    }
    if (!find_bounds(second, channels, &last_low, &last_high))
        return false;
    *merged = (Activation){
        .function = FUNCTION_CLIP,
        .low = fminf(fmaxf(low * scale + bias, last_low), last_high),
        .high = fminf(fmaxf(high * scale + bias, last_low), last_high),
    };
    return true;
}

int merge_activations(const Rewrite *rewrite)
{
    const Node *node = &rewrite->node, *from = &rewrite->from;
    if (node->op != OP_ACTIVATION || from->op != OP_ACTIVATION)
        return RULE_UNUSED;
    Activation merged = node->activation;
    if (!node_is_affine(from) &&
        (!rewrite->is_only_reader ||
         !merge_functions(&from->activation, &node->activation, node->channels, &merged)))
        return RULE_UNUSED;
    TRY(compose_affine(rewrite->builder, &from->activation, &node->activation, node->channels,
                       &merged));
    return build_activation(rewrite->builder, from->inputs[0], merged);
}
