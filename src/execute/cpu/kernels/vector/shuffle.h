/* Between pixels in their natural order and rows stored by phase. */
#pragma once

#include "execute/cpu/kernels/vector/common.h"

static void interleave(float *to, ptrdiff_t stride, const float *const from[PHASES], int bundles)
{
    for (int i = 0; i < bundles * BUNDLE; i += WIDTH) {
        Vec quads[PHASES];
        UNROLLED_FOR (int s = 0; s < PHASES; s++)
            quads[s] = load(from[s] + i);
        transpose_quads(quads);
        UNROLLED_FOR (int s = 0; s < PHASES; s++)
            store_quads(to + (i + s) * stride, PHASES * stride, quads[s]);
    }
}

static void deinterleave(float *const to[PHASES], const float *from, ptrdiff_t stride, int bundles)
{
    for (int i = 0; i < bundles * BUNDLE; i += WIDTH) {
        Vec quads[PHASES];
        UNROLLED_FOR (int s = 0; s < PHASES; s++)
            quads[s] = load_quads(from + (i + s) * stride, PHASES * stride);
        transpose_quads(quads);
        UNROLLED_FOR (int s = 0; s < PHASES; s++)
            store(to[s] + i, quads[s]);
    }
}
