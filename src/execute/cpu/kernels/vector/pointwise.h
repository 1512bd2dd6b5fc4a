/* Activations, and arithmetic between two pictures. Every one of them passes a NaN on. */
#pragma once

#include "execute/cpu/kernels/vector/common.h"

INLINE Vec clamp(Vec x, float low, float high)
{
    return at_most(splat(high), at_least(splat(low), x));
}

/* e^x as 2^n * e^r, with |r| <= ln(2) / 2 and Taylor's series for e^r. Two terms fewer leave 6e-5.
 */
INLINE Vec exponential(Vec x, bool rough)
{
    x = clamp(x, -80, 80);
    const Vec rounded = fused(x, splat(1.44269504f), splat(ROUNDER));
    const Vec r = fused(rounded - ROUNDER, splat(-0.693147181f), x);
    Vec series = splat(1 / 24.0f);
    if (!rough)
        series = fused(fused(splat(1 / 720.0f), r, splat(1 / 120.0f)), r, series);
    series = fused(series, r, splat(1 / 6.0f));
    series = fused(series, r, splat(1 / 2.0f));
    series = fused(series, r, splat(1));
    series = fused(series, r, splat(1));
    return series * (Vec)(((Bits)rounded << 23) + (Bits)splat(1));
}

/* A minimax fit, within 5e-5 of tanh everywhere. */
INLINE Vec rough_tanh(Vec x)
{
    x = clamp(x, -5, 5);
    const Vec square = x * x;
    const Vec above = fused(fused(splat(0.000654951651f), square, splat(0.101723393f)), square,
                            splat(0.999810146f));
    const Vec below =
        fused(fused(splat(0.0126392587f), square, splat(0.434504335f)), square, splat(1));
    return rough_divide(x * above, below);
}

/* The normal distribution is within 6e-5 of the sigmoid of this polynomial. */
INLINE Vec rough_gelu(Vec x)
{
    const Vec square = at_most(splat(25), x * x);
    const Vec factor =
        fused(fused(splat(0.000703034f), square, splat(-0.0740113f)), square, splat(-1.595016f));
    return rough_divide(x, exponential(x * factor, true) + 1);
}

/* Adding 2^23 leaves no room for a fraction. From there up, every float is whole. */
INLINE Vec nearest_whole(Vec x)
{
    const Vec large = (Vec)(((Bits)x & 0x80000000) | (Bits)splat(0x1p23f));
    return choose(prelu(x, splat(-1)) < 0x1p23f, x + large - large, x);
}

/* With erfc from Abramowitz and Stegun, 7.1.26. */
INLINE Vec gelu(Vec x)
{
    const Vec z = prelu(x, splat(-1)) * 0.707106781f;
    const Vec t = 1 / fused(splat(0.3275911f), z, splat(1));
    Vec series = splat(1.061405429f);
    series = fused(series, t, splat(-1.453152027f));
    series = fused(series, t, splat(1.421413741f));
    series = fused(series, t, splat(-0.284496736f));
    series = fused(series, t, splat(0.254829592f));
    const Vec tail = series * t * exponential(-z * z, false) * 0.5f;
    return x * choose(x < 0, tail, 1 - tail);
}

INLINE Vec apply(Vec x, Function function, bool rough, Vec slope, float low, float high)
{
    switch (function) {
    case FUNCTION_NONE:
        break;
    case FUNCTION_PRELU:
        return prelu(x, slope);
    case FUNCTION_CLIP:
        return clamp(x, low, high);
    case FUNCTION_TANH:
        if (rough)
            return rough_tanh(x);
        return 1 - 2 / (exponential(x + x, false) + 1);
    case FUNCTION_SIGMOID:
        if (rough)
            return fused(rough_tanh(x * 0.5f), splat(0.5f), splat(0.5f));
        return 1 / (exponential(-x, false) + 1);
    case FUNCTION_SILU:
        if (rough)
            return rough_divide(x, exponential(-x, true) + 1);
        return x / (exponential(-x, false) + 1);
    case FUNCTION_ELU:
        return choose(x < 0, slope * (exponential(x, false) - 1), x);
    case FUNCTION_GELU:
        return rough ? rough_gelu(x) : gelu(x);
    case FUNCTION_SQRT:
        return square_root(x);
    case FUNCTION_EXP:
        return exponential(x, false);
    case FUNCTION_ROUND:
        return nearest_whole(clamp(x, low, high));
    }
    return x;
}

