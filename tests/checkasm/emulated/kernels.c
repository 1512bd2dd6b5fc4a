/* In place of the engine's list, which asks the CPU. */
#include "execute/cpu/kernels/kernels.h"

const Kernels *kernels_at(int index)
{
    return index == 0 ? &kernels_avx512_vnni : index == 1 ? &kernels_avx512 : NULL;
}

void kernels_flush_denormals(void)
{
}
