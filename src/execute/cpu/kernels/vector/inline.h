/* How the vector kernels are specialised. They call inlined functions with constants, and unroll
 * the loops over those, so that their arrays become registers. */
#pragma once

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED_FOR(...) _Pragma("GCC unroll 12") for (__VA_ARGS__)
