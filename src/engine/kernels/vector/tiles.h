/* Winograd's transforms: the matrices of winograd.c, with their common terms shared. */
#pragma once

#include "engine/kernels/vector/common.h"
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

static void enter_tiles(const Tiles *tiles, const TileWindow *from)
{
    const Tiles to = *tiles;
    const TileWindow window = *from;
    const ptrdiff_t step = to.runs * RUN;
    for (int c = 0; c < to.channels; c++) {
        for (int lane = 0; lane < step; lane += WIDTH) {
            Vec half[TILE_INPUT][TILE_INPUT], line[TILE_INPUT], result[TILE_INPUT];
            UNROLLED for (int j = 0; j < TILE_INPUT; j++)
            {
                const ptrdiff_t at = window.columns[j] + c * window.stride + lane;
                UNROLLED for (int i = 0; i < TILE_INPUT; i++) line[i] = load(window.rows[i] + at);
                enter_line(half[j], line);
            }
            float *point = to.data + c * to.stride + lane;
            UNROLLED for (int i = 0; i < TILE_INPUT; i++)
            {
                UNROLLED for (int j = 0; j < TILE_INPUT; j++) line[j] = half[j][i];
                enter_line(result, line);
                UNROLLED for (int j = 0; j < TILE_INPUT; j++, point += step)
                    store(point, result[j]);
            }
        }
    }
}

INLINE void leave_all(const TileWindow *to, const Tiles *tiles, const float *slopes, bool sloped)
{
    const Tiles from = *tiles;
    const TileWindow window = *to;
    const ptrdiff_t step = from.runs * RUN;
    for (int c = 0; c < from.channels; c++) {
        const Vec slope = splat(sloped ? slopes[c] : 1);
        for (int lane = 0; lane < step; lane += WIDTH) {
            Vec half[TILE_INPUT][TILE], line[TILE_INPUT], result[TILE];
            const float *point = from.data + c * from.stride + lane;
            UNROLLED for (int i = 0; i < TILE_INPUT; i++)
            {
                UNROLLED for (int j = 0; j < TILE_INPUT; j++, point += step) line[j] = load(point);
                leave_line(half[i], line);
            }
            UNROLLED for (int j = 0; j < TILE; j++)
            {
                UNROLLED for (int i = 0; i < TILE_INPUT; i++) line[i] = half[i][j];
                leave_line(result, line);
                const ptrdiff_t at = window.columns[j] + c * window.stride + lane;
                UNROLLED for (int i = 0; i < TILE; i++)
                    store(window.rows[i] + at, sloped ? prelu(result[i], slope) : result[i]);
            }
        }
    }
}

static void leave_tiles(const TileWindow *to, const Tiles *from, const float *slopes)
{
    if (slopes)
        leave_all(to, from, slopes, true);
    else
        leave_all(to, from, NULL, false);
}
