/* One layer of training, forwards and backwards: a 3x3 convolution by Winograd's F(4x4, 3x3), a
 * bias, and a clipped PReLU. It needs a quarter of the multiplications that PyTorch's does.
 *
 * Pictures are [count, height, width, channels]. Channels come in multiples of 8, the output's
 * sides in multiples of 4, and its 4x4 tiles in multiples of 16. winograd.py calls it. */
#include <stddef.h>
#include <string.h>

enum { LANES = 8, POINTS = 36, GROUP = 16, MAX_CHANNELS = 64 };
/* A point's share of a group of tiles. The odd size keeps the points in different cache sets. */
enum { POINT_STRIDE = GROUP * MAX_CHANNELS + 16 };

typedef float Vector __attribute__((vector_size(LANES * sizeof(float)), aligned(4)));
typedef int Mask __attribute__((vector_size(LANES * sizeof(int))));

#define INLINE static inline __attribute__((always_inline))
#define AT(pointer) (*(Vector *)(pointer))

typedef struct Layer {
    int count, height, width, inputs, outputs;
    int margin; /* 1 if the input is a pixel larger on each side; 0 to repeat its edges */
    float limit;
    const float *x;
    const float *weights; /* [POINTS, inputs, outputs]; backwards, the last two are exchanged */
    const float *bias, *slope; /* no slope, no activation */
    /* The lowest bit of each value tells whether the slope made it. That is all that the way back
     * needs, and so the values before the activation need not be kept. */
    float *y;
    const float *by_y; /* gradients from here on; by_x is written, and the rest are added to */
    float *by_x, *by_weights, *by_bias, *by_slope;
} Layer;

/* Where a tile's pixels are, in pixels from the start of the input and of the output. */
typedef struct Tile {
    int rows[6], columns[6];
    int first;
} Tile;

static float input_points[POINTS * POINT_STRIDE] __attribute__((aligned(64)));
static float output_points[POINTS * POINT_STRIDE] __attribute__((aligned(64)));

INLINE int clamp(int value, int count)
{
    return value < 0 ? 0 : value < count ? value : count - 1;
}

INLINE Vector choose(Mask mask, Vector yes, Vector no)
{
    return (Vector)((mask & (Mask)yes) | (~mask & (Mask)no));
}

INLINE Tile tile_at(const Layer *layer, int index)
{
    const int across = layer->width / 4, down = layer->height / 4;
    const int x = index % across * 4, y = index / across % down * 4, item = index / across / down;
    const int width = layer->width + 2 * layer->margin, height = layer->height + 2 * layer->margin;
    Tile tile = {.first = (item * layer->height + y) * layer->width + x};
    for (int i = 0; i < 6; i++) {
        tile.rows[i] = (item * height + clamp(y + i - 1 + layer->margin, height)) * width;
        tile.columns[i] = clamp(x + i - 1 + layer->margin, width);
    }
    return tile;
}

/* The transforms along one axis, and their transposes, which carry gradients back. */

INLINE void spread_input(Vector *to, ptrdiff_t step, const Vector d[6])
{
    const Vector a = d[4] - 4 * d[2], b = d[3] - 4 * d[1], c = d[4] - d[2], e = d[3] - d[1];
    to[0] = 4 * d[0] - 5 * d[2] + d[4];
    to[step] = a + b;
    to[2 * step] = a - b;
    to[3 * step] = c + 2 * e;
    to[4 * step] = c - 2 * e;
    to[5 * step] = 4 * d[1] - 5 * d[3] + d[5];
}

INLINE void gather_input(Vector d[6], const Vector *m, ptrdiff_t step)
{
    const Vector a = m[step] + m[2 * step], b = m[step] - m[2 * step];
    const Vector c = m[3 * step] + m[4 * step], e = 2 * (m[3 * step] - m[4 * step]);
    d[0] = 4 * m[0];
    d[1] = 4 * (m[5 * step] - b) - e;
    d[2] = -5 * m[0] - 4 * a - c;
    d[3] = b + e - 5 * m[5 * step];
    d[4] = m[0] + a + c;
    d[5] = m[5 * step];
}

