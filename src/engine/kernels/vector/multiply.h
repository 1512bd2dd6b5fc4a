/* The matrix products, where nearly all the time goes. */
#pragma once

#include "engine/kernels/vector/common.h"

/* One matrix against up to MAX_BLOCK vectors of lanes. */
typedef struct Block {
    const Product *product;
    ptrdiff_t at;         /* of the lanes, within each row */
    size_t first_output;  /* counted over all the matrices */
    Vec units[MAX_BLOCK]; /* int16: what 1 stands for in each lane */
} Block;

INLINE void panel_f32(const Block *block, int output, int outputs, int vectors)
{
    const Product *product = block->product;
    const Matrices *matrices = product->matrices;
    const size_t first = block->first_output + output;
    const float *weights = matrices->weights + first * matrices->depth;
    const ptrdiff_t at = block->at;

    Vec sums[PANEL][MAX_BLOCK];
    UNROLLED for (int n = 0; n < outputs; n++) UNROLLED for (int v = 0; v < vectors; v++)
        sums[n][v] = splat(matrices->bias[first + n]);

    const float *const *row = product->rows, *const *end = row + matrices->depth;
    do {
        Vec inputs[MAX_BLOCK];
        UNROLLED for (int v = 0; v < vectors; v++) inputs[v] = load(*row + at + v * WIDTH);
        UNROLLED for (int n = 0; n < outputs; n++) UNROLLED for (int v = 0; v < vectors; v++)
            sums[n][v] = fused(splat(weights[n]), inputs[v], sums[n][v]);
        weights += outputs;
    } while (++row < end);

    const ptrdiff_t stride = product->to.stride;
    float *to = product->to.data + output * stride + at;
    UNROLLED for (int n = 0; n < outputs; n++, to += stride)
        UNROLLED for (int v = 0; v < vectors; v++) store(to + v * WIDTH, sums[n][v]);
}

#ifdef HAS_INT16

/* Fills the scratch with [pair of rows][vector], each lane holding the pair as two int16.
 *
 * A lane's scale is the power of two that brings the Euclidean norm of its rows just under 2^15. So
 * no value can leave int16, no sum can leave int32 (see matrices.c), and a pixel's result depends
 * on its own inputs alone. */
INLINE void quantise(Block *block, int vectors)
{
    const float *const *rows = block->product->rows;
    const int depth = block->product->matrices->depth;
    const ptrdiff_t at = block->at;

    /* Two sums for each vector, to hide the latency of the additions. */
    Vec even[MAX_BLOCK], odd[MAX_BLOCK], scales[MAX_BLOCK];
    UNROLLED for (int v = 0; v < vectors; v++)
    {
        const Vec last = depth % 2 ? load(rows[depth - 1] + at + v * WIDTH) : splat(0);
        even[v] = last * last;
        odd[v] = splat(0x1p-100f);
    }
    for (int k = 0; k + 1 < depth; k += 2) {
        UNROLLED for (int v = 0; v < vectors; v++)
        {
            const Vec a = load(rows[k] + at + v * WIDTH), b = load(rows[k + 1] + at + v * WIDTH);
            even[v] = fused(a, a, even[v]);
            odd[v] = fused(b, b, odd[v]);
        }
    }
    UNROLLED for (int v = 0; v < vectors; v++)
    {
        const Vec squares = (even[v] + odd[v]) * 1.01f;
        const Bits half_exponent = (((Bits)squares + (1 << 23)) >> 24) << 23;
        scales[v] = (Vec)((205 << 23) - half_exponent);
        /* The product with zero carries a NaN or an overflow on to the result. */
        block->units[v] = fused(squares, splat(0), (Vec)((49 << 23) + half_exponent));
    }

    Ints *to = block->product->scratch;
    for (int k = 0; k < depth; k += 2) {
        /* The weight that pairs with an odd last row is zero. */
        const float *first = rows[k] + at, *second = rows[k + 1 < depth ? k + 1 : k] + at;
        UNROLLED for (int v = 0; v < vectors; v++) *to++ =
            (Ints)pack_pairs(fused(load(first + v * WIDTH), scales[v], splat(ROUNDER)),
                             fused(load(second + v * WIDTH), scales[v], splat(ROUNDER)));
    }
}

