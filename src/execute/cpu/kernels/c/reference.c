/* Every kernel in plain C: the definition that the vector kernels are tested against. */
#include <math.h>
#include <string.h>

#include "execute/cpu/kernels/winograd.h"

static float prelu(float x, float slope)
{
    return x < 0 ? x * slope : x;
}

static float clip(float x, float low, float high)
{
    x = x < low ? low : x;
    return x > high ? high : x;
}

static float finished(Finish finish, int channel, float x)
{
    if (finish.function == FUNCTION_TANH)
        return tanhf(x);
    if (finish.function != FUNCTION_NONE && finish.slopes)
        x = prelu(x, finish.slopes[channel]);
    return finish.function == FUNCTION_CLIP ? clip(x, finish.low, finish.high) : x;
}

/* Of the channels that start at `at`. */
static int16_t packed_value(const float *at, ptrdiff_t stride, int channel)
{
    int16_t pair[2];
    memcpy(pair, at + channel / 2 * stride, sizeof pair);
    return pair[channel % 2];
}

static void store_packed(float *at, ptrdiff_t stride, int channel, int16_t value)
{
    memcpy((char *)(at + channel / 2 * stride) + channel % 2 * sizeof value, &value, sizeof value);
}

static void store_finished(float *at, ptrdiff_t stride, int channel, Finish finish, float x)
{
    x = finished(finish, channel, x);
    if (finish.packing)
        store_packed(at, stride, channel, (int16_t)(isnan(x) ? 0 : lrintf(x * finish.packing)));
    else
        at[channel * stride] = x;
}

/* One matrix of a Product, or of a TileProduct. The rows of those lie as far apart as the results.
 */
typedef struct MatrixWork {
    Product product;
    int matrix;
    const float *point; /* if there are no `rows` */
} MatrixWork;

static const float *row_of(const MatrixWork *work, int k)
{
    const Product *product = &work->product;
    return product->rows ? product->rows[k] : work->point + k * product->to.stride;
}

static void multiply_matrix_f32(const MatrixWork *work)
{
    const Product *product = &work->product;
    const Matrices *matrices = product->matrices;
    const int m = work->matrix;
    for (int n = 0; n < matrices->outputs; n++) {
        const size_t start = matrices_index(matrices, matrices->depth, m, n, 0);
        const size_t stride = matrices_index(matrices, matrices->depth, m, n, 1) - start;
        for (int at = 0; at < product->bundles * BUNDLE; at += BUNDLE) {
            float sums[BUNDLE];
            for (int lane = 0; lane < BUNDLE; lane++)
                sums[lane] = matrices->bias[m * matrices->outputs + n];
            for (int k = 0; k < matrices->depth; k++)
                for (int lane = 0; lane < BUNDLE; lane++)
                    sums[lane] +=
                        matrices->weights[start + k * stride] * row_of(work, k)[at + lane];
            for (int lane = 0; lane < BUNDLE; lane++)
                store_finished(product->to.data + at + lane, product->to.stride, n, product->finish,
                               sums[lane]);
        }
    }
}

/* The largest power of two that keeps the lane's norm safely under 2^15. */
static float lane_scale(const MatrixWork *work, ptrdiff_t at)
{
    float squares = 0x1p-100f;
    for (int k = 0; k < work->product.matrices->depth; k++)
        squares += row_of(work, k)[at] * row_of(work, k)[at];
    squares *= 1.01f;
    return isfinite(squares) ? exp2f(14 - floorf(logbf(squares) / 2)) : NAN;
}

/* Puts a lane's rows in the scratch, as int16. Gives what they were multiplied by. */
static float gather_lane(const MatrixWork *work, ptrdiff_t at)
{
    const Product *product = &work->product;
    int16_t *values = product->scratch;
    const bool is_packed = product->matrices->form == FORM_PACKED;
    const float scale = is_packed ? 1 : lane_scale(work, at);
    for (int k = 0; k < product->matrices->depth; k++)
        values[k] = is_packed ? packed_value(row_of(work, k / 2) + at, 0, k)
                              : (int16_t)(isnan(scale) ? 0 : lrintf(row_of(work, k)[at] * scale));
    return scale;
}

static void multiply_matrix_pairs(const MatrixWork *work)
{
    const Product *product = &work->product;
    const int m = work->matrix;
    const Matrices *matrices = product->matrices;
    const int pair_count = (matrices->depth + 1) / 2;
    const int16_t *values = product->scratch;
    for (int lane = 0; lane < product->bundles * BUNDLE; lane++) {
        const float scale = gather_lane(work, lane);
        for (int n = 0; n < matrices->outputs; n++) {
            int32_t sum = 0;
            for (int k = 0; k < matrices->depth; k++) {
                const WeightPair pair =
                    matrices->pairs[matrices_index(matrices, pair_count, m, n, k / 2)];
                sum += (k % 2 ? pair.odd : pair.even) * values[k];
            }
            const int index = m * matrices->outputs + n;
            if (matrices->form == FORM_PACKED)
                memcpy(product->to.data + lane + n * product->to.stride, &sum, sizeof sum);
            else
                store_finished(product->to.data + lane, product->to.stride, n, product->finish,
                               (float)sum / scale * matrices->units[index] + matrices->bias[index]);
        }
    }
}

