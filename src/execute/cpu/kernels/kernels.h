/* The engine's inner loops: one table for each instruction set, all with the same contracts.
 *
 * Lanes hold pixels, never channels, so no channel count wastes any and no kernel shuffles. Lanes
 * are independent: whatever lies in an unused one, NaN included, reaches no other. Lengths count
 * bundles of BUNDLE floats, and strides count floats. Only sources may be unaligned.
 *
 * A packed picture has half as many channels: in place of a float, channel c holds channels 2c and
 * 2c + 1 as two int16, each from -PACKED_LEVELS to PACKED_LEVELS. A picture of bytes likewise holds
 * channels 4c to 4c + 3 there, unsigned. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "execute/cpu/kernels/matrices.h"
#include "model/graph/graph.h"

enum {
    BUNDLE = 16,
    PHASES = 4,     /* a row is stored as its columns 0, 4, 8...; then 1, 5, 9...; and so on */
    TILE = 4,       /* Winograd F(4x4, 3x3): a lane makes TILE x TILE pixels... */
    TILE_INPUT = 6, /* ...from this many squared */
    TILE_POINTS = TILE_INPUT * TILE_INPUT,
    /* With room for one point more: each product then writes over the point before its own, which
     * has been read and is still in the nearest cache. */
    TILE_STRIDE = (TILE_POINTS + 1) * BUNDLE,
    QUANTISED_BUNDLES = 3, /* the most that FORM_INT16 holds in its scratch at once */
    PACKED_LEVELS = 1249,  /* enter_packed multiplies this by up to (3 + 3 / sqrt(2))^2 */
};

/* The same stretch of several channels. */
typedef struct ChannelsIn {
    const float *data;
    ptrdiff_t stride;
} ChannelsIn;

typedef struct ChannelsOut {
    float *data;
    ptrdiff_t stride;
} ChannelsOut;

/* The values of a quantised picture: `step` times a whole number from `lowest` to `lowest` + 255.
 * Its bytes count up from the lowest. */
typedef struct ByteScale {
    float step;
    int lowest;
} ByteScale;

/* An activation that a convolution applies while its results are still in registers. */
typedef struct Finish {
    /* FUNCTION_NONE, FUNCTION_PRELU, FUNCTION_TANH in its rough form, or FUNCTION_CLIP, which comes
     * after a PReLU if there are slopes. */
    Function function;
    const float *slopes;
    float low, high;
    /* If not 0, the results are multiplied by this, rounded and packed. For an even number of
     * channels, and only a clip, or tanh with PACKED_LEVELS. */
    float packing;
} Finish;

/* For one matrix: to[n] = bias[n] + sum over k of weights[n][k] * rows[k]. */
typedef struct Product {
    const Matrices *matrices;
    const float *const *rows;
    ChannelsOut to;
    Finish finish;
    int bundles;
    void *scratch; /* FORM_INT16: aligned, with QUANTISED_BUNDLES bundles for each pair of rows */
} Product;

/* Point p of bundle r of channel c is at data + (c * bundles + r) * TILE_STRIDE + p * BUNDLE. The
 * transforms then go through memory in order. */
typedef struct Tiles {
    float *data;
    int channels, bundles;
} Tiles;

/* Likewise for each point of some tiles, with a matrix of its own. They have no more than
 * `block_bundles`. `to` may lie one point before `from`, in the same memory. */
typedef struct TileProduct {
    const Matrices *matrices;
    Tiles to, from;
    void *scratch;
} TileProduct;

/* The pixel at row i, column j of channel c's tiles is at rows[i] + columns[j] + c * stride. */
typedef struct TileWindow {
    float *rows[TILE_INPUT];
    ptrdiff_t columns[TILE_INPUT];
    ptrdiff_t stride;
} TileWindow;

static inline bool function_has_rough_form(Function function)
{
    return function == FUNCTION_TANH || function == FUNCTION_SIGMOID || function == FUNCTION_SILU;
}

typedef struct Kernels {
    const char *name;
    int panels[FORMS]; /* as in Matrices */
    int block_bundles; /* a product takes this many bundles for each pass over the weights */
    /* What an int16 multiply-add costs here, with an f32 one as 1. */
    float int16_cost;
    float int8_cost; /* likewise */
    /* The most that two neighbouring int8 weights of one sign may add up to, if it is limited. */
    int int8_pair_limit;
    /* How much slower the CPUs that use this table run when no row stays in their second cache. */
    float spill_cost;

    /* By the matrices' form. Where int16 could never be faster, only FORM_F32 is here.
     *
     * FORM_INT16 rounds each lane's rows under a scale of that lane's own, so the result is good to
     * about 14 bits of |weights| * |rows|, on any input. FORM_PACKED is for tiles only: it takes
     * packed ones of any int16 values, and leaves bare int32 sums for leave_sums. FORM_INT8 is not
     * for tiles: it takes rows of bytes, and its sums are exact. */
    void (*multiply[FORMS])(const Product *product);
    void (*multiply_tiles[FORMS])(const TileProduct *product);

    void (*enter_tiles)(const Tiles *to, const TileWindow *from);
    /* From a packed picture to packed tiles, with each point larger by winograd_packed_gain.
     * Here only with FORM_PACKED. */
    void (*enter_packed)(const Tiles *to, const TileWindow *from);
    /* Writes the window's first TILE rows and columns. */
    void (*leave_tiles)(const TileWindow *to, const Tiles *from, Finish finish);
    /* Likewise from the sums of FORM_PACKED, with the units and the bias of their matrices. */
    void (*leave_sums)(const TileWindow *to, const Tiles *from, const Matrices *matrices,
                       Finish finish);

    /* Here only with FORM_INT8. The last quad's spare bytes may hold anything. */
    void (*make_bytes)(ChannelsOut to, ChannelsIn from, int channels, int bundles, ByteScale scale);

    /* `rough` allows the functions that have such a form an error of 2e-4 * (1 + |result|). May
     * work in place. */
    void (*activate)(ChannelsOut to, ChannelsIn from, int channels, int bundles,
                     const Activation *activation, bool rough);
    void (*combine)(ChannelsOut to, ChannelsIn left, ChannelsIn right, int channels, int bundles,
                    Binary binary);

    /* to[i * stride + s] = from[s][i] for s < PHASES, and its inverse. The interleaved side need
     * not be aligned. */
    void (*interleave)(float *to, ptrdiff_t stride, const float *const from[PHASES], int bundles);
    void (*deinterleave)(float *const to[PHASES], const float *from, ptrdiff_t stride, int bundles);
} Kernels;

extern const Kernels kernels_c, kernels_avx2, kernels_avx512, kernels_avx512_vnni, kernels_neon,
    kernels_neon_dot;

/* The tables that this CPU can run, fastest first, by index from 0; NULL past the last. */
const Kernels *kernels_at(int index);

/* Makes the calling thread treat denormals as zero: they would slow it a hundredfold. */
void kernels_flush_denormals(void);
