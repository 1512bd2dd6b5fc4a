/* The matrix products, where most of the time goes. A block of lanes is multiplied by a panel of
 * outputs at a time, with all of their sums in registers. */
#pragma once

#include "execute/cpu/kernels/vector/finish.h"

/* A block is one bundle of narrow vectors, or several bundles of one vector each. */
enum { BUNDLE_VECTORS = BUNDLE / WIDTH };
_Static_assert(BUNDLE_VECTORS == 1 || (int)BUNDLE_VECTORS == MAX_BLOCK, "blocks are evenly spaced");

/* In weights. A deep network's come from the last cache, and the hardware stops at each page. */
enum { WEIGHTS_AHEAD = 256 };

/* One matrix against up to MAX_BLOCK vectors of lanes. It holds copies of all that it needs, since
 * the compiler must assume that storing a result changes anything behind a pointer. */
typedef struct Block {
    const float *const *rows;
    int depth;
    ptrdiff_t at, apart; /* the first vector's place in each row, and the distance to the next */
    Finish finish;
    Ints *scratch;
    Vec lane_units[MAX_BLOCK]; /* int16: what 1 stands for in each lane */

    /* These move on with each panel. */
    int output;
    ChannelsOut to;
    const float *weights, *bias, *units;
    const WeightPair *pairs;
} Block;

INLINE void store_finished(Block *block, Vec sums[PANEL][MAX_BLOCK], int outputs, int vectors,
                           Function function, bool is_packed)
{
    const Finish *finish = &block->finish;
    UNROLLED_FOR (int n = 0; n < outputs; n++) {
        const Vec slope = slope_of(finish, function, block->output + n);
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            sums[n][v] = finished(sums[n][v], finish, function, slope, is_packed);
        if (is_packed && n % 2 == 0)
            continue;
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            store(block->to.data + v * block->apart,
                  is_packed ? packed(sums[n - 1][v], sums[n][v], finish, function) : sums[n][v]);
        block->to.data += opaque(block->to.stride);
    }
}

/* For the last, narrow panel, which does not earn a copy of each activation for each width. */
__attribute__((noinline)) static void finish_stored(ChannelsOut to, ptrdiff_t apart, int first,
                                                    int outputs, int vectors, Finish finish)
{
    for (int n = 0; n < outputs; n++) {
        const Vec slope = slope_of(&finish, finish.function, first + n);
        for (int v = 0; v < vectors; v++) {
            float *lanes = to.data + v * apart, *own = lanes + n * to.stride;
            store(own, finished(load(own), &finish, finish.function, slope, packs(finish)));
            if (packs(finish) && n % 2)
                store(lanes + n / 2 * to.stride,
                      packed(load(own - to.stride), load(own), &finish, finish.function));
        }
    }
}

INLINE void store_panel(Block *block, Vec sums[PANEL][MAX_BLOCK], int outputs, int vectors,
                        WeightForm form)
{
    const ChannelsOut to = block->to;
    if (outputs == PANEL && form != FORM_PACKED) {
        FOR_FINISH(block->finish, store_finished, block, sums, outputs, vectors);
    } else {
        store_finished(block, sums, outputs, vectors, FUNCTION_NONE, false);
        if (form != FORM_PACKED && block->finish.function != FUNCTION_NONE)
            finish_stored(to, block->apart, block->output, outputs, vectors, block->finish);
    }
    block->bias += outputs;
    block->output += outputs;
}

INLINE void panel_f32(Block *block, int outputs, int vectors)
{
    Vec sums[PANEL][MAX_BLOCK];
    UNROLLED_FOR (int n = 0; n < outputs; n++)
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            sums[n][v] = splat(block->bias[n]);

    const float *const *row = block->rows, *const *end = row + block->depth;
    do {
        Vec inputs[MAX_BLOCK];
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            inputs[v] = load(*row + block->at + v * block->apart);
        __builtin_prefetch(block->weights + WEIGHTS_AHEAD);
        UNROLLED_FOR (int n = 0; n < outputs; n++)
            UNROLLED_FOR (int v = 0; v < vectors; v++)
                sums[n][v] = fused(splat(block->weights[n]), inputs[v], sums[n][v]);
        block->weights += outputs;
    } while (++row < end);
    store_panel(block, sums, outputs, vectors, FORM_F32);
}

#ifdef HAS_INT16

/* Fills the scratch with [pair of rows][vector], each lane holding the pair as two int16.
 *
 * A lane's scale is the power of two that brings the Euclidean norm of its rows just under 2^15. So
 * no value can leave int16, no sum can leave int32 (see matrices.c), and a pixel's result depends
 * on its own inputs alone. */
INLINE void quantise(Block *block, int vectors)
{
    const float *const *rows = block->rows;
    const int depth = block->depth;
    const ptrdiff_t at = block->at, apart = block->apart;

    /* Two sums for each vector, to hide the latency of the additions. */
    Vec even[MAX_BLOCK], odd[MAX_BLOCK], scales[MAX_BLOCK];
    UNROLLED_FOR (int v = 0; v < vectors; v++) {
        const Vec last = depth % 2 ? load(rows[depth - 1] + at + v * apart) : splat(0);
        even[v] = last * last;
        odd[v] = splat(0x1p-100f);
    }
    for (int k = 0; k + 1 < depth; k += 2) {
        UNROLLED_FOR (int v = 0; v < vectors; v++) {
            const Vec a = load(rows[k] + at + v * apart), b = load(rows[k + 1] + at + v * apart);
            even[v] = fused(a, a, even[v]);
            odd[v] = fused(b, b, odd[v]);
        }
    }
    UNROLLED_FOR (int v = 0; v < vectors; v++) {
        const Vec squares = (even[v] + odd[v]) * 1.01f;
        const Bits half_exponent = (((Bits)squares + (1 << 23)) >> 24) << 23;
        scales[v] = (Vec)((205 << 23) - half_exponent);
        /* The product with zero carries a NaN or an overflow on to the result. */
        block->lane_units[v] = fused(squares, splat(0), (Vec)((49 << 23) + half_exponent));
    }

    Ints *to = block->scratch;
    for (int k = 0; k < depth; k += 2) {
        /* The weight that pairs with an odd last row is zero. */
        const float *first = rows[k] + at, *second = rows[k + 1 < depth ? k + 1 : k] + at;
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            *to++ = (Ints)pack_pairs(fused(load(first + v * apart), scales[v], splat(ROUNDER)),
                                     fused(load(second + v * apart), scales[v], splat(ROUNDER)));
    }
}

