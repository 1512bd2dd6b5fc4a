/* AArch64's NEON. See vector/common.h. */
#pragma once

#include <arm_neon.h>
#include <stddef.h>

#include "execute/cpu/kernels/vector/inline.h"

enum { WIDTH = 4, PANEL = 6, MAX_BLOCK = 4 };

typedef float32x4_t Vec;

INLINE Vec splat(float value)
{
    return vdupq_n_f32(value);
}
INLINE Vec fused(Vec a, Vec b, Vec c)
{
    return vfmaq_f32(c, a, b);
}
INLINE Vec square_root(Vec x)
{
    return vsqrtq_f32(x);
}
INLINE Vec nearest_whole(Vec x)
{
    return vrndnq_f32(x);
}
INLINE Vec at_most(Vec limit, Vec x)
{
    return vminq_f32(limit, x);
}
INLINE Vec at_least(Vec limit, Vec x)
{
    return vmaxq_f32(limit, x);
}
INLINE Vec prelu(Vec x, Vec slope)
{
    return vbslq_f32(vcltzq_f32(x), x * slope, x);
}
INLINE Vec rough_divide(Vec above, Vec below)
{
    return above / below;
}

INLINE void transpose_quads(Vec v[4])
{
    const float32x4x2_t even = vzipq_f32(v[0], v[2]), odd = vzipq_f32(v[1], v[3]);
    v[0] = vzip1q_f32(even.val[0], odd.val[0]);
    v[1] = vzip2q_f32(even.val[0], odd.val[0]);
    v[2] = vzip1q_f32(even.val[1], odd.val[1]);
    v[3] = vzip2q_f32(even.val[1], odd.val[1]);
}

INLINE Vec load_quads(const float *from, ptrdiff_t stride)
{
    (void)stride;
    return vld1q_f32(from);
}

INLINE void store_quads(float *to, ptrdiff_t stride, Vec value)
{
    (void)stride;
    vst1q_f32(to, value);
}

/* Only with the dot product instructions does int8 fill more lanes than f32. */
#ifdef __ARM_FEATURE_DOTPROD
#define HAS_INT8

/* They take two signed operands, or two unsigned ones. */
enum { QUAD_PANEL = PANEL, OPERAND_SHIFT = 128 };

typedef int32x4_t Quads;

INLINE Quads as_operand(Quads bytes)
{
    return (Quads)((uint8x16_t)bytes ^ 0x80);
}

INLINE Quads add_quad_products(Quads sum, Quads bytes, Quads weights)
{
    return vdotq_s32(sum, (int8x16_t)bytes, (int8x16_t)weights);
}
#endif
