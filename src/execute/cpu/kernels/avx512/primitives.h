/* AVX-512 F, BW and DQ. See vector/common.h. */
#pragma once

#include <immintrin.h>
#include <stddef.h>

#include "execute/cpu/kernels/vector/inline.h"

enum { WIDTH = 16, PANEL = 8, MAX_BLOCK = 3 };

typedef __m512 Vec;

INLINE Vec splat(float value)
{
    return _mm512_set1_ps(value);
}
INLINE Vec fused(Vec a, Vec b, Vec c)
{
    return _mm512_fmadd_ps(a, b, c);
}
INLINE Vec square_root(Vec x)
{
    return _mm512_sqrt_ps(x);
}
INLINE Vec nearest_whole(Vec x)
{
    return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
INLINE Vec at_most(Vec limit, Vec x)
{
    return _mm512_min_ps(limit, x);
}
INLINE Vec at_least(Vec limit, Vec x)
{
    return _mm512_max_ps(limit, x);
}

INLINE Vec prelu(Vec x, Vec slope)
{
    return _mm512_mask_mul_ps(x, _mm512_cmp_ps_mask(x, splat(0), _CMP_LT_OQ), x, slope);
}

INLINE Vec rough_divide(Vec above, Vec below)
{
    return above * _mm512_rcp14_ps(below);
}

INLINE void transpose_quads(Vec v[4])
{
    const Vec low01 = _mm512_unpacklo_ps(v[0], v[1]), high01 = _mm512_unpackhi_ps(v[0], v[1]);
    const Vec low23 = _mm512_unpacklo_ps(v[2], v[3]), high23 = _mm512_unpackhi_ps(v[2], v[3]);
    v[0] = _mm512_shuffle_ps(low01, low23, 0x44);
    v[1] = _mm512_shuffle_ps(low01, low23, 0xee);
    v[2] = _mm512_shuffle_ps(high01, high23, 0x44);
    v[3] = _mm512_shuffle_ps(high01, high23, 0xee);
}

INLINE Vec load_quads(const float *from, ptrdiff_t stride)
{
    Vec value = _mm512_zextps128_ps512(_mm_loadu_ps(from));
    value = _mm512_insertf32x4(value, _mm_loadu_ps(from + stride), 1);
    value = _mm512_insertf32x4(value, _mm_loadu_ps(from + 2 * stride), 2);
    return _mm512_insertf32x4(value, _mm_loadu_ps(from + 3 * stride), 3);
}

INLINE void store_quads(float *to, ptrdiff_t stride, Vec value)
{
    _mm_storeu_ps(to, _mm512_castps512_ps128(value));
    _mm_storeu_ps(to + stride, _mm512_extractf32x4_ps(value, 1));
    _mm_storeu_ps(to + 2 * stride, _mm512_extractf32x4_ps(value, 2));
    _mm_storeu_ps(to + 3 * stride, _mm512_extractf32x4_ps(value, 3));
}

#define HAS_INT16

enum { PAIR_PANEL = 8, PAIR_RUN = 1 };

typedef int Pairs __attribute__((vector_size(sizeof(Vec)), may_alias));

/* The low halves of both, as the low and high half of each lane. */
INLINE Pairs pack_pairs(Vec even, Vec odd)
{
    const __m512i upward = _mm512_set4_epi32(0x0d0c0000, 0x09080000, 0x05040000, 0x01000000);
    return (Pairs)_mm512_mask_shuffle_epi8((__m512i)even, 0xcccccccccccccccc, (__m512i)odd, upward);
}

typedef unsigned short Halves __attribute__((vector_size(sizeof(Vec))));

INLINE Halves times_fraction(Halves x, Halves fraction)
{
    return (Halves)_mm512_mulhrs_epi16((__m512i)x, (__m512i)fraction);
}

INLINE Halves round_pairs(Vec even, Vec odd)
{
    const __m512i zip = _mm512_set4_epi32(0x0f0e0706, 0x0d0c0504, 0x0b0a0302, 0x09080100);
    return (Halves)_mm512_shuffle_epi8(
        _mm512_packs_epi32(_mm512_cvtps_epi32(even), _mm512_cvtps_epi32(odd)), zip);
}

INLINE Halves larger_halves(Halves a, Halves b)
{
    return (Halves)_mm512_max_epi16((__m512i)a, (__m512i)b);
}

INLINE Pairs pair_products(Pairs a, Pairs b)
{
    return (Pairs)_mm512_madd_epi16((__m512i)a, (__m512i)b);
}

INLINE Pairs add_pair_products(Pairs sum, Pairs a, Pairs b)
{
#ifdef __AVX512VNNI__
    /* With the intrinsic, GCC copies every sum to another register and back. */
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    return sum + pair_products(a, b);
#endif
}

#define HAS_INT8

enum { QUAD_PANEL = PAIR_PANEL, OPERAND_SHIFT = 0 };

typedef Pairs Quads;

INLINE Quads as_operand(Quads bytes)
{
    return bytes;
}

/* Without VNNI, the first sum of two products saturates at int16, hence Kernels.int8_pair_limit. */
INLINE Quads add_quad_products(Quads sum, Quads bytes, Quads weights)
{
#if defined(__AVX512VNNI__)
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(bytes), "v"(weights));
    return sum;
#elif defined(HAS_VNNI) /* under emulation */
    return (Quads)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)bytes, (__m512i)weights);
#else
    return add_pair_products(sum, (Pairs)_mm512_maddubs_epi16((__m512i)bytes, (__m512i)weights),
                             (Pairs)_mm512_set1_epi16(1));
#endif
}
