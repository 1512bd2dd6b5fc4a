#include "execute/cpu/kernels/avx2/primitives.h"

#include "execute/cpu/kernels/avx2/tanh.h"

#include "execute/cpu/kernels/vector/table.h"

/* The additions can use a port that multiplications cannot. */
const Kernels kernels_avx2 = {VECTOR_KERNELS,         INT16_KERNELS,      INT8_KERNELS,
                              .name = "avx2",         .int16_cost = 0.7f, .int8_cost = 0.65f,
                              .int8_pair_limit = 128, .spill_cost = 0.15f};
