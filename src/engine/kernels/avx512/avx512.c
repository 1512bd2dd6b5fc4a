#include "engine/kernels/avx512/primitives.h"

#include "engine/kernels/vector/table.h"

/* Two products take a multiplication and an addition, on the same ports as two fused f32 ones. */
const Kernels kernels_avx512 = {VECTOR_KERNELS, .name = "avx512", .multiply_int16 = multiply_int16,
                                .int16_cost = 1};
