#define HAS_VNNI
#include "execute/cpu/kernels/avx512/primitives.h"

#include "execute/cpu/kernels/avx512/tanh.h"

#include "execute/cpu/kernels/vector/table.h"

const Kernels kernels_avx512_vnni = {VECTOR_KERNELS,    INT16_KERNELS,      INT8_KERNELS,
                                     .name = "avx512",  .int16_cost = 0.5f, .int8_cost = 0.25f,
                                     .spill_cost = 0.1f};
