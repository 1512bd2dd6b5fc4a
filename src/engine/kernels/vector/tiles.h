/* Winograd's transforms: the matrices of winograd.c, with their common terms shared.
 * Each asks for the next channel's memory as it goes, since no hardware follows so many streams. */
#pragma once

#include "engine/kernels/vector/pointwise.h"
#include "engine/kernels/winograd.h"

INLINE void enter_line(Vec to[TILE_INPUT], const Vec d[TILE_INPUT])
{
    const Vec even_a = fused(splat(-2), d[2], d[4]), odd_a = fused(splat(-2), d[1], d[3]);
    const Vec even_b = fused(splat(-0.5f), d[2], d[4]), odd_b = fused(splat(-0.5f), d[1], d[3]);
    to[0] = fused(splat(-0.5f), d[2], d[0] + even_a);
    to[1] = fused(splat(WINOGRAD_A), odd_a, even_a);
    to[2] = fused(splat(-WINOGRAD_A), odd_a, even_a);
    to[3] = fused(splat(WINOGRAD_B), odd_b, even_b);
    to[4] = fused(splat(-WINOGRAD_B), odd_b, even_b);
    to[5] = fused(splat(-0.5f), odd_a, fused(splat(-2), d[3], d[5]));
}

INLINE void leave_line(Vec to[TILE], const Vec m[TILE_INPUT])
{
    const Vec even_a = m[1] + m[2], odd_a = m[1] - m[2];
    const Vec even_b = m[3] + m[4], odd_b = m[3] - m[4];
    to[0] = fused(splat(0.5f), even_b, fused(splat(WINOGRAD_B), even_a, m[0]));
    to[1] = fused(splat(WINOGRAD_A), odd_b, odd_a);
    to[2] = fused(splat(WINOGRAD_A), even_a, even_b);
    to[3] = fused(splat(WINOGRAD_B), odd_b, fused(splat(0.5f), odd_a, m[5]));
}

INLINE void enter_vector(float *points, const TileWindow *window, ptrdiff_t offset)
{
    Vec half[TILE_INPUT][TILE_INPUT], line[TILE_INPUT], result[TILE_INPUT];
    UNROLLED_FOR (int j = 0; j < TILE_INPUT; j++) {
        const ptrdiff_t at = opaque(window->columns[j] + offset);
        UNROLLED_FOR (int i = 0; i < TILE_INPUT; i++)
            line[i] = load(window->rows[i] + at);
        /* The outer columns are the inner ones' neighbours in memory. */
        const ptrdiff_t next = opaque(at + window->stride);
        if (j > 0 && j <= PHASES)
            UNROLLED_FOR (int i = 0; i < TILE_INPUT; i++)
                __builtin_prefetch(window->rows[i] + next);
        enter_line(half[j], line);
    }
    UNROLLED_FOR (int i = 0; i < TILE_INPUT; i++) {
        UNROLLED_FOR (int j = 0; j < TILE_INPUT; j++)
            line[j] = half[j][i];
        enter_line(result, line);
        UNROLLED_FOR (int j = 0; j < TILE_INPUT; j++) {
            store(points + (i * TILE_INPUT + j) * RUN, result[j]);
            __builtin_prefetch(points + (i * TILE_INPUT + j) * RUN + TILE_STRIDE, 1);
        }
    }
}

static void enter_tiles(const Tiles *tiles, const TileWindow *from)
{
    const Tiles to = *tiles;
    const TileWindow window = *from;
    float *points = to.data;
    for (int c = 0; c < to.channels; c++)
        for (int run = 0; run < to.runs; run++, points += TILE_STRIDE)
            for (int lane = 0; lane < RUN; lane += WIDTH)
                enter_vector(points + lane, &window, c * window.stride + run * RUN + lane);
}

INLINE void leave_vector(const TileWindow *window, ptrdiff_t offset, const float *points,
                         Function function, Vec slope)
{
    Vec half[TILE_INPUT][TILE], line[TILE_INPUT], result[TILE];
    UNROLLED_FOR (int i = 0; i < TILE_INPUT; i++) {
        UNROLLED_FOR (int j = 0; j < TILE_INPUT; j++)
            line[j] = load(points + (i * TILE_INPUT + j) * RUN);
        leave_line(half[i], line);
    }
    UNROLLED_FOR (int j = 0; j < TILE; j++) {
        UNROLLED_FOR (int i = 0; i < TILE_INPUT; i++)
            line[i] = half[i][j];
        leave_line(result, line);
        const ptrdiff_t at = opaque(window->columns[j] + offset);
        UNROLLED_FOR (int i = 0; i < TILE; i++)
            store(window->rows[i] + at, finished(result[i], function, slope));
        const ptrdiff_t next = opaque(at + window->stride);
        UNROLLED_FOR (int i = 0; i < TILE; i++)
            __builtin_prefetch(window->rows[i] + next, 1);
    }
}

INLINE void leave_all(const TileWindow *to, const Tiles *tiles, const float *slopes,
                      Function function)
{
    const Tiles from = *tiles;
    const TileWindow window = *to;
    const float *points = from.data;
    for (int c = 0; c < from.channels; c++) {
        const Vec slope = splat(function == FUNCTION_PRELU ? slopes[c] : 1);
        for (int run = 0; run < from.runs; run++, points += TILE_STRIDE)
            for (int lane = 0; lane < RUN; lane += WIDTH)
                leave_vector(&window, c * window.stride + run * RUN + lane, points + lane, function,
                             slope);
    }
}

static void leave_tiles(const TileWindow *to, const Tiles *from, Finish finish)
{
    if (finish.function == FUNCTION_PRELU)
        leave_all(to, from, finish.slopes, FUNCTION_PRELU);
    else if (finish.function == FUNCTION_TANH)
        leave_all(to, from, NULL, FUNCTION_TANH);
    else
        leave_all(to, from, NULL, FUNCTION_NONE);
}
