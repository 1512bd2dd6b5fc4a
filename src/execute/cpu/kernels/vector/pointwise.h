/* Activations, and arithmetic between two pictures. Every one of them but make_bytes passes a NaN
 * on. */
#pragma once

#include "execute/cpu/kernels/vector/common.h"

INLINE Vec clamp(Vec x, float low, float high)
{
    return at_most(splat(high), at_least(splat(low), x));
}

/* The highest power comes first. */
INLINE Vec polynomial(const float *coefficients, int count, Vec x)
{
    Vec sum = splat(coefficients[0]);
    UNROLLED_FOR (int i = 1; i < count; i++)
        sum = fused(sum, x, splat(coefficients[i]));
    return sum;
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

/* For x from -126 to 127, by a minimax fit between the integers. */
INLINE Vec power_of_two(Vec x)
{
    static const float fit[] = {0.00132764054f, 0.00967554854f, 0.0555071351f,
                                0.240221196f,   0.693146967f,   1.00000007f};
    const Vec rounded = x + ROUNDER;
    return (Vec)((Bits)polynomial(fit, 6, x - (rounded - ROUNDER)) + ((Bits)rounded << 23));
}

/* max(x, 0) less |x| times the normal distribution's tail, whose logarithm is nearly a parabola.
 * The fit is within 2e-7. */
INLINE Vec gelu(Vec x)
{
    static const float fit[] = {2.50303048e-05f, -0.000699133147f, 0.00785370781f, -0.0530701829f,
                                -0.459014149f,   -1.15112882f,     -0.99999955f};
    const Vec size = at_most(splat(6), (Vec)((Bits)x & 0x7fffffff));
    return fused(-size, power_of_two(polynomial(fit, 7, size)), at_least(splat(0), x));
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
        return gelu(x);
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

#ifdef HAS_INT8
static void make_bytes(ChannelsOut to, ChannelsIn from, int channels, int bundles, ByteScale scale)
{
    const Vec inverse = splat(1 / scale.step), rounder = splat(ROUNDER - (float)scale.lowest);
    for (int c = 0; c < channels; c += 4, to.data += to.stride) {
        const float *rows[4];
        UNROLLED_FOR (int n = 0; n < 4; n++)
            rows[n] = from.data + (c + n < channels ? c + n : c) * from.stride;
        for (int i = 0; i < bundles * BUNDLE; i += WIDTH) {
            Bits quad = (Bits)fused(load(rows[0] + i), inverse, rounder) & 0xff;
            UNROLLED_FOR (int n = 1; n < 4; n++)
                quad |= ((Bits)fused(load(rows[n] + i), inverse, rounder) & 0xff) << 8 * n;
            store(to.data + i, (Vec)quad);
        }
    }
}
#endif
