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
INLINE Vec nearest_whole(Vec x)
{
    return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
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

/* A sum of integers is ready a cycle later, so eight keep the pipes full and leave room. */
enum { PAIR_PANEL = 4, PAIR_RUN = 4 };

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

INLINE Halves round_pairs(Vec even, Vec odd)
{
    const __m256i zip = _mm256_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15, //
                                         0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15);
    return (Halves)_mm256_shuffle_epi8(
        _mm256_packs_epi32(_mm256_cvtps_epi32(even), _mm256_cvtps_epi32(odd)), zip);
}

INLINE Halves larger_halves(Halves a, Halves b)
{
    return (Halves)_mm256_max_epi16((__m256i)a, (__m256i)b);
}

INLINE Pairs pair_products(Pairs a, Pairs b)
{
    return (Pairs)_mm256_madd_epi16((__m256i)a, (__m256i)b);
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

#define HAS_INT8

enum { QUAD_PANEL = PAIR_PANEL, OPERAND_SHIFT = 0 };

typedef Pairs Quads;

INLINE Quads as_operand(Quads bytes)
{
    return bytes;
}

/* The first sum of two products saturates at int16, hence Kernels.int8_pair_limit. */
INLINE Quads add_quad_products(Quads sum, Quads bytes, Quads weights)
{
    return add_pair_products(sum, (Pairs)_mm256_maddubs_epi16((__m256i)bytes, (__m256i)weights),
                             (Pairs)_mm256_set1_epi16(1));
}
