/* Every kernel in plain C: the definition that the vector kernels are tested against. */
#include <math.h>
#include <string.h>

#include "engine/kernels/winograd.h"

static float prelu(float x, float slope)
{
    return x < 0 ? x * slope : x;
}

static float finished(Finish finish, int channel, float x)
{
    if (finish.function == FUNCTION_PRELU)
        return prelu(x, finish.slopes[channel]);
    return finish.function == FUNCTION_TANH ? tanhf(x) : x;
}

static void multiply_f32(const Product *product)
{
    const Matrices *matrices = product->matrices;
    for (int m = 0; m < matrices->count; m++) {
        for (int n = 0; n < matrices->outputs; n++) {
            const size_t start = matrices_index(matrices, matrices->depth, m, n, 0);
            const size_t stride = matrices_index(matrices, matrices->depth, m, n, 1) - start;
            for (int run = 0; run < product->runs; run++) {
                const ptrdiff_t at = m * RUN + run * product->run_stride;
                float sums[RUN];
                for (int lane = 0; lane < RUN; lane++)
                    sums[lane] = matrices->bias[m * matrices->outputs + n];
                for (int k = 0; k < matrices->depth; k++)
                    for (int lane = 0; lane < RUN; lane++)
                        sums[lane] +=
                            matrices->weights[start + k * stride] * product->rows[k][at + lane];
                for (int lane = 0; lane < RUN; lane++)
                    product->to.data[n * product->to.stride + at + lane] =
                        finished(product->finish, n, sums[lane]);
            }
        }
    }
}

/* The largest power of two that keeps the lane's norm safely under 2^15. */
static float lane_scale(const Product *product, ptrdiff_t at)
{
    float squares = 0x1p-100f;
    for (int k = 0; k < product->matrices->depth; k++)
        squares += product->rows[k][at] * product->rows[k][at];
    squares *= 1.01f;
    return isfinite(squares) ? exp2f(14 - floorf(logbf(squares) / 2)) : NAN;
}

static void multiply_int16(const Product *product)
{
    const Matrices *matrices = product->matrices;
    const int pair_count = (matrices->depth + 1) / 2;
    int16_t *rounded = product->scratch;
    for (int m = 0; m < matrices->count; m++) {
        for (int lane = 0; lane < product->runs * RUN; lane++) {
            const ptrdiff_t at = m * RUN + lane / RUN * product->run_stride + lane % RUN;
            const float scale = lane_scale(product, at);
            for (int k = 0; k < matrices->depth; k++)
                rounded[k] = (int16_t)(isnan(scale) ? 0 : lrintf(product->rows[k][at] * scale));
            for (int n = 0; n < matrices->outputs; n++) {
                int32_t sum = 0;
                for (int k = 0; k < matrices->depth; k++) {
                    const WeightPair pair =
                        matrices->pairs[matrices_index(matrices, pair_count, m, n, k / 2)];
                    sum += (k % 2 ? pair.odd : pair.even) * rounded[k];
                }
                const int index = m * matrices->outputs + n;
                product->to.data[n * product->to.stride + at] =
                    finished(product->finish, n,
                             (float)sum / scale * matrices->units[index] + matrices->bias[index]);
            }
        }
    }
}

typedef float Square[TILE_INPUT][TILE_INPUT][RUN];

/* to = transpose(matrix * from), for a matrix of `rows` rows and `columns` columns of `from`. */
static void transform(Square to, Square from, const float (*matrix)[TILE_INPUT], int rows,
                      int columns)
{
    for (int i = 0; i < rows; i++) {
        for (int j = 0; j < columns; j++) {
            float sums[RUN] = {0};
            for (int k = 0; k < TILE_INPUT; k++)
                for (int lane = 0; lane < RUN; lane++)
                    sums[lane] += matrix[i][k] * from[k][j][lane];
            memcpy(to[j][i], sums, sizeof sums);
        }
    }
}

static float *tile_point(const Tiles *tiles, int channel, int run, int i, int j)
{
    return tiles->data + (channel * tiles->runs + run) * TILE_STRIDE + (i * TILE_INPUT + j) * RUN;
}

static float *window_pixel(const TileWindow *window, int channel, int run, int i, int j)
{
    return window->rows[i] + window->columns[j] + channel * window->stride + run * RUN;
}

