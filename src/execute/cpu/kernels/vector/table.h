/* Every vector kernel, for the instruction set whose primitives were included before this. */
#pragma once

#include "execute/cpu/kernels/vector/multiply.h"
#include "execute/cpu/kernels/vector/pointwise.h"
#include "execute/cpu/kernels/vector/shuffle.h"
#include "execute/cpu/kernels/vector/tiles.h"

#define VECTOR_KERNELS                                                                  \
    .panels[FORM_F32] = PANEL, .block_bundles = MAX_BLOCK / BUNDLE_VECTORS,             \
    .multiply[FORM_F32] = multiply_f32, .multiply_tiles[FORM_F32] = multiply_tiles_f32, \
    .enter_tiles = enter_tiles, .leave_tiles = leave_tiles, .activate = activate,       \
    .combine = combine, .interleave = interleave, .deinterleave = deinterleave

#define INT16_KERNELS                                                                           \
    .panels[FORM_INT16] = PAIR_PANEL, .panels[FORM_PACKED] = PAIR_PANEL,                        \
    .multiply[FORM_INT16] = multiply_int16, .multiply_tiles[FORM_INT16] = multiply_tiles_int16, \
    .multiply_tiles[FORM_PACKED] = multiply_tiles_packed, .enter_packed = enter_packed,         \
    .leave_sums = leave_sums

#define INT8_KERNELS \
    .panels[FORM_INT8] = QUAD_PANEL, .multiply[FORM_INT8] = multiply_int8, .make_bytes = make_bytes
