/* Every vector kernel, for the instruction set whose primitives were included before this. */
#pragma once

#include "engine/kernels/vector/multiply.h"
#include "engine/kernels/vector/pointwise.h"
#include "engine/kernels/vector/shuffle.h"
#include "engine/kernels/vector/tiles.h"

#define VECTOR_KERNELS                                                                   \
    .panel = PANEL, .block_runs = MAX_BLOCK / RUN_VECTORS, .multiply_f32 = multiply_f32, \
    .enter_tiles = enter_tiles, .leave_tiles = leave_tiles, .activate = activate,        \
    .combine = combine, .interleave = interleave, .deinterleave = deinterleave
