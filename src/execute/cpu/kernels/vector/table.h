/* Every vector kernel, for the instruction set whose primitives were included before this. */
#pragma once

#include "execute/cpu/kernels/vector/multiply.h"
#include "execute/cpu/kernels/vector/pointwise.h"
#include "execute/cpu/kernels/vector/shuffle.h"
#include "execute/cpu/kernels/vector/tiles.h"

#define VECTOR_KERNELS                                                                          \
    .panel = PANEL, .block_bundles = MAX_BLOCK / BUNDLE_VECTORS,                                \
    .multiply[FORM_F32] = multiply_f32, .enter_tiles = enter_tiles, .leave_tiles = leave_tiles, \
    .activate = activate, .combine = combine, .interleave = interleave,                         \
    .deinterleave = deinterleave

#define INT16_KERNELS                                                                 \
    .multiply[FORM_INT16] = multiply_int16, .multiply[FORM_PACKED] = multiply_packed, \
    .enter_packed = enter_packed
