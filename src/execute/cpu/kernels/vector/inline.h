/* How the vector kernels are specialised. They call inlined functions with constants, and unroll
 * the loops over those, so that their arrays become registers. */
#pragma once

#ifdef EMULATED /* where each instruction is a loop, and compiling all the copies would take \
                   minutes */
#define INLINE static inline
#define UNROLLED_FOR(...) for (__VA_ARGS__)
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED_FOR(...) _Pragma("GCC unroll 12") for (__VA_ARGS__)
#endif