INLINE void gather_output(Vector d[4], const Vector *m, ptrdiff_t step)
{
    const Vector a = m[step] + m[2 * step], b = m[step] - m[2 * step];
    const Vector c = m[3 * step] + m[4 * step], e = m[3 * step] - m[4 * step];
    d[0] = m[0] + a + c;
    d[1] = b + 2 * e;
    d[2] = a + 4 * c;
    d[3] = b + 8 * e + m[5 * step];
}

INLINE void spread_output(Vector *to, ptrdiff_t step, const Vector d[4])
{
    const Vector a = d[0] + d[2], b = d[1] + d[3], c = d[0] + 4 * d[2], e = d[1] + 4 * d[3];
    to[0] = d[0];
    to[step] = a + b;
    to[2 * step] = a - b;
    to[3 * step] = c + 2 * e;
    to[4 * step] = c - 2 * e;
    to[5 * step] = d[3];
}

enum { STEP = POINT_STRIDE / LANES };

static void read_input(const Layer *layer, const Tile *tile, float *points)
{
    const ptrdiff_t channels = layer->inputs;
    for (int c = 0; c < channels; c += LANES) {
        Vector half[6][6], line[6];
        for (int i = 0; i < 6; i++) {
            for (int j = 0; j < 6; j++)
                line[j] = AT(layer->x + (tile->rows[i] + tile->columns[j]) * channels + c);
            spread_input(&half[0][i], 6, line);
        }
        for (int j = 0; j < 6; j++)
            spread_input((Vector *)(points + c) + j * STEP, 6 * STEP, half[j]);
    }
}

static void add_input_gradient(const Layer *layer, const Tile *tile, const float *points)
{
    const ptrdiff_t channels = layer->inputs;
    float *const by_x = layer->by_x;
    for (int c = 0; c < channels; c += LANES) {
        Vector half[6][6], line[6];
        for (int j = 0; j < 6; j++)
            gather_input(half[j], (const Vector *)(points + c) + j * STEP, 6 * STEP);
        for (int i = 0; i < 6; i++) {
            gather_input(line, &half[0][i], 6);
            for (int j = 0; j < 6; j++)
                AT(by_x + (tile->rows[i] + tile->columns[j]) * channels + c) += line[j];
        }
    }
}

static void write_output(const Layer layer, const Tile *tile, const float *points)
{
    const Vector limit = (Vector){0} + layer.limit;
    for (int c = 0; c < layer.outputs; c += LANES) {
        const Vector bias = AT(layer.bias + c), slope = layer.slope ? AT(layer.slope + c) : bias;
        Vector half[6][4], line[4];
        for (int j = 0; j < 6; j++)
            gather_output(half[j], (const Vector *)(points + c) + j * STEP, 6 * STEP);
        for (int i = 0; i < 4; i++) {
            gather_output(line, &half[0][i], 4);
            for (int j = 0; j < 4; j++) {
                const ptrdiff_t at = (ptrdiff_t)(tile->first + i * layer.width + j) * layer.outputs;
                Vector y = line[j] + bias;
                if (layer.slope) {
                    const Mask sloped = y < 0;
                    y = choose(sloped, y * slope, y);
                    y = choose(y > limit, limit, choose(y < -limit, -limit, y));
                    y = (Vector)(((Mask)y & ~1) - sloped);
                }
                AT(layer.y + at + c) = y;
            }
        }
    }
}

static void read_output_gradient(const Layer layer, const Tile *tile, float *points)
{
    const Vector zero = {0};
    for (int c = 0; c < layer.outputs; c += LANES) {
        const Vector slope = layer.slope ? AT(layer.slope + c) : zero;
        Vector half[6][4], line[4], by_bias = zero, by_slope = zero;
        for (int i = 0; i < 4; i++) {
            for (int j = 0; j < 4; j++) {
                const ptrdiff_t at = (ptrdiff_t)(tile->first + i * layer.width + j) * layer.outputs;
                Vector gradient = AT(layer.by_y + at + c);
                if (layer.slope) {
                    const Vector y = AT(layer.y + at + c);
                    const Mask sloped = ((Mask)y & 1) != 0;
                    gradient = choose(y * y < layer.limit * layer.limit, gradient, zero);
                    by_slope += choose(sloped, gradient * y, zero);
                    gradient = choose(sloped, gradient * slope, gradient);
                }
                by_bias += line[j] = gradient;
            }
            spread_output(&half[0][i], 4, line);
        }
        for (int j = 0; j < 6; j++)
            spread_output((Vector *)(points + c) + j * STEP, 6 * STEP, half[j]);
        AT(layer.by_bias + c) += by_bias;
        AT(layer.by_slope + c) += by_slope; /* still times the slope */
    }
}

