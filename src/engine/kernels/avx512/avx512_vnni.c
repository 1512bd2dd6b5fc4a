#include "engine/kernels/avx512/primitives.h"

#include "engine/kernels/vector/table.h"

const Kernels kernels_avx512_vnni = {VECTOR_KERNELS, .name = "avx512",
                                     .multiply_int16 = multiply_int16, .int16_cost = 0.5f};
