/* The matrix products, where most of the time goes. A block of lanes is multiplied by a panel of
 * outputs at a time, with all of their sums in registers. */
#pragma once

#include "execute/cpu/kernels/vector/finish.h"

/* A block is one bundle of narrow vectors, or several bundles of one vector each. */
enum { BUNDLE_VECTORS = BUNDLE / WIDTH };
_Static_assert(BUNDLE_VECTORS == 1 || (int)BUNDLE_VECTORS == MAX_BLOCK, "blocks are evenly spaced");

/* In weights. A deep network's come from the last cache, and the hardware stops at each page. */
enum { WEIGHTS_AHEAD = 256 };
enum { CACHED_TILES = 12 }; /* of 2.3 KB each, in a cache of 32 */

/* One matrix against up to MAX_BLOCK vectors of lanes. It holds copies of all that it needs, since
 * the compiler must assume that storing a result changes anything behind a pointer. */
typedef struct Block {
    /* Constants in each copy of the code. */
    WeightForm form;
    bool is_tiled;
    int vectors;
    ptrdiff_t apart; /* from one vector to the next */

    const float *const *rows; /* of a Product, to be read from `at` on */
    ptrdiff_t at;
    const float *point; /* of a TileProduct, in the first channel; the stride is that of `to` */
    int depth;
    int lowest;
    Finish finish;
    Vec *scratch;
    Vec lane_units[MAX_BLOCK]; /* FORM_INT16: what 1 stands for in each lane */

    /* These move on with each panel. */
    int output;
    ChannelsOut to;
    const float *weights, *bias, *units;
    const WeightPair *pairs;
    const WeightQuad *quads;
    const int32_t *totals;
} Block;

INLINE const float *row_of(const Block *block, ptrdiff_t k)
{
    return block->is_tiled ? block->point + k * block->to.stride : block->rows[k] + block->at;
}

INLINE void store_finished(Block *block, Vec sums[PANEL][MAX_BLOCK], int outputs, Function function,
                           bool is_packed)
{
    const Finish *finish = &block->finish;
    const float gain = finish_gain(finish, function, is_packed);
    const Levels levels = levels_of(finish, function, is_packed);
    UNROLLED_FOR (int n = 0; n < outputs; n++) {
        const Vec slope = slope_of(finish, function, block->output + n);
        UNROLLED_FOR (int v = 0; v < block->vectors; v++) {
            if (is_packed) /* the others may be integers, which even a gain of 1 could change */
                sums[n][v] *= gain;
            sums[n][v] = finished(sums[n][v], finish, function, slope, is_packed);
        }
        if (is_packed && n % 2 == 0)
            continue;
        UNROLLED_FOR (int v = 0; v < block->vectors; v++)
            store(block->to.data + v * block->apart,
                  is_packed ? packed(sums[n - 1][v], sums[n][v], function, levels) : sums[n][v]);
        block->to.data += block->is_tiled ? block->to.stride : opaque(block->to.stride);
    }
}

/* For a last, narrow panel that does not earn a copy of each activation. */
__attribute__((noinline)) static void finish_stored(ChannelsOut to, ptrdiff_t apart, int first,
                                                    int outputs, int vectors, Finish finish)
{
    const Function function = finish.function;
    const float gain = finish_gain(&finish, function, packs(finish));
    const Levels levels = levels_of(&finish, function, packs(finish));
    for (int n = 0; n < outputs; n++) {
        const Vec slope = slope_of(&finish, function, first + n);
        for (int v = 0; v < vectors; v++) {
            float *lanes = to.data + v * apart, *own = lanes + n * to.stride;
            store(own, finished(load(own) * gain, &finish, function, slope, packs(finish)));
            if (packs(finish) && n % 2)
                store(lanes + n / 2 * to.stride,
                      packed(load(own - to.stride), load(own), function, levels));
        }
    }
}

