/* What a Finish asks of a convolution's results. */
#pragma once

#include "engine/kernels/vector/pointwise.h"

/* Calls `body(ARGUMENTS, function, packs)` with the last two as constants. */
#define FOR_FINISH(finish, body, ...)                                 \
    do {                                                              \
        if ((finish).function == FUNCTION_NONE)                       \
            body(__VA_ARGS__, FUNCTION_NONE, false);                  \
        else if ((finish).function == FUNCTION_PRELU)                 \
            body(__VA_ARGS__, FUNCTION_PRELU, false);                 \
        else if ((finish).function == FUNCTION_TANH && packs(finish)) \
            body(__VA_ARGS__, FUNCTION_TANH, true);                   \
        else if ((finish).function == FUNCTION_TANH)                  \
            body(__VA_ARGS__, FUNCTION_TANH, false);                  \
        else if (packs(finish))                                       \
            body(__VA_ARGS__, FUNCTION_CLIP, true);                   \
        else                                                          \
            body(__VA_ARGS__, FUNCTION_CLIP, false);                  \
    } while (0)

INLINE bool packs(Finish finish)
{
#ifdef HAS_INT16
    return finish.packing != 0;
#else
    (void)finish;
    return false;
#endif
}

INLINE Vec slope_of(const Finish *finish, Function function, int channel)
{
    const bool sloped = function == FUNCTION_PRELU || (function == FUNCTION_CLIP && finish->slopes);
    return splat(sloped ? finish->slopes[channel] : 1);
}

INLINE Vec finished(Vec x, const Finish *finish, Function function, Vec slope)
{
    if (function == FUNCTION_CLIP)
        x = prelu(x, slope);
    return apply(x, function, true, slope, finish->low, finish->high);
}

/* Two channels' finished results, as one. */
INLINE Vec packed(Vec even, Vec odd, const Finish *finish)
{
#ifdef HAS_INT16
    const Vec scale = splat(finish->packing);
    return (Vec)pack_pairs(fused(even, scale, splat(ROUNDER)), fused(odd, scale, splat(ROUNDER)));
#else
    (void)even, (void)odd, (void)finish;
    __builtin_unreachable();
#endif
}
