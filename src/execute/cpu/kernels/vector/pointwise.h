/* Activations, and arithmetic between two pictures. Every one of them passes a NaN on. */
#pragma once

#include "execute/cpu/kernels/vector/common.h"

INLINE Vec clamp(Vec x, float low, float high)
{
    return at_most(splat(high), at_least(splat(low), x));
}

/* e^x as 2^n * e^r, with |r| <= ln(2) / 2 and Taylor's series for e^r. */
INLINE Vec exponential(Vec x)
{
    x = clamp(x, -80, 80);
    const Vec rounded = fused(x, splat(1.44269504f), splat(ROUNDER));
    const Vec r = fused(rounded - ROUNDER, splat(-0.693147181f), x);
    Vec series = splat(1 / 720.0f);
    series = fused(series, r, splat(1 / 120.0f));
    series = fused(series, r, splat(1 / 24.0f));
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
    const Vec tail = series * t * exponential(-z * z) * 0.5f;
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
        return 1 - 2 / (exponential(x + x) + 1);
    case FUNCTION_SIGMOID:
        if (rough)
            return fused(rough_tanh(x * 0.5f), splat(0.5f), splat(0.5f));
        return 1 / (exponential(-x) + 1);
    case FUNCTION_SILU:
        return x / (exponential(-x) + 1);
    case FUNCTION_ELU:
        return choose(x < 0, slope * (exponential(x) - 1), x);
    case FUNCTION_GELU:
        return gelu(x);
    }
    return x;
}

INLINE void apply_all(Target to, Source from, int channels, int runs, const Activation *activation,
                      Function function, bool rough)
{
    const bool sloped = function == FUNCTION_PRELU || function == FUNCTION_ELU;
    const float low = activation->low, high = activation->high;
    for (int c = 0; c < channels; c++, to.data += to.stride, from.data += from.stride) {
        const Vec slope = splat(sloped ? activation->slopes[c] : 1);
        for (int i = 0; i < runs * RUN; i += WIDTH)
            store(to.data + i, apply(load(from.data + i), function, rough, slope, low, high));
    }
}

static void scale_all(Target to, Source from, int channels, int runs, const Activation *activation)
{
    for (int c = 0; c < channels; c++, to.data += to.stride, from.data += from.stride) {
        const Vec scale = splat(activation->scale ? activation->scale[c] : 1);
        const Vec bias = splat(activation->bias ? activation->bias[c] : 0);
        for (int i = 0; i < runs * RUN; i += WIDTH)
            store(to.data + i, fused(load(from.data + i), scale, bias));
    }
}

static void activate(Target to, Source from, int channels, int runs, const Activation *activation,
                     bool rough)
{
    const Function function = activation->function;
    if (activation->scale || activation->bias) {
        scale_all(to, from, channels, runs, activation);
        from = (Source){to.data, to.stride};
    }
    if (function == FUNCTION_NONE && from.data == to.data)
        return;
    if (rough && function == FUNCTION_TANH) {
        apply_all(to, from, channels, runs, activation, FUNCTION_TANH, true);
    } else if (rough && function == FUNCTION_SIGMOID) {
        apply_all(to, from, channels, runs, activation, FUNCTION_SIGMOID, true);
    } else {
        UNROLLED_FOR (Function each = FUNCTION_NONE; each <= FUNCTION_GELU; each++)
            if (function == each)
                apply_all(to, from, channels, runs, activation, each, false);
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

INLINE void combine_all(Target to, Source left, Source right, int channels, int runs, Binary binary)
{
    for (int c = 0; c < channels; c++)
        for (int i = 0; i < runs * RUN; i += WIDTH)
            store(to.data + c * to.stride + i,
                  operate(binary, load(left.data + c * left.stride + i),
                          load(right.data + c * right.stride + i)));
}

static void combine(Target to, Source left, Source right, int channels, int runs, Binary binary)
{
    UNROLLED_FOR (Binary each = BINARY_ADD; each <= BINARY_MAX; each++)
        if (binary == each)
            combine_all(to, left, right, channels, runs, each);
}
