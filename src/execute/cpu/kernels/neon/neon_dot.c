#include "execute/cpu/kernels/neon/primitives.h"

#include "execute/cpu/kernels/vector/table.h"

const Kernels kernels_neon_dot = {VECTOR_KERNELS, INT8_KERNELS, .name = "neon", .int8_cost = 0.25f,
                                  .spill_cost = 0.15f};
