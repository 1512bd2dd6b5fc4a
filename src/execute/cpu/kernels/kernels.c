#include "execute/cpu/kernels/kernels.h"

#ifdef __x86_64__
#include <pmmintrin.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

const Kernels *kernels_at(int index)
{
    const Kernels *usable[4];
    int count = 0;
#if defined(__x86_64__)
    /* These also check that the system saves the wide registers. */
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") &&
                        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    if (avx512 && __builtin_cpu_supports("avx512vnni"))
        usable[count++] = &kernels_avx512_vnni;
    if (avx512)
        usable[count++] = &kernels_avx512;
    if (avx2)
        usable[count++] = &kernels_avx2;
#elif defined(__aarch64__)
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        usable[count++] = &kernels_neon_dot;
    usable[count++] = &kernels_neon;
#endif
    usable[count++] = &kernels_c;
    return index < count ? usable[index] : NULL;
}

void kernels_flush_denormals(void)
{
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
}