INLINE void store_panel(Block *block, Vec sums[PANEL][MAX_BLOCK], int outputs)
{
    const ChannelsOut to = block->to;
    /* Panels of 6 leave 2 or 4 of the usual channel counts over, and panels of 8 none. */
    if (!block->is_tiled && (outputs == PANEL || (PANEL % 4 && outputs % 2 == 0))) {
        FOR_FINISH(block->finish, store_finished, block, sums, outputs);
    } else {
        store_finished(block, sums, outputs, FUNCTION_NONE, false);
        if (!block->is_tiled && block->finish.function != FUNCTION_NONE)
            finish_stored(to, block->apart, block->output, outputs, block->vectors, block->finish);
    }
    block->bias += outputs;
    block->output += outputs;
}

INLINE void panel_f32(Block *block, int outputs)
{
    Vec sums[PANEL][MAX_BLOCK];
    UNROLLED_FOR (int n = 0; n < outputs; n++)
        UNROLLED_FOR (int v = 0; v < block->vectors; v++)
            sums[n][v] = splat(block->bias[n]);

    ptrdiff_t k = 0;
    do {
        Vec inputs[MAX_BLOCK];
        UNROLLED_FOR (int v = 0; v < block->vectors; v++)
            inputs[v] = load(row_of(block, k) + v * block->apart);
        __builtin_prefetch(block->weights + WEIGHTS_AHEAD);
        UNROLLED_FOR (int n = 0; n < outputs; n++)
            UNROLLED_FOR (int v = 0; v < block->vectors; v++)
                sums[n][v] = fused(splat(block->weights[n]), inputs[v], sums[n][v]);
        block->weights += outputs;
    } while (++k < block->depth);
    store_panel(block, sums, outputs);
}

#ifdef HAS_INT16

/* Fills the scratch with [pair of rows][vector], each lane holding the pair as two int16.
 *
 * A lane's scale is the power of two that brings the Euclidean norm of its rows just under 2^15. So
 * no value can leave int16, no sum can leave int32 (see matrices.c), and a pixel's result depends
 * on its own inputs alone. */
