/* tanh on sixteen int16 at once, within 0.8 of a level. Its input, in TANH_STEPS to 1, falls in
 * pieces of 4096 around each multiple of that. A piece is the cubic through its four Chebyshev
 * points, in sixteenths of a level, over t from -1 to 1. A byte shuffle looks up eight pieces,
 * which serve for both signs. */
#pragma once

#include "execute/cpu/kernels/vector/common.h"

enum { TANH_STEPS = 6700 };

INLINE Halves look_up(const short table[8], Halves bytes)
{
    return (Halves)_mm256_shuffle_epi8(
        _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table)), (__m256i)bytes);
}

INLINE Halves packed_tanh(Halves x)
{
    _Static_assert(PACKED_LEVELS == 1249, "the table is for these levels");
    static const short cubics[4][8] = {{0, 10890, 16796, 18990, 19686, 19896, 19958, 19976},
                                       {6108, 4294, 1794, 593, 181, 54, 16, 5},
                                       {0, -691, -462, -176, -56, -17, -5, -1},
                                       {-183, -17, 61, 32, 11, 3, 1, 0}};
    const Halves size =
        (Halves)_mm256_min_epu16(_mm256_abs_epi16((__m256i)x), (__m256i)halves(7 * 4096 + 2047));
    const Halves piece = times_fraction(size, halves(8)), t = size << 4;
    /* With a plain `*`, the compiler would shift and add instead. */
    const Halves bytes =
        (Halves)_mm256_mullo_epi16((__m256i)piece, (__m256i)in_register((Vec)halves(0x0202))) +
        0x0100;
    Halves sum = look_up(cubics[3], bytes);
    UNROLLED_FOR (int power = 2; power >= 0; power--)
        sum = look_up(cubics[power], bytes) + times_fraction(sum, t);
    return (Halves)_mm256_sign_epi16((__m256i)times_fraction(sum, halves(2048)), (__m256i)x);
}
