#include "picture/loops/loops.h"

#ifdef __x86_64__
#include <immintrin.h>

#define NAME avx512_loops
#define TARGET __attribute__((target("avx512f,avx512bw")))
enum { LANES = 16 };
typedef __m512 Vector;
typedef __mmask16 Flags;

TARGET static inline Vector load(const float *from)
{
    return _mm512_loadu_ps(from);
}

TARGET static inline void store(float *to, Vector values)
{
    _mm512_storeu_ps(to, values);
}

TARGET static inline Vector splat(float value)
{
    return _mm512_set1_ps(value);
}

TARGET static inline Vector widen_u8(const uint8_t *from)
{
    return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from)));
}

TARGET static inline Vector widen_u16(const uint16_t *from)
{
    return _mm512_cvtepi32_ps(_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)from)));
}

TARGET static inline void narrow_u8(uint8_t *to, Vector values)
{
    _mm_storeu_si128((__m128i *)to, _mm512_cvtepi32_epi8(_mm512_cvttps_epi32(values)));
}

TARGET static inline void narrow_four_u8(uint8_t *to, Vector a, Vector b, Vector c, Vector d)
{
    const __m512i ab = _mm512_packs_epi32(_mm512_cvttps_epi32(a), _mm512_cvttps_epi32(b));
    const __m512i cd = _mm512_packs_epi32(_mm512_cvttps_epi32(c), _mm512_cvttps_epi32(d));
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    _mm512_storeu_si512(to, _mm512_permutexvar_epi32(order, _mm512_packus_epi16(ab, cd)));
}

TARGET static inline void narrow_u16(uint16_t *to, Vector values)
{
    _mm256_storeu_si256((__m256i *)to, _mm512_cvtepi32_epi16(_mm512_cvttps_epi32(values)));
}

TARGET static inline Vector at_least(Vector values, Vector low)
{
    return _mm512_max_ps(values, low);
}

TARGET static inline Vector at_most(Vector values, Vector high)
{
    return _mm512_min_ps(values, high);
}

TARGET static inline Flags flag_nan(Flags flags, Vector a, Vector b)
{
    return _mm512_kor(flags, _mm512_cmp_ps_mask(a, b, _CMP_UNORD_Q));
}

TARGET static inline bool any_flag(Flags flags)
{
    return flags;
}

TARGET static inline void store_zipped(float *to, Vector even, Vector odd)
{
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(LANES / 2));
    store(to, _mm512_permutex2var_ps(even, low, odd));
    store(to + LANES, _mm512_permutex2var_ps(even, high, odd));
}

#include "picture/loops/template.h"
#endif
