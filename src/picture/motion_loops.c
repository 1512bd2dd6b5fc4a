#include "picture/motion_loops.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

AVX2 static inline __m256i widen(const uint8_t *bytes)
{
    return _mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)bytes));
}

AVX2 static void survey(int errors[3][3], const uint8_t middle[AREA], const uint8_t *corner,
                        ptrdiff_t stride)
{
    __m256i wide[WINDOW];
    for (ptrdiff_t y = 0; y < WINDOW; y++)
        wide[y] = widen(middle + y * WINDOW);
    for (int x = 0; x < 3; x++) {
        __m256i sums[3] = {0};
#pragma GCC unroll 18
        for (int y = 0; y < WINDOW + 2; y++) {
            const __m256i row = widen(corner + y * stride + x);
#pragma GCC unroll 3
            for (int dy = 0; dy < 3; dy++)
                if (y >= dy && y - dy < WINDOW) {
                    const __m256i difference = _mm256_sub_epi16(row, wide[y - dy]);
                    sums[dy] =
                        _mm256_add_epi32(sums[dy], _mm256_madd_epi16(difference, difference));
                }
        }
        int halves[8];
        _mm256_storeu_si256((__m256i *)halves,
                            _mm256_hadd_epi32(_mm256_hadd_epi32(sums[0], sums[1]),
                                              _mm256_hadd_epi32(sums[2], sums[2])));
        for (int dy = 0; dy < 3; dy++)
            errors[dy][x] = halves[dy] + halves[dy + 4];
    }
}

AVX2 static inline __m256 load(const uint8_t *at, int size)
{
    return _mm256_cvtepi32_ps(size == 1
                                  ? _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)at))
                                  : _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)at)));
}

AVX2 static inline __m256 weigh(const float weights[TAPS], const __m256 *values)
{
    return weights[0] * values[0] + weights[1] * values[1] + weights[2] * values[2] +
           weights[3] * values[3];
}

AVX2 static inline __attribute__((always_inline)) void
move_samples(const Plane to, const Plane from, const BlockMove move, ptrdiff_t size)
{
    __m256 narrow[BLOCK + TAPS - 1];
    for (int y = 0; y < move.block.height + TAPS - 1; y++) {
        const uint8_t *at = plane_at(&from, move.left, move.top + y);
        const __m256 taps[] = {load(at, size), load(at + size, size), load(at + 2 * size, size),
                               load(at + 3 * size, size)};
        narrow[y] = weigh(move.across, taps);
    }
    for (int y = 0; y < move.block.height; y++) {
        const __m256 value = _mm256_min_ps(weigh(move.down, narrow + y), _mm256_set1_ps(to.max));
        const __m256i codes = _mm256_cvttps_epi32(value + 0.5f);
        __m128i row =
            _mm_packus_epi32(_mm256_castsi256_si128(codes), _mm256_extracti128_si256(codes, 1));
        if (size == 1)
            row = _mm_packus_epi16(row, row);
        uint8_t *at = plane_at(&to, move.block.x, move.block.y + y);
        if (move.block.width == BLOCK)
            memcpy(at, &row, BLOCK * size);
        else
            memcpy(at, &row, BLOCK / 2 * size);
    }
}

AVX2 static void move_block(const Plane *to, const Plane *from, const BlockMove *move)
{
    if (to->size == 1)
        move_samples(*to, *from, *move, 1);
    else
        move_samples(*to, *from, *move, 2);
}
#endif

const MotionLoops *motion_loops(void)
{
#ifdef __x86_64__
    static const MotionLoops with_avx2 = {survey, move_block};
    if (__builtin_cpu_supports("avx2"))
        return &with_avx2;
#endif
    return NULL;
}
