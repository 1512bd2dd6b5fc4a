#include "execute/cpu/kernels/winograd.h"

#include <string.h>

#include "base/numbers.h"

#define A WINOGRAD_A
#define B WINOGRAD_B

/* clang-format off */

/* Row j holds the coefficients of the product of (x - p) over the finite points but the j-th. */
const float winograd_enter[TILE_INPUT][TILE_INPUT] = {
    {1,  0, -2.5f,  0,    1, 0},
    {0, -B, -2,     A,    1, 0},
    {0,  B, -2,    -A,    1, 0},
    {0, -A, -0.5f,  B,    1, 0},
    {0,  A, -0.5f, -B,    1, 0},
    {0,  1,  0,    -2.5f, 0, 1},
};

/* Column j holds the powers of point j, scaled so that each middle row needs one multiplication. */
const float winograd_leave[TILE][TILE_INPUT] = {
    {1, B,     B,    0.5f, 0.5f, 0},
    {0, 1,    -1,    A,   -A,    0},
    {0, A,     A,    1,    1,    0},
    {0, 0.5f, -0.5f, B,   -B,    1},
};

/* The powers of point j, over that scale and over the point's distances from the others. */
static const float winograd_weights[TILE_INPUT][3] = {
    { 1,         0,         0},
    {-A / 1.5f, -1 / 3.0f, -A / 3},
    {-A / 1.5f,  1 / 3.0f, -A / 3},
    { 1 / 3.0f,  B / 3,     2 / 3.0f},
    { 1 / 3.0f, -B / 3,     2 / 3.0f},
    { 0,         0,         1},
};

/* clang-format on */

const float winograd_packed_gain[TILE_INPUT] = {1, 1, 1, B, B, 1};

/* winograd_leave turns these into ones, so the bias can ride in the products at no cost. */
static const float winograd_ones[TILE_INPUT] = {-1, (B + 1) / 2, (B - 1) / 2, 0, 0, 0.5f};

static float weigh(int point, const float *taps, int stride)
{
    const float *powers = winograd_weights[point];
    return powers[0] * taps[0] + powers[1] * taps[stride] + powers[2] * taps[2 * stride];
}

static void pack_kernel(float *to, size_t matrix_size, const float kernel[9])
{
    for (int i = 0; i < TILE_INPUT; i++) {
        const float row[3] = {weigh(i, kernel, 3), weigh(i, kernel + 1, 3),
                              weigh(i, kernel + 2, 3)};
        for (int j = 0; j < TILE_INPUT; j++, to += matrix_size)
            *to = weigh(j, row, 1);
    }
}

/* The matrices often lie a multiple of 4 KiB apart, where 36 open lines would fight over one set of
 * the cache. So a stretch of each is made aside, and copied. */
void winograd_pack(Matrices *matrices, const float *weights, const float *bias)
{
    enum { STRETCH = 80 };
    const size_t depth = matrices->depth, matrix_size = matrices->outputs * depth;
    float aside[TILE_POINTS * STRETCH];
    size_t done = 0, held = 0;
    for (int first = 0; first < matrices->outputs; first += matrices->panel) {
        const int end = min_int(first + matrices->panel, matrices->outputs);
        for (size_t input = 0; input < depth; input++) {
            for (int output = first; output < end; output++) {
                pack_kernel(aside + held++, STRETCH, weights + (output * depth + input) * 9);
                if (held < STRETCH && done + held < matrix_size)
                    continue;
                for (int point = 0; point < TILE_POINTS; point++)
                    memcpy(matrices->weights + point * matrix_size + done, aside + point * STRETCH,
                           held * sizeof(float));
                done += held;
                held = 0;
            }
        }
    }
    for (int point = 0; bias && point < TILE_POINTS; point++)
        for (int output = 0; output < matrices->outputs; output++)
            matrices->bias[point * matrices->outputs + output] = bias[output] *
                                                                 winograd_ones[point / TILE_INPUT] *
                                                                 winograd_ones[point % TILE_INPUT];
}

/* The first point's share of the bias is the whole of it, which is what leave_sums wants. */
bool winograd_to_packed(Matrices *to, const Matrices *from, int panel, float packing)
{
    float gains[TILE_POINTS];
    for (int point = 0; point < TILE_POINTS; point++)
        gains[point] = packing * winograd_packed_gain[point / TILE_INPUT] *
                       winograd_packed_gain[point % TILE_INPUT];
    return matrices_to_packed(to, from, panel, gains);
}
