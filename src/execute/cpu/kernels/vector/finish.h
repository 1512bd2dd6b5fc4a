/* What happens to a convolution's results before they leave the registers: the activation that a
 * Finish names, and packing into int16. The products and Winograd's last transform share it. */
#pragma once

#include "execute/cpu/kernels/vector/pointwise.h"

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

/* What a result is multiplied by before it is finished. Callers that scale their results anyway
 * get this for nothing. */
INLINE float finish_gain(const Finish *finish, Function function, bool is_packed)
{
#ifdef HAS_INT16
    if (function == FUNCTION_TANH && is_packed)
        return TANH_STEPS;
#endif
    return function == FUNCTION_CLIP && is_packed ? finish->packing : 1;
}

/* `x` has had its finish_gain. If it will be packed, the rest is left for `packed`. */
INLINE Vec finished(Vec x, const Finish *finish, Function function, Vec slope, bool is_packed)
{
    if (function == FUNCTION_CLIP)
        x = prelu(x, slope);
    return is_packed ? x : apply(x, function, true, slope, finish->low, finish->high);
}

/* Where packed results are cut off, after their finish_gain. */
typedef struct Levels {
    Vec low; /* holds Halves */
    Vec high;
} Levels;

INLINE Levels levels_of(const Finish *finish, Function function, bool is_packed)
{
#ifdef HAS_INT16
    if (function == FUNCTION_CLIP && is_packed) {
        const Vec low = splat(finish->low * finish->packing);
        return (Levels){(Vec)round_pairs(low, low), splat(finish->high * finish->packing)};
    }
#endif
    (void)finish, (void)function, (void)is_packed;
    return (Levels){splat(0), splat(INT16_MAX)};
}

/* Two channels' finished results, as one. A float too large for int32 becomes the lowest int32,
 * so only the lower limit can wait until both share a register. */
INLINE Vec packed(Vec even, Vec odd, Function function, Levels levels)
{
#ifdef HAS_INT16
    const Halves both = round_pairs(at_most(levels.high, even), at_most(levels.high, odd));
    return (Vec)(function == FUNCTION_TANH ? packed_tanh(both)
                                           : larger_halves(both, (Halves)levels.low));
#else
    (void)even, (void)odd, (void)function, (void)levels;
    __builtin_unreachable();
#endif
}
