#include "execute/cpu/kernels/avx512/primitives.h"

#include "execute/cpu/kernels/avx512/tanh.h"

#include "execute/cpu/kernels/vector/table.h"

/* Without VNNI, int16 saves no arithmetic: only loads, and half the weights' room in the cache. */
const Kernels kernels_avx512 = {VECTOR_KERNELS,         INT16_KERNELS,      INT8_KERNELS,
                                .name = "avx512",       .int16_cost = 0.8f, .int8_cost = 0.8f,
                                .int8_pair_limit = 128, .spill_cost = 0.3f};
