/* The bodies of Loops, for an instruction set that has defined:
 *   TARGET             the attribute of its functions
 *   Vector, LANES      floats that the arithmetic operators work on
 *   load, store, splat
 *   widen_u8/u16       from samples
 *   narrow_u8/u16      to samples, by truncation, for values in range
 *   narrow_four_u8     the same for four vectors, and negative values give 0
 *   at_least, at_most  which give the limit for a NaN
 *   Flags, flag_nan, any_flag
 *   store_zipped       two vectors, lane by lane
 *   NAME               the Loops to define
 * No multiply is fused with an add, so that results do not depend on the CPU. */
#include <stddef.h>

#include "picture/loops/loops.h"

/* The last vector may go over part of the one before. Fewer than LANES values are left to the
 * portable loops. */
#define EACH_VECTOR(i, count)                                               \
    for (ptrdiff_t next = 0, last = (count)-LANES, (i) = 0; next < (count); \
         next += LANES, (i) = LANES == 1 || next < last ? next : last)
#define TOO_FEW(count) (LANES > 1 && (count) < LANES)

#define INLINE TARGET static inline __attribute__((always_inline))

INLINE Vector apply(Vector values, Affine affine)
{
    return values * affine.gain + affine.bias;
}

INLINE Vector limit(Vector values, float low, float high)
{
    return at_most(at_least(values, splat(low)), splat(high));
}

TARGET static void load_u8(float *restrict to, const uint8_t *from, int count, Affine affine)
{
    if (TOO_FEW(count))
        portable_loops.load_u8(to, from, count, affine);
    else
        EACH_VECTOR(i, count)
    store(to + i, apply(widen_u8(from + i), affine));
}

TARGET static void load_u16(float *restrict to, const uint16_t *from, int count, Affine affine)
{
    if (TOO_FEW(count))
        portable_loops.load_u16(to, from, count, affine);
    else
        EACH_VECTOR(i, count)
    store(to + i, apply(widen_u16(from + i), affine));
}

/* Four vectors pack into one of bytes, and share their NaN checks. */
INLINE Flags store_four(uint8_t *to, const float *from, Affine affine, Flags invalid)
{
    const Vector a = apply(load(from), affine), b = apply(load(from + LANES), affine);
    const Vector c = apply(load(from + 2 * LANES), affine),
                 d = apply(load(from + 3 * LANES), affine);
    const Vector max = splat(UINT8_MAX);
    narrow_four_u8(to, at_most(a, max), at_most(b, max), at_most(c, max), at_most(d, max));
    return flag_nan(flag_nan(invalid, a, b), c, d);
}

TARGET static bool store_u8(uint8_t *restrict to, const float *from, int count, Affine affine)
{
    if (TOO_FEW(count))
        return portable_loops.store_u8(to, from, count, affine);
    Flags invalid = {0};
    affine.bias += 0.5f;
    if (LANES > 1 && count >= 4 * LANES) {
        const int last = count - 4 * LANES;
        for (ptrdiff_t i = 0; i < last; i += 4 * LANES)
            invalid = store_four(to + i, from + i, affine, invalid);
        return any_flag(store_four(to + last, from + last, affine, invalid));
    }
    EACH_VECTOR(i, count)
    {
        const Vector values = apply(load(from + i), affine);
        invalid = flag_nan(invalid, values, values);
        narrow_u8(to + i, limit(values, 0, UINT8_MAX));
    }
    return any_flag(invalid);
}

TARGET static bool store_u16(uint16_t *restrict to, const float *from, int count, Affine affine,
                             float max)
{
    if (TOO_FEW(count))
        return portable_loops.store_u16(to, from, count, affine, max);
    Flags invalid = {0};
    affine.bias += 0.5f;
    EACH_VECTOR(i, count)
    {
        const Vector values = apply(load(from + i), affine);
        invalid = flag_nan(invalid, values, values);
        narrow_u16(to + i, limit(values, 0, max));
    }
    return any_flag(invalid);
}

TARGET static bool map(float *restrict to, const float *from, int count, Affine affine)
{
    if (TOO_FEW(count))
        return portable_loops.map(to, from, count, affine);
    Flags invalid = {0};
    EACH_VECTOR(i, count)
    {
        const Vector values = apply(load(from + i), affine);
        invalid = flag_nan(invalid, values, values);
        store(to + i, values);
    }
    return any_flag(invalid);
}

TARGET static void clip(float *values, int count, float low, float high)
{
    if (TOO_FEW(count))
        portable_loops.clip(values, count, low, high);
    else
        EACH_VECTOR(i, count)
    store(values + i, limit(load(values + i), low, high));
}

TARGET static void add(float *restrict to, const float *from, int count, float weight)
{
    ptrdiff_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store(to + i, load(to + i) + load(from + i) * weight);
    for (; i < count; i++)
        to[i] += from[i] * weight;
}

