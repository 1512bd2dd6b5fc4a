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

#ifdef HAS_LOOK_UP
/* tanh on both halves of each lane at once, within 0.85 of a level. Its input, in units of 1/7000,
 * falls in pieces of 2048 around each multiple of that. A piece is the parabola through its three
 * Chebyshev points, in sixteenths of a level, over t from -1 to 1. */
INLINE Vec packed_tanh(Vec even, Vec odd)
{
    _Static_assert(PACKED_LEVELS == 1249, "the table is for these levels");
    static const short parabolas[3][32] = {
        {0,      5685,   10519,  14094,  16474,  17950,  18825,  19330,  19617,  19779,  19869,
         19920,  19948,  19964,  19973,  19978,  -19981, -19978, -19973, -19964, -19948, -19920,
         -19869, -19779, -19617, -19330, -18825, -17950, -16474, -14094, -10519, -5685},
        {2908, 2676, 2111, 1473, 942, 569, 332, 190, 107, 60,  34,  19,  11,  6,    3,    2,
         1,    2,    3,    6,    11,  19,  34,  60,  107, 190, 332, 569, 942, 1473, 2111, 2676},
        {0, -111, -162, -151, -113, -74, -46, -27, -15, -9, -5, -3, -2,  -1,  0,   0,
         0, 0,    0,    1,    2,    3,   5,   9,   15,  27, 46, 74, 113, 151, 162, 111},
    };
    const Halves x =
        (Halves)pack_pairs(fused(clamp(even, -4.5f, 4.5f), splat(7000), splat(ROUNDER)),
                           fused(clamp(odd, -4.5f, 4.5f), splat(7000), splat(ROUNDER)));
    const Halves piece = times_fraction(x, halves(16)), t = x * 32;
    const Halves slope =
        look_up(parabolas[1], piece) + times_fraction(look_up(parabolas[2], piece), t);
    return (Vec)times_fraction(look_up(parabolas[0], piece) + times_fraction(slope, t),
                               halves(2048));
}
#endif

/* A result that will be packed may be left for `packed` to finish. */
INLINE Vec finished(Vec x, const Finish *finish, Function function, Vec slope, bool is_packed)
{
#ifdef HAS_LOOK_UP
    if (function == FUNCTION_TANH && is_packed)
        return x;
#endif
    (void)is_packed;
    if (function == FUNCTION_CLIP)
        x = prelu(x, slope);
    return apply(x, function, true, slope, finish->low, finish->high);
}

/* Two channels' finished results, as one. */
INLINE Vec packed(Vec even, Vec odd, const Finish *finish, Function function)
{
#ifdef HAS_LOOK_UP
    if (function == FUNCTION_TANH)
        return packed_tanh(even, odd);
#endif
    (void)function;
#ifdef HAS_INT16
    const Vec scale = splat(finish->packing);
    return (Vec)pack_pairs(fused(even, scale, splat(ROUNDER)), fused(odd, scale, splat(ROUNDER)));
#else
    (void)even, (void)odd, (void)finish;
    __builtin_unreachable();
#endif
}