INLINE void apply_all(ChannelsOut to, ChannelsIn from, int channels, int bundles,
                      const Activation *activation, Function function, bool rough)
{
    const bool sloped = function == FUNCTION_PRELU || function == FUNCTION_ELU;
    const float low = activation->low, high = activation->high;
    for (int c = 0; c < channels; c++, to.data += to.stride, from.data += from.stride) {
        const Vec slope = splat(sloped ? activation->slopes[c] : 1);
        for (int i = 0; i < bundles * BUNDLE; i += WIDTH)
            store(to.data + i, apply(load(from.data + i), function, rough, slope, low, high));
    }
}

static void scale_all(ChannelsOut to, ChannelsIn from, int channels, int bundles,
                      const Activation *activation)
{
    for (int c = 0; c < channels; c++, to.data += to.stride, from.data += from.stride) {
        const Vec scale = splat(activation->scale ? activation->scale[c] : 1);
        const Vec bias = splat(activation->bias ? activation->bias[c] : 0);
        for (int i = 0; i < bundles * BUNDLE; i += WIDTH)
            store(to.data + i, fused(load(from.data + i), scale, bias));
    }
}

static void activate(ChannelsOut to, ChannelsIn from, int channels, int bundles,
                     const Activation *activation, bool rough)
{
    const Function function = activation->function;
    if (activation->scale || activation->bias) {
        scale_all(to, from, channels, bundles, activation);
        from = (ChannelsIn){to.data, to.stride};
    }
    if (function == FUNCTION_NONE && from.data == to.data)
        return;
    UNROLLED_FOR (Function each = FUNCTION_NONE; each <= FUNCTION_LAST; each++) {
        if (function == each && rough && function_has_rough_form(each))
            apply_all(to, from, channels, bundles, activation, each, true);
        else if (function == each)
            apply_all(to, from, channels, bundles, activation, each, false);
    }
}

INLINE Vec operate(Binary binary, Vec left, Vec right)
{
    switch (binary) {
    case BINARY_ADD:
        return left + right;
    case BINARY_SUBTRACT:
        return left - right;
    case BINARY_MULTIPLY:
        return left * right;
    case BINARY_DIVIDE:
        return left / right;
    /* Both ways round, these agree unless one is NaN, and a NaN stays one whatever bits are set. */
    case BINARY_MIN:
        return (Vec)((Bits)at_most(left, right) | (Bits)at_most(right, left));
    case BINARY_MAX:
        return (Vec)((Bits)at_least(left, right) | (Bits)at_least(right, left));
    }
    return left;
}

INLINE void combine_all(ChannelsOut to, ChannelsIn left, ChannelsIn right, int channels,
                        int bundles, Binary binary)
{
    for (int c = 0; c < channels; c++)
        for (int i = 0; i < bundles * BUNDLE; i += WIDTH)
            store(to.data + c * to.stride + i,
                  operate(binary, load(left.data + c * left.stride + i),
                          load(right.data + c * right.stride + i)));
}

static void combine(ChannelsOut to, ChannelsIn left, ChannelsIn right, int channels, int bundles,
                    Binary binary)
{
    UNROLLED_FOR (Binary each = BINARY_ADD; each <= BINARY_MAX; each++)
        if (binary == each)
            combine_all(to, left, right, channels, bundles, each);
}
