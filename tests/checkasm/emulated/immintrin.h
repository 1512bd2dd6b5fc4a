/* Stands in for the compiler's header, so that the AVX-512 kernels can be checked on any x86 CPU.
 * SIMDe does what each instruction would; the few that it lacks are here. */
#pragma once

#include <math.h>

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_NATIVE
#include <simde/x86/avx512.h>

#define EMULATED

#define _MM_FROUND_NO_EXC SIMDE_MM_FROUND_NO_EXC
#define _mm512_zextps128_ps512 simde_mm512_castps128_ps512 /* only where the rest is filled in */
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16

static inline __m512 _mm512_rcp14_ps(__m512 x)
{
    return (1 - 0x1p-15f) / x; /* with half of the largest error */
}

static inline __m512i _mm512_cvtps_epi32(__m512 x)
{
    int32_t whole[16];
    for (int i = 0; i < 16; i++)
        whole[i] = fabsf(x[i]) < 0x1p31f ? (int32_t)lrintf(x[i]) : INT32_MIN;
    return simde_mm512_loadu_si512(whole);
}
