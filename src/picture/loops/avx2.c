#include "picture/loops/loops.h"

#ifdef __x86_64__
#include <immintrin.h>

#define NAME avx2_loops
#define TARGET __attribute__((target("avx2")))
enum { LANES = 8 };
typedef __m256 Vector;
typedef __m256 Flags;

TARGET static inline Vector load(const float *from)
{
    return _mm256_loadu_ps(from);
}

TARGET static inline void store(float *to, Vector values)
{
    _mm256_storeu_ps(to, values);
}

TARGET static inline Vector splat(float value)
{
    return _mm256_set1_ps(value);
}

TARGET static inline Vector widen_u8(const uint8_t *from)
{
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)from)));
}

TARGET static inline Vector widen_u16(const uint16_t *from)
{
    return _mm256_cvtepi32_ps(_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)from)));
}

TARGET static inline __m128i to_words(Vector values)
{
    const __m256i whole = _mm256_cvttps_epi32(values);
    return _mm_packus_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
}

TARGET static inline void narrow_u8(uint8_t *to, Vector values)
{
    const __m128i words = to_words(values);
    _mm_storel_epi64((__m128i *)to, _mm_packus_epi16(words, words));
}

TARGET static inline void narrow_four_u8(uint8_t *to, Vector a, Vector b, Vector c, Vector d)
{
    const __m256i ab = _mm256_packs_epi32(_mm256_cvttps_epi32(a), _mm256_cvttps_epi32(b));
    const __m256i cd = _mm256_packs_epi32(_mm256_cvttps_epi32(c), _mm256_cvttps_epi32(d));
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    _mm256_storeu_si256((__m256i *)to,
                        _mm256_permutevar8x32_epi32(_mm256_packus_epi16(ab, cd), order));
}

TARGET static inline void narrow_u16(uint16_t *to, Vector values)
{
    _mm_storeu_si128((__m128i *)to, to_words(values));
}

TARGET static inline Vector at_least(Vector values, Vector low)
{
    return _mm256_max_ps(values, low);
}

TARGET static inline Vector at_most(Vector values, Vector high)
{
    return _mm256_min_ps(values, high);
}

TARGET static inline Flags flag_nan(Flags flags, Vector a, Vector b)
{
    return _mm256_or_ps(flags, _mm256_cmp_ps(a, b, _CMP_UNORD_Q));
}

TARGET static inline bool any_flag(Flags flags)
{
    return _mm256_movemask_ps(flags);
}

TARGET static inline void store_zipped(float *to, Vector even, Vector odd)
{
    const Vector low = _mm256_unpacklo_ps(even, odd), high = _mm256_unpackhi_ps(even, odd);
    store(to, _mm256_permute2f128_ps(low, high, 0x20));
    store(to + LANES, _mm256_permute2f128_ps(low, high, 0x31));
}

#include "picture/loops/template.h"
#endif
