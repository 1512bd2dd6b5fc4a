#include "execute/cpu/run/sample.h"

#include <math.h>
#include <string.h>

enum { MAX_TAPS = 4, PARTIAL_SUMS = 16 };

/* The samples that make one pixel, and their weights. Unused ones have a weight of 0, and a
 * harmless place. */
typedef struct Blend {
    int32_t at[MAX_TAPS];
    float weights[MAX_TAPS];
} Blend;

/* The square of four pixels that a warp reads. */
typedef struct Corners {
    int32_t left, right, top, bottom;
    float weights[4]; /* row by row */
} Corners;

size_t sample_scratch(int columns, int input_width)
{
    _Static_assert(sizeof(Blend) == sizeof(Corners), "a column has room for either");
    return columns * (sizeof(Blend) / sizeof(float)) + input_width;
}

void sample_repeating(const StoredPicture *picture, const SampledRow *row)
{
    const int count = span_length(row->columns);
    for (int c = 0; c < picture->channels; c++) {
        const float *from = stored_row(picture, c, picture->height > 1 ? row->y : 0);
        float *to = row->values + c * row->stride;
        if (picture->width > 1)
            memcpy(to, from + row->columns.begin, count * sizeof *to);
        else
            for (int i = 0; i < count; i++)
                to[i] = *from;
    }
}

/* ---- Resizing ---- */

static Blend blend_at(const Resize *resize, const ResizeAxis *axis, int sample, int size)
{
    const double position = resize_position(axis, sample), below = floor(position);
    const int first = (int)below;
    if (resize->interpolation == INTERPOLATE_LINEAR)
        return (Blend){{clamp_int(first, 0, size - 1), clamp_int(first + 1, 0, size - 1)},
                       {(float)(1 - (position - below)), (float)(position - below)}};
    if (resize->interpolation != INTERPOLATE_CUBIC) {
        const int nearest =
            clamp_int(first + (resize_weight(resize, position, first) == 0), 0, size - 1);
        return (Blend){{nearest, nearest}, {1}};
    }
    Blend blend;
    float total = 0;
    for (int i = 0; i < MAX_TAPS; i++) {
        blend.at[i] = clamp_int(first - 1 + i, 0, size - 1);
        const bool counts = !resize->excludes_outside || blend.at[i] == first - 1 + i;
        blend.weights[i] = counts ? (float)resize_weight(resize, position, first - 1 + i) : 0;
        total += blend.weights[i];
    }
    for (int i = 0; resize->excludes_outside && i < MAX_TAPS; i++)
        blend.weights[i] /= total;
    return blend;
}

static inline void resize_channel(float *restrict to, float *restrict line,
                                  const StoredPicture *picture, int channel, const Blend *down,
                                  const Blend *across, int count, int taps)
{
    const float *rows[MAX_TAPS];
    for (int k = 0; k < taps; k++)
        rows[k] = stored_row(picture, channel, down->at[k]);
    for (int x = across[0].at[0]; x <= across[count - 1].at[taps - 1]; x++) {
        float sum = rows[0][x] * down->weights[0];
        for (int k = 1; k < taps; k++)
            sum += rows[k][x] * down->weights[k];
        line[x] = sum;
    }
    for (int i = 0; i < count; i++) {
        float sum = line[across[i].at[0]] * across[i].weights[0];
        for (int k = 1; k < taps; k++)
            sum += line[across[i].at[k]] * across[i].weights[k];
        to[i] = sum;
    }
}

static void resize_row(const Resize *resize, const StoredPicture *picture, const SampledRow *row)
{
    const int count = span_length(row->columns);
    const Blend down = blend_at(resize, &resize->y, row->y, picture->height);
    Blend *across = row->scratch;
    float *line = (float *)(across + count);
    for (int i = 0; i < count; i++)
        across[i] = blend_at(resize, &resize->x, row->columns.begin + i, picture->width);
    for (int c = 0; c < picture->channels; c++) {
        float *to = row->values + c * row->stride;
        if (resize->interpolation == INTERPOLATE_CUBIC)
            resize_channel(to, line, picture, c, &down, across, count, 4);
        else
            resize_channel(to, line, picture, c, &down, across, count, 2);
    }
}

/* ---- Warping ---- */

