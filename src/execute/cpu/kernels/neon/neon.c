#include "execute/cpu/kernels/neon/primitives.h"

#include "execute/cpu/kernels/vector/table.h"

/* No int16: a widening multiply-add fills four lanes, as an f32 one does. */
const Kernels kernels_neon = {VECTOR_KERNELS, .name = "neon", .spill_cost = 0.15f};