INLINE void add_products(Block *block, Pairs sums[PANEL][MAX_BLOCK], const Pairs inputs[MAX_BLOCK],
                         int outputs, int vectors)
{
    __builtin_prefetch(block->pairs + WEIGHTS_AHEAD);
    UNROLLED_FOR (int n = 0; n < outputs; n++) {
        int32_t pair;
        memcpy(&pair, block->pairs + n, sizeof pair);
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            sums[n][v] = add_pair_products(sums[n][v], inputs[v], (Pairs)((Ints){0} + pair));
    }
    block->pairs += outputs;
}

INLINE void panel_pairs(Block *block, int outputs, int vectors, WeightForm form)
{
    Pairs sums[PANEL][MAX_BLOCK], inputs[MAX_BLOCK];
    UNROLLED_FOR (int n = 0; n < outputs; n++)
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            sums[n][v] = (Pairs){0};

    if (form == FORM_PACKED) {
        const float *const *row = block->rows, *const *end = row + block->depth / 2;
        do {
            UNROLLED_FOR (int v = 0; v < vectors; v++)
                inputs[v] = (Pairs)load(*row + block->at + v * block->apart);
            add_products(block, sums, inputs, outputs, vectors);
        } while (++row < end);
    } else {
        /* Each panel asks for half of the next matrix's rows, which `quantise` would wait for. */
        const float *const *ahead = block->rows + block->output / PANEL % 2 * (block->depth / 2);
        const Pairs *row = (Pairs *)block->scratch, *end = row + (block->depth + 1) / 2 * vectors;
        do {
            UNROLLED_FOR (int v = 0; v < vectors; v++) {
                inputs[v] = row[v];
                __builtin_prefetch(*ahead + block->at + v * block->apart + BUNDLE);
            }
            ahead++;
            add_products(block, sums, inputs, outputs, vectors);
        } while ((row += vectors) < end);
    }

    Vec results[PANEL][MAX_BLOCK];
    UNROLLED_FOR (int n = 0; n < outputs; n++) {
        UNROLLED_FOR (int v = 0; v < vectors; v++) {
            Vec sum = __builtin_convertvector((Ints)sums[n][v], Vec);
            if (form == FORM_INT16)
                sum *= block->lane_units[v];
            results[n][v] = fused(sum, splat(block->units[n]), splat(block->bias[n]));
        }
    }
    block->units += outputs;
    store_panel(block, results, outputs, vectors, form);
}

#endif

INLINE void multiply_panel(Block *block, int outputs, int vectors, WeightForm form)
{
    if (form == FORM_F32)
        panel_f32(block, outputs, vectors);
#ifdef HAS_INT16
    else
        panel_pairs(block, outputs, vectors, form);
#endif
}

INLINE void multiply_block(const Product *whole, ptrdiff_t at, int vectors, WeightForm form)
{
    const Product product = *whole;
    const Matrices matrices = *product.matrices;
    Block block = {
        .rows = product.rows,
        .depth = matrices.depth,
        .apart = BUNDLE_VECTORS == 1 ? product.bundle_stride : WIDTH,
        .finish = product.finish,
        .scratch = product.scratch,
        .weights = matrices.weights,
        .bias = matrices.bias,
        .units = matrices.units,
        .pairs = matrices.pairs,
    };
    for (int m = 0; m < matrices.count; m++) {
        block.at = at + m * BUNDLE;
        block.to = (ChannelsOut){product.to.data + block.at, product.to.stride};
        block.output = 0;
#ifdef HAS_INT16
        if (form == FORM_INT16)
            quantise(&block, vectors);
#endif
        int left = matrices.outputs;
        for (; left >= PANEL; left -= PANEL)
            multiply_panel(&block, PANEL, vectors, form);
        if (left == 0)
            continue;
        UNROLLED_FOR (int rest = 1; rest < PANEL; rest++)
            if (left == rest)
                multiply_panel(&block, rest, vectors, form);
    }
}

INLINE void multiply(const Product *product, WeightForm form)
{
    for (int done = 0, total = product->bundles * BUNDLE_VECTORS; done < total;) {
        const int left = total - done;
        /* A block of one vector is bound by loads, so four go as two and two. */
        const int vectors = MAX_BLOCK == 3 && left == 4 ? 2 : left < MAX_BLOCK ? left : MAX_BLOCK;
        UNROLLED_FOR (int size = BUNDLE_VECTORS; size <= MAX_BLOCK; size += BUNDLE_VECTORS)
            if (vectors == size)
                multiply_block(product, done / BUNDLE_VECTORS * product->bundle_stride, size, form);
        done += vectors;
    }
}

static void multiply_f32(const Product *product)
{
    multiply(product, FORM_F32);
}

#ifdef HAS_INT16
static void multiply_int16(const Product *product)
{
    multiply(product, FORM_INT16);
}

static void multiply_packed(const Product *product)
{
    multiply(product, FORM_PACKED);
}
#endif
