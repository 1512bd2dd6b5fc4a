/* Built without contraction into fused multiply-adds, which would make results depend on the CPU.
 */
#include "picture/loops.h"

#include <math.h>
#include <stddef.h>

#define INLINE static inline __attribute__((always_inline))

/* NaN gives `low`. */
INLINE float limit(float value, float low, float high)
{
    value = value > low ? value : low;
    return value < high ? value : high;
}

INLINE float weigh(const float *values, const float *weights)
{
    return values[0] * weights[0] + values[1] * weights[1] + values[2] * weights[2] +
           values[3] * weights[3];
}

INLINE void stretch_by(float *restrict to, const float *restrict from, int groups, int factor,
                       const int *restrict starts, const float *restrict weights)
{
    for (ptrdiff_t i = 0; i < groups; i++)
        for (int phase = 0; phase < factor; phase++)
            to[i * factor + phase] = weigh(from + starts[phase] + i, weights + phase * CUBIC_TAPS);
}

#define NAME(name) name##_baseline
#define TARGET
#include "picture/loops_template.h"

#ifdef __x86_64__
#define NAME(name) name##_avx2
#define TARGET __attribute__((target("avx2")))
#include "picture/loops_template.h"

#define NAME(name) name##_avx512
#define TARGET __attribute__((target("avx512f,avx512bw,avx512vl")))
#include "picture/loops_template.h"
#endif

const Loops *loops_at(int index)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") && index-- == 0)
        return &loops_avx512;
    if (__builtin_cpu_supports("avx2") && index-- == 0)
        return &loops_avx2;
#endif
    return index == 0 ? &loops_baseline : NULL;
}
