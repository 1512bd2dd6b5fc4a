#include "picture/loops/loops.h"

#include <stddef.h>

const Loops *loops_at(int index)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512bw") && index-- == 0)
        return &avx512_loops;
    if (__builtin_cpu_supports("avx2") && index-- == 0)
        return &avx2_loops;
#endif
    return index == 0 ? &portable_loops : NULL;
}