TARGET static void mix(float *restrict to, const float *from, int stride, int count,
                       const Mix *restrict sum)
{
    const float *second = from + stride, *third = second + stride, *weights = sum->weights;
    const float a = weights[0], b = weights[1], c = weights[2], bias = sum->bias;
    const float low = sum->low, high = sum->high;
    if (TOO_FEW(count))
        portable_loops.mix(to, from, stride, count, sum);
    else
        EACH_VECTOR(i, count)
    store(to + i,
          limit(load(from + i) * a + load(second + i) * b + load(third + i) * c + bias, low, high));
}

/* Taps held in registers, which no store can disturb. */
typedef struct CubicTaps {
    Vector weights[CUBIC_TAPS];
} CubicTaps;

INLINE CubicTaps taps_of(const float *weights)
{
    return (CubicTaps){
        {splat(weights[0]), splat(weights[1]), splat(weights[2]), splat(weights[3])}};
}

INLINE Vector weigh(const CubicTaps *taps, Vector a, Vector b, Vector c, Vector d)
{
    const Vector *weights = taps->weights;
    return a * weights[0] + b * weights[1] + c * weights[2] + d * weights[3];
}

INLINE Vector weigh_run(const CubicTaps *taps, const float *from)
{
    return weigh(taps, load(from), load(from + 1), load(from + 2), load(from + 3));
}

TARGET static void blend_u8(float *restrict to, const uint8_t *const *rows, int count,
                            const float *weights)
{
    const uint8_t *a = rows[0], *b = rows[1], *c = rows[2], *d = rows[3];
    const CubicTaps taps = taps_of(weights);
    if (TOO_FEW(count))
        portable_loops.blend_u8(to, rows, count, weights);
    else
        EACH_VECTOR(i, count)
    store(to + i, weigh(&taps, widen_u8(a + i), widen_u8(b + i), widen_u8(c + i), widen_u8(d + i)));
}

TARGET static void blend_u16(float *restrict to, const uint16_t *const *rows, int count,
                             const float *weights)
{
    const uint16_t *a = rows[0], *b = rows[1], *c = rows[2], *d = rows[3];
    const CubicTaps taps = taps_of(weights);
    if (TOO_FEW(count))
        portable_loops.blend_u16(to, rows, count, weights);
    else
        EACH_VECTOR(i, count)
    store(to + i,
          weigh(&taps, widen_u16(a + i), widen_u16(b + i), widen_u16(c + i), widen_u16(d + i)));
}

TARGET static void filter(float *restrict to, const float *from, int count, const float *weights)
{
    const CubicTaps taps = taps_of(weights);
    if (TOO_FEW(count))
        portable_loops.filter(to, from, count, weights);
    else
        EACH_VECTOR(i, count)
    store(to + i, weigh_run(&taps, from + i));
}

TARGET static void twice(float *restrict to, const float *even, const float *odd, int pairs,
                         const float *weights)
{
    const CubicTaps first = taps_of(weights), second = taps_of(weights + CUBIC_TAPS);
    if (TOO_FEW(pairs))
        portable_loops.twice(to, even, odd, pairs, weights);
    else
        EACH_VECTOR(i, pairs)
    store_zipped(to + 2 * i, weigh_run(&first, even + i), weigh_run(&second, odd + i));
}

/* The compiler vectorises this well. */
TARGET static void halve(float *restrict to, const float *restrict from, int count,
                         const float *restrict weights)
{
    for (ptrdiff_t i = 0; i < count; i++) {
        float sum = from[2 * i] * weights[0];
        for (int tap = 1; tap < HALVING_TAPS; tap++)
            sum += from[2 * i + tap] * weights[tap];
        to[i] = sum;
    }
}

/* And these. */
TARGET static void split(float *restrict even, float *restrict odd, const float *restrict from,
                         int pairs)
{
    for (ptrdiff_t i = 0; i < pairs; i++) {
        even[i] = from[2 * i];
        odd[i] = from[2 * i + 1];
    }
}

TARGET static void weave(float *restrict to, const float *restrict even, const float *restrict odd,
                         int pairs)
{
    for (ptrdiff_t i = 0; i < pairs; i++) {
        to[2 * i] = even[i];
        to[2 * i + 1] = odd[i];
    }
}

const Loops NAME = {
    .load_u8 = load_u8,
    .load_u16 = load_u16,
    .store_u8 = store_u8,
    .store_u16 = store_u16,
    .map = map,
    .clip = clip,
    .add = add,
    .mix = mix,
    .blend_u8 = blend_u8,
    .blend_u16 = blend_u16,
    .filter = filter,
    .twice = twice,
    .halve = halve,
    .split = split,
    .weave = weave,
};
