/* AVX2 with FMA. See vector/common.h. */
#pragma once

#include <immintrin.h>
#include <stddef.h>

#include "execute/cpu/kernels/vector/inline.h"

enum { WIDTH = 8, PANEL = 6, MAX_BLOCK = 2 };

typedef __m256 Vec;

INLINE Vec splat(float value)
{
    return _mm256_set1_ps(value);
}
INLINE Vec fused(Vec a, Vec b, Vec c)
{
    return _mm256_fmadd_ps(a, b, c);
}
INLINE Vec square_root(Vec x)
{
    return _mm256_sqrt_ps(x);
}
INLINE Vec at_most(Vec limit, Vec x)
{
    return _mm256_min_ps(limit, x);
}
INLINE Vec at_least(Vec limit, Vec x)
{
    return _mm256_max_ps(limit, x);
}
INLINE Vec prelu(Vec x, Vec slope)
{
    return _mm256_blendv_ps(x, x * slope, x);
}

/* The reciprocal instruction is too coarse, and differs between makers. */
INLINE Vec rough_divide(Vec above, Vec below)
{
    return above / below;
}

INLINE void transpose_quads(Vec v[4])
{
    const Vec low01 = _mm256_unpacklo_ps(v[0], v[1]), high01 = _mm256_unpackhi_ps(v[0], v[1]);
    const Vec low23 = _mm256_unpacklo_ps(v[2], v[3]), high23 = _mm256_unpackhi_ps(v[2], v[3]);
    v[0] = _mm256_shuffle_ps(low01, low23, 0x44);
    v[1] = _mm256_shuffle_ps(low01, low23, 0xee);
    v[2] = _mm256_shuffle_ps(high01, high23, 0x44);
    v[3] = _mm256_shuffle_ps(high01, high23, 0xee);
}

INLINE Vec load_quads(const float *from, ptrdiff_t stride)
{
    return _mm256_loadu2_m128(from + stride, from);
}
INLINE void store_quads(float *to, ptrdiff_t stride, Vec value)
{
    _mm256_storeu2_m128(to + stride, to, value);
}

#define HAS_INT16

typedef int Pairs __attribute__((vector_size(sizeof(Vec)), may_alias));

/* The low halves of both, as the low and high half of each lane. */
INLINE Pairs pack_pairs(Vec even, Vec odd)
{
    return (Pairs)_mm256_blend_epi16((__m256i)even, _mm256_slli_epi32((__m256i)odd, 16), 0xaa);
}

typedef unsigned short Halves __attribute__((vector_size(sizeof(Vec))));

INLINE Halves times_fraction(Halves x, Halves fraction)
{
    return (Halves)_mm256_mulhrs_epi16((__m256i)x, (__m256i)fraction);
}

INLINE Pairs add_pair_products(Pairs sum, Pairs a, Pairs b)
{
    /* One statement, or the compiler makes all the products first and runs out of registers. */
    Pairs products;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
            : "+x"(sum), "=&x"(products)
            : "x"(a), "x"(b));
    return sum;
}