/* c = a b, or c += a b. The elements of `a` are `across` and `down` apart. */
typedef struct Product {
    float *c;
    const float *a, *b;
    int rows, depth, columns, across, down;
    int adds;
} Product;

INLINE void multiply_block(const Product p, int row, int column, const int rows, const int vectors)
{
    float *c = p.c + row * p.columns + column;
    Vector sums[8][3];
    for (int r = 0; r < rows; r++)
        for (int v = 0; v < vectors; v++)
            sums[r][v] = p.adds ? AT(c + r * p.columns + v * LANES) : (Vector){0};
    const float *a = p.a + row * p.down, *b = p.b + column;
#pragma GCC unroll 4
    for (int k = 0; k < p.depth; k++, a += p.across, b += p.columns)
        for (int r = 0; r < rows; r++)
            for (int v = 0; v < vectors; v++)
                sums[r][v] += a[r * p.down] * AT(b + v * LANES);
    for (int r = 0; r < rows; r++)
        for (int v = 0; v < vectors; v++)
            AT(c + r * p.columns + v * LANES) = sums[r][v];
}

INLINE void multiply(const Product p)
{
    const int vectors = p.columns % 24 == 0 ? 3 : p.columns % 16 == 0 ? 2 : 1;
    for (int column = 0; column < p.columns; column += vectors * LANES)
        for (int row = 0; row < p.rows; row += vectors == 1 ? 8 : 4)
            if (vectors == 3)
                multiply_block(p, row, column, 4, 3);
            else if (vectors == 2)
                multiply_block(p, row, column, 4, 2);
            else
                multiply_block(p, row, column, 8, 1);
}

void forward(const Layer *layer)
{
    const int in = layer->inputs, out = layer->outputs;
    for (int first = 0; first < layer->count * layer->height * layer->width / 16; first += GROUP) {
        Tile tiles[GROUP];
        for (int t = 0; t < GROUP; t++) {
            tiles[t] = tile_at(layer, first + t);
            read_input(layer, &tiles[t], input_points + t * in);
        }
        for (int p = 0; p < POINTS; p++)
            multiply((Product){output_points + p * POINT_STRIDE, input_points + p * POINT_STRIDE,
                               layer->weights + p * in * out, GROUP, in, out, 1, in, 0});
        for (int t = 0; t < GROUP; t++)
            write_output(*layer, &tiles[t], output_points + t * out);
    }
}

void backward(const Layer *layer)
{
    ptrdiff_t zeroed = 0;
    const int in = layer->inputs, out = layer->outputs;
    for (int first = 0; first < layer->count * layer->height * layer->width / 16; first += GROUP) {
        Tile tiles[GROUP];
        for (int t = 0; t < GROUP; t++) {
            tiles[t] = tile_at(layer, first + t);
            read_input(layer, &tiles[t], input_points + t * in);
            read_output_gradient(*layer, &tiles[t], output_points + t * out);
        }
        for (int p = 0; p < POINTS; p++) {
            float *x = input_points + p * POINT_STRIDE, *by_z = output_points + p * POINT_STRIDE;
            multiply(
                (Product){layer->by_weights + p * in * out, x, by_z, in, GROUP, out, in, 1, 1});
            if (layer->by_x)
                multiply(
                    (Product){x, by_z, layer->weights + p * in * out, GROUP, out, in, 1, out, 0});
        }
        if (!layer->by_x)
            continue;
        /* Rows are zeroed just before they are added to, so that they are in the cache then. */
        const ptrdiff_t needed =
            (ptrdiff_t)(tiles[GROUP - 1].rows[5] + layer->width + 2 * layer->margin) * in;
        memset(layer->by_x + zeroed, 0, (needed - zeroed) * sizeof(float));
        zeroed = needed;
        for (int t = 0; t < GROUP; t++)
            add_input_gradient(layer, &tiles[t], input_points + t * in);
    }
}