static void enter_tiles(const Tiles *to, const TileWindow *from)
{
    for (int c = 0; c < to->channels; c++) {
        for (int run = 0; run < to->runs; run++) {
            Square square, half;
            for (int i = 0; i < TILE_INPUT; i++)
                for (int j = 0; j < TILE_INPUT; j++)
                    memcpy(square[i][j], window_pixel(from, c, run, i, j), sizeof square[i][j]);
            transform(half, square, winograd_enter, TILE_INPUT, TILE_INPUT);
            transform(square, half, winograd_enter, TILE_INPUT, TILE_INPUT);
            for (int i = 0; i < TILE_INPUT; i++)
                for (int j = 0; j < TILE_INPUT; j++)
                    memcpy(tile_point(to, c, run, i, j), square[i][j], sizeof square[i][j]);
        }
    }
}

static void leave_tiles(const TileWindow *to, const Tiles *from, Finish finish)
{
    for (int c = 0; c < from->channels; c++) {
        for (int run = 0; run < from->runs; run++) {
            Square square, half;
            for (int i = 0; i < TILE_INPUT; i++)
                for (int j = 0; j < TILE_INPUT; j++)
                    memcpy(square[i][j], tile_point(from, c, run, i, j), sizeof square[i][j]);
            transform(half, square, winograd_leave, TILE, TILE_INPUT);
            transform(square, half, winograd_leave, TILE, TILE);
            for (int i = 0; i < TILE; i++)
                for (int j = 0; j < TILE; j++)
                    for (int lane = 0; lane < RUN; lane++)
                        window_pixel(to, c, run, i, j)[lane] =
                            finished(finish, c, square[i][j][lane]);
        }
    }
}

static float apply(const Activation *activation, int channel, float x)
{
    if (activation->scale)
        x *= activation->scale[channel];
    if (activation->bias)
        x += activation->bias[channel];
    switch (activation->function) {
    case FUNCTION_NONE:
        break;
    case FUNCTION_PRELU:
        return prelu(x, activation->slopes[channel]);
    case FUNCTION_CLIP:
        x = x < activation->low ? activation->low : x;
        return x > activation->high ? activation->high : x;
    case FUNCTION_TANH:
        return tanhf(x);
    case FUNCTION_SIGMOID:
        return 1 / (1 + expf(-x));
    case FUNCTION_SILU:
        return x / (1 + expf(-x));
    case FUNCTION_ELU:
        return x < 0 ? activation->slopes[channel] * expm1f(x) : x;
    case FUNCTION_GELU:
        return x / 2 * (1 + erff(x * (float)M_SQRT1_2));
    }
    return x;
}

static void activate(Target to, Source from, int channels, int runs, const Activation *activation,
                     bool rough)
{
    (void)rough;
    for (int c = 0; c < channels; c++)
        for (int i = 0; i < runs * RUN; i++)
            to.data[c * to.stride + i] = apply(activation, c, from.data[c * from.stride + i]);
}

static float operate(Binary binary, float left, float right)
{
    switch (binary) {
    case BINARY_ADD:
        return left + right;
    case BINARY_SUBTRACT:
        return left - right;
    case BINARY_MULTIPLY:
        return left * right;
    case BINARY_DIVIDE:
        return left / right;
    case BINARY_MIN:
        return left < right || isnan(left) ? left : right;
    case BINARY_MAX:
        return left > right || isnan(left) ? left : right;
    }
    return NAN;
}

static void combine(Target to, Source left, Source right, int channels, int runs, Binary binary)
{
    for (int c = 0; c < channels; c++)
        for (int i = 0; i < runs * RUN; i++)
            to.data[c * to.stride + i] =
                operate(binary, left.data[c * left.stride + i], right.data[c * right.stride + i]);
}

static void interleave(float *to, ptrdiff_t stride, const float *const from[PHASES], int runs)
{
    for (int i = 0; i < runs * RUN; i++)
        for (int s = 0; s < PHASES; s++)
            to[i * stride + s] = from[s][i];
}

static void deinterleave(float *const to[PHASES], const float *from, ptrdiff_t stride, int runs)
{
    for (int i = 0; i < runs * RUN; i++)
        for (int s = 0; s < PHASES; s++)
            to[s][i] = from[i * stride + s];
}

const Kernels kernels_c = {
    .name = "c",
    .panel = 4,
    .block_runs = 1,
    .int16_cost = INFINITY,
    .multiply_f32 = multiply_f32,
    .multiply_int16 = multiply_int16,
    .enter_tiles = enter_tiles,
    .leave_tiles = leave_tiles,
    .activate = activate,
    .combine = combine,
    .interleave = interleave,
    .deinterleave = deinterleave,
};