static void multiply_int8(const Product *product)
{
    const Matrices *matrices = product->matrices;
    for (int n = 0; n < matrices->outputs; n++) {
        for (int lane = 0; lane < product->bundles * BUNDLE; lane++) {
            int32_t sum = 0;
            for (int k = 0; k < matrices->depth; k++) {
                const WeightQuad quad =
                    matrices->quads[matrices_index(matrices, matrices->depth, 0, n, k)];
                const uint8_t *bytes = (const uint8_t *)(product->rows[k] + lane);
                for (int i = 0; i < 4; i++)
                    sum += quad.at[i] * (bytes[i] + matrices->lowest);
            }
            store_finished(product->to.data + lane, product->to.stride, n, product->finish,
                           fmaf((float)sum, matrices->units[n], matrices->bias[n]));
        }
    }
}

static void multiply_matrix(const MatrixWork *work)
{
    (work->product.matrices->form == FORM_F32 ? multiply_matrix_f32 : multiply_matrix_pairs)(work);
}

static void multiply(const Product *product)
{
    multiply_matrix(&(MatrixWork){.product = *product});
}

typedef float Square[TILE_INPUT][TILE_INPUT][BUNDLE];

/* to = transpose(matrix * from), for a matrix of `rows` rows and `columns` columns of `from`. */
static void transform(Square to, Square from, const float (*matrix)[TILE_INPUT], int rows,
                      int columns)
{
    for (int i = 0; i < rows; i++) {
        for (int j = 0; j < columns; j++) {
            float sums[BUNDLE] = {0};
            for (int k = 0; k < TILE_INPUT; k++)
                for (int lane = 0; lane < BUNDLE; lane++)
                    sums[lane] += matrix[i][k] * from[k][j][lane];
            memcpy(to[j][i], sums, sizeof sums);
        }
    }
}

static float *tile_point(const Tiles *tiles, int channel, int bundle, int i, int j)
{
    return tiles->data + (channel * tiles->bundles + bundle) * TILE_STRIDE +
           (i * TILE_INPUT + j) * BUNDLE;
}

static void multiply_tiles(const TileProduct *product)
{
    for (int point = 0; point < TILE_POINTS; point++) {
        for (int bundle = 0; bundle < product->to.bundles; bundle++) {
            const ChannelsOut to = {tile_point(&product->to, 0, bundle, 0, point),
                                    (ptrdiff_t)product->to.bundles * TILE_STRIDE};
            multiply_matrix(&(MatrixWork){
                {product->matrices, .to = to, .bundles = 1, .scratch = product->scratch},
                point,
                tile_point(&product->from, 0, bundle, 0, point)});
        }
    }
}

static float *window_pixel(const TileWindow *window, int channel, int bundle, int i, int j)
{
    return window->rows[i] + window->columns[j] + channel * window->stride + bundle * BUNDLE;
}

static void enter_tiles(const Tiles *to, const TileWindow *from)
{
    for (int c = 0; c < to->channels; c++) {
        for (int bundle = 0; bundle < to->bundles; bundle++) {
            Square square, half;
            for (int i = 0; i < TILE_INPUT; i++)
                for (int j = 0; j < TILE_INPUT; j++)
                    memcpy(square[i][j], window_pixel(from, c, bundle, i, j), sizeof square[i][j]);
            transform(half, square, winograd_enter, TILE_INPUT, TILE_INPUT);
            transform(square, half, winograd_enter, TILE_INPUT, TILE_INPUT);
            for (int i = 0; i < TILE_INPUT; i++)
                for (int j = 0; j < TILE_INPUT; j++)
                    memcpy(tile_point(to, c, bundle, i, j), square[i][j], sizeof square[i][j]);
        }
    }
}

static int times_fraction(int x, int fraction)
{
    return (x * fraction + (1 << 14)) >> 15;
}

/* In place, on values `stride` apart. */
static void enter_packed_line(int *line, int stride)
{
    int d[TILE_INPUT];
    for (int i = 0; i < TILE_INPUT; i++)
        d[i] = line[i * stride];
    const int even_a = d[4] - 2 * d[2], odd_b = 2 * d[3] - d[1];
    const int odd_a = times_fraction(d[3] - 2 * d[1], WINOGRAD_A_FRACTION);
    const int even_b = times_fraction(2 * d[4] - d[2], WINOGRAD_A_FRACTION);
    const int points[TILE_INPUT] = {
        d[0] + even_a - times_fraction(d[2], WINOGRAD_HALF_FRACTION),
        even_a + odd_a,
        even_a - odd_a,
        even_b + odd_b,
        even_b - odd_b,
        d[5] - odd_b + times_fraction(d[3], -WINOGRAD_HALF_FRACTION),
    };
    for (int i = 0; i < TILE_INPUT; i++)
        line[i * stride] = points[i];
}