INLINE void quantise(Block *block)
{
    const int depth = block->depth, vectors = block->vectors;
    const ptrdiff_t apart = block->apart;

    /* Two sums for each vector, to hide the latency of the additions. */
    Vec even[MAX_BLOCK], odd[MAX_BLOCK], scales[MAX_BLOCK];
    UNROLLED_FOR (int v = 0; v < vectors; v++) {
        const Vec last = depth % 2 ? load(row_of(block, depth - 1) + v * apart) : splat(0);
        even[v] = last * last;
        odd[v] = splat(0x1p-100f);
    }
    for (int k = 0; k + 1 < depth; k += 2) {
        UNROLLED_FOR (int v = 0; v < vectors; v++) {
            const Vec a = load(row_of(block, k) + v * apart);
            const Vec b = load(row_of(block, k + 1) + v * apart);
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

    Vec *to = block->scratch;
    for (int k = 0; k < depth; k += 2) {
        /* The weight that pairs with an odd last row is zero. */
        const float *first = row_of(block, k), *second = row_of(block, k + 1 < depth ? k + 1 : k);
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            *to++ = (Vec)pack_pairs(fused(load(first + v * apart), scales[v], splat(ROUNDER)),
                                    fused(load(second + v * apart), scales[v], splat(ROUNDER)));
    }
}

/* Where a panel finds its pairs of int16. */
typedef struct PairRows {
    const float *next;
    ptrdiff_t stride, apart;
} PairRows;

INLINE void add_pairs(Block *block, Pairs sums[PANEL][MAX_BLOCK], PairRows *rows, int outputs,
                      int count, bool is_first)
{
    if (count >= PAIR_RUN)
        __builtin_prefetch(block->pairs + WEIGHTS_AHEAD);
    UNROLLED_FOR (int k = 0; k < count; k++, rows->next += rows->stride) {
        Pairs inputs[MAX_BLOCK];
        UNROLLED_FOR (int v = 0; v < block->vectors; v++)
            inputs[v] = (Pairs)in_register(load(rows->next + v * rows->apart));
        UNROLLED_FOR (int n = 0; n < outputs; n++) {
            int32_t pair;
            memcpy(&pair, block->pairs++, sizeof pair);
            const Pairs weights = (Pairs)((Ints){0} + pair);
            UNROLLED_FOR (int v = 0; v < block->vectors; v++)
                sums[n][v] = is_first ? pair_products(inputs[v], weights)
                                      : add_pair_products(sums[n][v], inputs[v], weights);
        }
    }
}

INLINE void panel_pairs(Block *block, int outputs)
{
    const bool is_packed = block->form == FORM_PACKED;
    PairRows rows = is_packed
                        ? (PairRows){block->point, block->to.stride, block->apart}
                        : (PairRows){(const float *)block->scratch, block->vectors * WIDTH, WIDTH};
    Pairs sums[PANEL][MAX_BLOCK];
    add_pairs(block, sums, &rows, outputs, 1, true);
    const unsigned left = (block->depth - 1U) / 2;
    if (left % PAIR_RUN & 1)
        add_pairs(block, sums, &rows, outputs, 1, false);
    if (left % PAIR_RUN & 2)
        add_pairs(block, sums, &rows, outputs, 2, false);
    for (unsigned runs = left / PAIR_RUN; runs; runs--)
        add_pairs(block, sums, &rows, outputs, PAIR_RUN, false);

    Vec results[PANEL][MAX_BLOCK];
    UNROLLED_FOR (int n = 0; n < outputs; n++)
        UNROLLED_FOR (int v = 0; v < block->vectors; v++)
            results[n][v] =
                is_packed
                    ? (Vec)sums[n][v]
                    : fused(__builtin_convertvector((Ints)sums[n][v], Vec) * block->lane_units[v],
                            splat(block->units[n]), splat(block->bias[n]));
    block->units += outputs;
    store_panel(block, results, outputs);
}

#endif

#ifdef HAS_INT8
INLINE void panel_quads(Block *block, int outputs)
{
    Quads sums[PANEL][MAX_BLOCK];
    UNROLLED_FOR (int n = 0; n < outputs; n++)
        UNROLLED_FOR (int v = 0; v < block->vectors; v++)
            sums[n][v] = (Quads)((Ints){0} + block->totals[n] * (block->lowest + OPERAND_SHIFT));

    ptrdiff_t k = 0;
    do {
        Quads inputs[MAX_BLOCK];
        UNROLLED_FOR (int v = 0; v < block->vectors; v++)
            inputs[v] = as_operand((Quads)in_register(load(row_of(block, k) + v * block->apart)));
        UNROLLED_FOR (int n = 0; n < outputs; n++) {
            int32_t quad;
            memcpy(&quad, block->quads++, sizeof quad);
            UNROLLED_FOR (int v = 0; v < block->vectors; v++)
                sums[n][v] = add_quad_products(sums[n][v], inputs[v], (Quads)((Ints){0} + quad));
        }
    } while (++k < block->depth);

    Vec results[PANEL][MAX_BLOCK];
    UNROLLED_FOR (int n = 0; n < outputs; n++)
        UNROLLED_FOR (int v = 0; v < block->vectors; v++)
            results[n][v] = fused(__builtin_convertvector((Ints)sums[n][v], Vec),
                                  splat(block->units[n]), splat(block->bias[n]));
    block->units += outputs;
    block->totals += outputs;
    store_panel(block, results, outputs);
}
#endif

INLINE void multiply_panel(Block *block, int outputs)
{
    if (block->form == FORM_F32)
        panel_f32(block, outputs);
#ifdef HAS_INT16
    if (block->form == FORM_INT16 || block->form == FORM_PACKED)
        panel_pairs(block, outputs);
#endif
#ifdef HAS_INT8
    if (block->form == FORM_INT8)
        panel_quads(block, outputs);
#endif
}

INLINE void multiply_matrix(Block *block, int outputs)
{
    int panel = PANEL;
#ifdef HAS_INT16
    if (block->form == FORM_INT16 || block->form == FORM_PACKED)
        panel = PAIR_PANEL;
    if (block->form == FORM_INT16)
        quantise(block);
#endif
#ifdef HAS_INT8
    if (block->form == FORM_INT8)
        panel = QUAD_PANEL;
#endif
    for (; outputs >= panel; outputs -= panel)
        multiply_panel(block, panel);
    if (outputs)
        UNROLLED_FOR (int rest = 1; rest < panel; rest++)
            if (outputs == rest)
                multiply_panel(block, rest);
}

INLINE Block block_of(const Matrices *matrices, WeightForm form, int vectors, void *scratch)
{
    return (Block){.form = form,
                   .vectors = vectors,
                   .apart = WIDTH,
                   .depth = matrices->depth,
                   .scratch = scratch,
                   .weights = matrices->weights,
                   .bias = matrices->bias,
                   .units = matrices->units,
                   .pairs = matrices->pairs,
                   .quads = matrices->quads,
                   .totals = matrices->totals,
                   .lowest = matrices->lowest};
}

INLINE void multiply_block(const Product *product, ptrdiff_t at, int vectors, WeightForm form)
{
    Block block = block_of(product->matrices, form, vectors, product->scratch);
    block.rows = product->rows;
    block.at = at;
    block.finish = product->finish;
    block.to = (ChannelsOut){product->to.data + at, product->to.stride};
    multiply_matrix(&block, product->matrices->outputs);
}

INLINE void multiply(const Product *product, WeightForm form)
{
    for (int done = 0, total = product->bundles * BUNDLE_VECTORS; done < total;) {
        const int left = total - done;
        /* A block of one vector is bound by loads, so four go as two and two. */
        const int vectors = MAX_BLOCK == 3 && left == 4 ? 2 : left < MAX_BLOCK ? left : MAX_BLOCK;
        UNROLLED_FOR (int size = BUNDLE_VECTORS; size <= MAX_BLOCK; size += BUNDLE_VECTORS)
            if (vectors == size)
                multiply_block(product, (ptrdiff_t)done * WIDTH, size, form);
        done += vectors;
    }
}

/* With the bundles known, every stride is a constant. */
INLINE void multiply_points(const TileProduct *whole, int bundles, WeightForm form)
{
    const TileProduct product = *whole;
    Block block = block_of(product.matrices, form, bundles * BUNDLE_VECTORS, product.scratch);
    block.is_tiled = true;
    block.apart = BUNDLE_VECTORS == 1 ? TILE_STRIDE : WIDTH;
    for (int point = 0; point < TILE_POINTS; point++) {
        block.point = product.from.data + point * BUNDLE;
        block.to = (ChannelsOut){product.to.data + point * BUNDLE, bundles * TILE_STRIDE};
        /* Tiles that outgrow the nearest cache are asked for a point ahead. */
        if (product.from.channels * bundles > CACHED_TILES)
            for (int tile = 0; tile < product.from.channels * bundles; tile++)
                __builtin_prefetch(block.point + tile * TILE_STRIDE + BUNDLE);
        multiply_matrix(&block, product.to.channels);
    }
}

INLINE void multiply_tiles(const TileProduct *product, WeightForm form)
{
    UNROLLED_FOR (int bundles = 1; bundles * BUNDLE_VECTORS <= MAX_BLOCK; bundles++)
        if (product->to.bundles == bundles)
            multiply_points(product, bundles, form);
}

static void multiply_f32(const Product *product)
{
    multiply(product, FORM_F32);
}

static void multiply_tiles_f32(const TileProduct *product)
{
    multiply_tiles(product, FORM_F32);
}

#ifdef HAS_INT16
static void multiply_int16(const Product *product)
{
    multiply(product, FORM_INT16);
}

static void multiply_tiles_int16(const TileProduct *product)
{
    multiply_tiles(product, FORM_INT16);
}

static void multiply_tiles_packed(const TileProduct *product)
{
    multiply_tiles(product, FORM_PACKED);
}
#endif

#ifdef HAS_INT8
static void multiply_int8(const Product *product)
{
    multiply(product, FORM_INT8);
}
#endif
