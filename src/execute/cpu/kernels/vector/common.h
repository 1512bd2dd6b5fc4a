/* The vector kernels are written once, in this folder, and compiled for each instruction set.
 * Its own folder first defines:
 *
 *   WIDTH, Vec          lanes in a register, and its type
 *   PANEL, MAX_BLOCK    a product keeps PANEL x MAX_BLOCK sums in registers
 *   splat, fused        a constant; a * b + c
 *   square_root, nearest_whole    ties go to the even integer
 *   at_most, at_least   min and max of (limit, x); NaN when x is
 *   prelu, rough_divide the quotient to 14 bits
 *   transpose_quads     a 4x4 transposition within each 128 bits
 *   load_quads, store_quads    128 bits at a time, a stride apart
 *
 * and where int16 can pay, HAS_INT16 and:
 *
 *   Pairs, Halves       a register as pairs of int16, and as single ones, typed unsigned so
 *                       that their sums may wrap
 *   PAIR_PANEL          as PANEL, and no larger
 *   PAIR_RUN            pairs for each turn of a product's loop: 1 or 4
 *   pack_pairs          the low halves of two registers, as one
 *   round_pairs         two registers of floats, rounded and saturated, as one
 *   larger_halves, pair_products, add_pair_products
 *   times_fraction      x * fraction / 2^15, rounded
 *   packed_tanh, TANH_STEPS    from int16 in so many steps to 1, to PACKED_LEVELS
 *
 * and where int8 can, HAS_INT8 and:
 *
 *   Quads, QUAD_PANEL   a register as four bytes to a lane; as PANEL, and no larger
 *   add_quad_products   of bytes that have been through as_operand, and signed weights
 *   as_operand, OPERAND_SHIFT    takes this much off each byte */
#pragma once

#include <stdint.h>
#include <string.h>

#include "execute/cpu/kernels/kernels.h"

typedef uint32_t Bits __attribute__((vector_size(sizeof(Vec))));
typedef int32_t Ints __attribute__((vector_size(sizeof(Vec))));

/* Adding this rounds a float under 2^22 to an integer, which the sum's low bits then hold. */
#define ROUNDER 0x1.8p23f

INLINE Vec load(const float *from)
{
    Vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

/* Stops the compiler from loading a value again for each use. */
INLINE Vec in_register(Vec value)
{
#if defined(__x86_64__) && !defined(EMULATED)
    __asm__ volatile("" : "+v"(value));
#endif
    return value;
}

INLINE void store(float *to, Vec value)
{
    *(Vec *)to = value;
}

#ifdef HAS_INT16
INLINE Halves halves(short value)
{
    return (Halves){0} + (unsigned short)value;
}
#endif

/* Each lane of `mask` is all ones or all zeros. */
INLINE Vec choose(Ints mask, Vec when_set, Vec otherwise)
{
    return (Vec)((mask & (Ints)when_set) | (~mask & (Ints)otherwise));
}

/* Hides a value from the compiler, which would otherwise work out every address that follows from
 * it in advance, and keep them all on the stack. */
INLINE ptrdiff_t opaque(ptrdiff_t offset)
{
    __asm__ volatile("" : "+r"(offset));
    return offset;
}