static void enter_packed(const Tiles *to, const TileWindow *from)
{
    for (int c = 0; c < 2 * to->channels; c++) {
        for (int lane = 0; lane < to->bundles * BUNDLE; lane++) {
            int tile[TILE_POINTS];
            for (int p = 0; p < TILE_POINTS; p++)
                tile[p] =
                    packed_value(window_pixel(from, 0, 0, p / TILE_INPUT, p % TILE_INPUT) + lane,
                                 from->stride, c);
            for (int i = 0; i < TILE_INPUT; i++)
                enter_packed_line(tile + i * TILE_INPUT, 1);
            for (int j = 0; j < TILE_INPUT; j++)
                enter_packed_line(tile + j, TILE_INPUT);
            for (int p = 0; p < TILE_POINTS; p++)
                store_packed(tile_point(to, c / 2, lane / BUNDLE, 0, p) + lane % BUNDLE, 0, c,
                             tile[p]);
        }
    }
}

static void load_point(float to[BUNDLE], const float *from, bool has_sums)
{
    int32_t sums[BUNDLE];
    memcpy(sums, from, sizeof sums);
    for (int lane = 0; lane < BUNDLE; lane++)
        to[lane] = has_sums ? (float)sums[lane] : from[lane];
}

/* With no matrices, the tiles hold floats. */
static void leave_sums(const TileWindow *to, const Tiles *from, const Matrices *matrices,
                       Finish finish)
{
    for (int c = 0; c < from->channels; c++) {
        const float unit = matrices ? matrices->units[c] : 1,
                    bias = matrices ? matrices->bias[c] : 0;
        for (int bundle = 0; bundle < from->bundles; bundle++) {
            Square square, half;
            for (int i = 0; i < TILE_INPUT; i++)
                for (int j = 0; j < TILE_INPUT; j++)
                    load_point(square[i][j], tile_point(from, c, bundle, i, j), matrices);
            transform(half, square, winograd_leave, TILE, TILE_INPUT);
            transform(square, half, winograd_leave, TILE, TILE);
            for (int i = 0; i < TILE; i++)
                for (int j = 0; j < TILE; j++)
                    for (int lane = 0; lane < BUNDLE; lane++)
                        store_finished(window_pixel(to, 0, bundle, i, j) + lane, to->stride, c,
                                       finish, square[i][j][lane] * unit + bias);
        }
    }
}

static void leave_tiles(const TileWindow *to, const Tiles *from, Finish finish)
{
    leave_sums(to, from, NULL, finish);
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
        return clip(x, activation->low, activation->high);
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
    case FUNCTION_SQRT:
        return sqrtf(x);
    case FUNCTION_EXP:
        return expf(clip(x, -80, 80));
    case FUNCTION_ROUND:
        return rintf(clip(x, activation->low, activation->high));
    }
    return x;
}

static void activate(ChannelsOut to, ChannelsIn from, int channels, int bundles,
                     const Activation *activation, bool rough)
{
    (void)rough;
    for (int c = 0; c < channels; c++)
        for (int i = 0; i < bundles * BUNDLE; i++)
            to.data[c * to.stride + i] = apply(activation, c, from.data[c * from.stride + i]);
}

static void make_bytes(ChannelsOut to, ChannelsIn from, int channels, int bundles, ByteScale scale)
{
    for (int c = 0; c < channels; c++)
        for (int i = 0; i < bundles * BUNDLE; i++)
            ((uint8_t *)(to.data + c / 4 * to.stride + i))[c % 4] =
                (uint8_t)((unsigned long)lrintf(from.data[c * from.stride + i] / scale.step) -
                          scale.lowest);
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

static void combine(ChannelsOut to, ChannelsIn left, ChannelsIn right, int channels, int bundles,
                    Binary binary)
{
    for (int c = 0; c < channels; c++)
        for (int i = 0; i < bundles * BUNDLE; i++)
            to.data[c * to.stride + i] =
                operate(binary, left.data[c * left.stride + i], right.data[c * right.stride + i]);
}

static void interleave(float *to, ptrdiff_t stride, const float *const from[PHASES], int bundles)
{
    for (int i = 0; i < bundles * BUNDLE; i++)
        for (int s = 0; s < PHASES; s++)
            to[i * stride + s] = from[s][i];
}

static void deinterleave(float *const to[PHASES], const float *from, ptrdiff_t stride, int bundles)
{
    for (int i = 0; i < bundles * BUNDLE; i++)
        for (int s = 0; s < PHASES; s++)
            to[s][i] = from[i * stride + s];
}

const Kernels kernels_c = {
    .name = "c",
    .panels = {4, 4, 4, 4},
    .block_bundles = 1,
    .int16_cost = INFINITY,
    .int8_cost = INFINITY,
    .multiply = {multiply, multiply, [FORM_INT8] = multiply_int8},
    .multiply_tiles = {multiply_tiles, multiply_tiles, multiply_tiles},
    .enter_packed = enter_packed,
    .enter_tiles = enter_tiles,
    .leave_tiles = leave_tiles,
    .leave_sums = leave_sums,
    .make_bytes = make_bytes,
    .activate = activate,
    .combine = combine,
    .interleave = interleave,
    .deinterleave = deinterleave,
};
