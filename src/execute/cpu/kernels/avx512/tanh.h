/* tanh on 32 int16 at once, within 0.85 of a level. Its input, in TANH_STEPS to 1, falls in pieces
 * of 2048 around each multiple of that. A piece is the parabola through its three Chebyshev points,
 * in sixteenths of a level, over t from -1 to 1. */
#pragma once

#include "execute/cpu/kernels/vector/common.h"

enum { TANH_STEPS = 7000 };

/* By the index's low five bits. */
INLINE Halves look_up(const short table[32], Halves index)
{
    return (Halves)_mm512_permutexvar_epi16((__m512i)index, _mm512_loadu_si512(table));
}

INLINE Halves packed_tanh(Halves x)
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
    x = (Halves)_mm512_min_epi16((__m512i)larger_halves(x, halves(-31500)), (__m512i)halves(31500));
    const Halves piece = times_fraction(x, halves(16)), t = x * 32;
    const Halves slope =
        look_up(parabolas[1], piece) + times_fraction(look_up(parabolas[2], piece), t);
    return times_fraction(look_up(parabolas[0], piece) + times_fraction(slope, t), halves(2048));
}
