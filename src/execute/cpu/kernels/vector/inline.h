#pragma once

/* Kernels are specialised by calling inlined functions with constants, and unrolling the loops over
 * those, so that their arrays become registers. */
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED_FOR(...) _Pragma("GCC unroll 12") for (__VA_ARGS__)