/* The two samples around a place from -1 to 1. One outside the picture has a weight of 0. */
static inline void locate(const Warp *warp, float place, int size, int32_t *first, int32_t *second,
                          float weights[2])
{
    const float last = (float)(size - 1);
    float position =
        warp->aligns_corners ? (place + 1) / 2 * last : ((place + 1) * (float)size - 1) / 2;
    const float low = warp->repeats_edge ? 0 : -1, high = warp->repeats_edge ? last : last + 1;
    position = position > low ? (position < high ? position : high) : low;
    if (warp->is_nearest)
        position = rintf(position);
    const int below = (int)position - (position < 0 && position > -1);
    const float part = isnan(place) ? place : position - (float)below;
    *first = clamp_int(below, 0, size - 1);
    *second = min_int(below + 1, size - 1);
    weights[0] = *first == below ? 1 - part : 0;
    weights[1] = *second == below + 1 ? part : 0;
}

static void warp_row(const Warp *warp, const StoredPicture *picture, const StoredPicture *places,
                     const SampledRow *row)
{
    const int count = span_length(row->columns);
    const float *xs = stored_row(places, 0, row->y) + row->columns.begin;
    const float *ys = stored_row(places, 1, row->y) + row->columns.begin;
    Corners *corners = row->scratch;
    for (int i = 0; i < count; i++) {
        float across[2], down[2];
        locate(warp, xs[i], picture->width, &corners[i].left, &corners[i].right, across);
        locate(warp, ys[i], picture->height, &corners[i].top, &corners[i].bottom, down);
        for (int k = 0; k < 4; k++)
            corners[i].weights[k] = down[k / 2] * across[k % 2];
    }
    for (int i = 0; i < count; i++) {
        const Corners at = corners[i];
        const float *top = stored_row(picture, 0, at.top),
                    *bottom = stored_row(picture, 0, at.bottom);
        for (int c = 0; c < picture->channels; c++, top += picture->width, bottom += picture->width)
            row->values[c * row->stride + i] =
                (top[at.left] * at.weights[0] + top[at.right] * at.weights[1]) +
                (bottom[at.left] * at.weights[2] + bottom[at.right] * at.weights[3]);
    }
}

/* ---- Reduction ---- */

/* The mean of the values less `centre`, or of the squares of that. Several partial sums keep the
 * rounding small, and let the compiler use vectors. */
static inline float mean_of(const float *values, ptrdiff_t step, int count, float centre,
                            bool squares)
{
    float sums[PARTIAL_SUMS] = {0};
    int i = 0;
    for (; i + PARTIAL_SUMS <= count; i += PARTIAL_SUMS) {
        for (int k = 0; k < PARTIAL_SUMS; k++) {
            const float x = values[(i + k) * step] - centre;
            sums[k] += squares ? x * x : x;
        }
    }
    double sum = 0;
    for (; i < count; i++) {
        const float x = values[i * step] - centre;
        sum += squares ? x * x : x;
    }
    for (int k = 0; k < PARTIAL_SUMS; k++)
        sum += sums[k];
    return (float)(sum / count);
}

/* A variance goes to to[second]. */
static inline void reduce_line(Statistic statistic, const float *values, ptrdiff_t step, int count,
                               float *to, ptrdiff_t second)
{
    if (statistic == STATISTIC_MAX) {
        float largest = *values;
        for (int i = 1; i < count; i++)
            largest =
                values[i * step] > largest || isnan(values[i * step]) ? values[i * step] : largest;
        *to = largest;
        return;
    }
    *to = mean_of(values, step, count, 0, false);
    if (statistic == STATISTIC_MOMENTS)
        to[second] = mean_of(values, step, count, *to, true);
}

/* Along one axis: rewriting has split a reduction along both. */
static void reduce_row(const Node *node, const StoredPicture *picture, const SampledRow *row)
{
    const ptrdiff_t second = picture->channels * row->stride;
    for (int c = 0; c < picture->channels; c++) {
        float *to = row->values + c * row->stride;
        if (node->width < picture->width)
            reduce_line(node->statistic, stored_row(picture, c, row->y), 1, picture->width, to,
                        second);
        else
            for (int x = row->columns.begin; x < row->columns.end; x++)
                reduce_line(node->statistic, stored_row(picture, c, row->y) + x,
                            picture->row_stride, picture->height / node->height, to++, second);
    }
}

void sample_row(const Node *node, const StoredPicture *inputs, const SampledRow *row)
{
    if (node->op == OP_RESIZE)
        resize_row(&node->resize, inputs, row);
    else if (node->op == OP_WARP)
        warp_row(&node->warp, &inputs[0], &inputs[1], row);
    else if (node->op == OP_REDUCE)
        reduce_row(node, inputs, row);
    else
        sample_repeating(inputs, row);
}