INLINE void panel_int16(const Block *block, int output, int outputs, int vectors)
{
    const Product *product = block->product;
    const Matrices *matrices = product->matrices;
    const int pair_count = (matrices->depth + 1) / 2;
    const size_t first = block->first_output + output;
    const WeightPair *weights = matrices->pairs + first * pair_count;

    Pairs sums[PANEL][MAX_BLOCK];
    UNROLLED for (int n = 0; n < outputs; n++) UNROLLED for (int v = 0; v < vectors; v++)
        sums[n][v] = (Pairs){0};

    const Pairs *row = product->scratch, *end = row + pair_count * vectors;
    do {
        Pairs inputs[MAX_BLOCK];
        UNROLLED for (int v = 0; v < vectors; v++) inputs[v] = row[v];
        UNROLLED for (int n = 0; n < outputs; n++)
        {
            int32_t pair;
            memcpy(&pair, &weights[n], sizeof pair);
            UNROLLED for (int v = 0; v < vectors; v++) sums[n][v] =
                add_pair_products(sums[n][v], inputs[v], (Pairs)((Ints){0} + pair));
        }
        weights += outputs;
    } while ((row += vectors) < end);

    const ptrdiff_t stride = product->to.stride;
    const float *units = matrices->units + first, *bias = matrices->bias + first;
    float *to = product->to.data + output * stride + block->at;
    UNROLLED for (int n = 0; n < outputs; n++, to += stride)
    {
        const Vec unit = splat(units[n]), offset = splat(bias[n]);
        UNROLLED for (int v = 0; v < vectors; v++)
        {
            const Vec sum = __builtin_convertvector((Ints)sums[n][v], Vec) * block->units[v];
            store(to + v * WIDTH, fused(sum, unit, offset));
        }
    }
}

#endif

INLINE void multiply_panel(const Block *block, int output, int outputs, int vectors, bool int16)
{
    if (!int16)
        panel_f32(block, output, outputs, vectors);
#ifdef HAS_INT16
    else
        panel_int16(block, output, outputs, vectors);
#endif
}

INLINE void multiply_block(const Product *product, int lane, int vectors, bool int16)
{
    const int outputs = product->matrices->outputs;
    for (int m = 0; m < product->matrices->count; m++) {
        Block block;
        block.product = product;
        block.at = m * product->step + lane;
        block.first_output = (size_t)m * outputs;
#ifdef HAS_INT16
        if (int16)
            quantise(&block, vectors);
#endif
        int output = 0;
        for (; output + PANEL <= outputs; output += PANEL)
            multiply_panel(&block, output, PANEL, vectors, int16);
        UNROLLED for (int rest = 1; rest < PANEL; rest++) if (outputs - output == rest)
            multiply_panel(&block, output, rest, vectors, int16);
    }
}

INLINE void multiply(const Product *product, bool int16)
{
    enum { RUN_VECTORS = RUN / WIDTH };
    for (int done = 0, total = product->runs * RUN_VECTORS; done < total;) {
        const int left = total - done;
        /* A block of one vector is bound by loads, so four go as two and two. */
        const int vectors = MAX_BLOCK == 3 && left == 4 ? 2 : left < MAX_BLOCK ? left : MAX_BLOCK;
        UNROLLED for (int size = RUN_VECTORS; size <= MAX_BLOCK;
                      size += RUN_VECTORS) if (vectors == size)
            multiply_block(product, done * WIDTH, size, int16);
        done += vectors;
    }
}

static void multiply_f32(const Product *product)
{
    multiply(product, false);
}

#ifdef HAS_INT16
static void multiply_int16(const Product *product)
{
    multiply(product, true);
}
#endif
