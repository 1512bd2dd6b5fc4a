/* Winograd's transforms: the matrices of winograd.c, with their common terms shared.
 * Each asks for the next channel's memory as it goes, since no hardware follows so many streams. */
#pragma once

#include "execute/cpu/kernels/vector/finish.h"
#include "execute/cpu/kernels/winograd.h"

/* ---- Entering. Where `is_packed`, each Vec holds Halves. ---- */

/* Points 0 and 5 still lack d[0] and d[5], which are not read. */
INLINE void enter_floats(Vec to[TILE_INPUT], const Vec d[TILE_INPUT])
{
    const Vec even_a = fused(splat(-2), d[2], d[4]), odd_a = fused(splat(-2), d[1], d[3]);
    const Vec even_b = fused(splat(-0.5f), d[2], d[4]), odd_b = fused(splat(-0.5f), d[1], d[3]);
    to[0] = fused(splat(-2.5f), d[2], d[4]);
    to[1] = fused(splat(WINOGRAD_A), odd_a, even_a);
    to[2] = fused(splat(WINOGRAD_A), -odd_a, even_a);
    to[3] = fused(splat(WINOGRAD_B), odd_b, even_b);
    to[4] = fused(splat(WINOGRAD_B), -odd_b, even_b);
    to[5] = fused(splat(-2.5f), d[3], d[1]);
}

#ifdef HAS_INT16
/* Likewise. Points 3 and 4 are scaled by b, so that every point rounds only once. */
INLINE void enter_halves(Vec to[TILE_INPUT], const Vec d[TILE_INPUT])
{
    const Halves d1 = (Halves)d[1], d2 = (Halves)d[2], d3 = (Halves)d[3], d4 = (Halves)d[4];
    const Halves even = d4 - d2, odd = d3 - d1;
    const Halves even_a = even - d2, odd_a = times_fraction(odd - d1, halves(WINOGRAD_A_FRACTION));
    const Halves even_b = times_fraction(even + d4, halves(WINOGRAD_A_FRACTION)), odd_b = odd + d3;
    to[0] = (Vec)(even_a - times_fraction(d2, halves(WINOGRAD_HALF_FRACTION)));
    to[1] = (Vec)(even_a + odd_a);
    to[2] = (Vec)(even_a - odd_a);
    to[3] = (Vec)(even_b + odd_b);
    to[4] = (Vec)(even_b - odd_b);
    to[5] = (Vec)(times_fraction(d3, halves(-WINOGRAD_HALF_FRACTION)) - odd_b);
}
#endif

INLINE void enter_inner(Vec to[TILE_INPUT], const Vec d[TILE_INPUT], bool is_packed)
{
    if (!is_packed)
        enter_floats(to, d);
#ifdef HAS_INT16
    else
        enter_halves(to, d);
#endif
}

INLINE Vec add_points(Vec a, Vec b, bool is_packed)
{
#ifdef HAS_INT16
    if (is_packed)
        return (Vec)((Halves)a + (Halves)b);
#endif
    (void)is_packed;
    return a + b;
}

INLINE void enter_row(Vec to[TILE_INPUT], const TileWindow *window, int i, ptrdiff_t offset,
                      bool is_packed)
{
    const float *row = window->rows[i] + opaque(offset);
    Vec line[TILE_INPUT];
    UNROLLED_FOR (int j = 0; j < TILE_INPUT; j++)
        line[j] = in_register(load(row + window->columns[j]));
    /* The outer columns are the inner ones' neighbours in memory. */
    row += opaque(window->stride);
    UNROLLED_FOR (int j = 1; j <= PHASES; j++)
        __builtin_prefetch(row + window->columns[j]);
    enter_inner(to, line, is_packed);
    to[0] = add_points(to[0], line[0], is_packed);
    to[5] = add_points(to[5], line[5], is_packed);
}

INLINE void store_point(float *points, int i, int j, Vec value)
{
    store(points + (i * TILE_INPUT + j) * BUNDLE, value);
}

/* The outer rows come last, so that no more than 24 values are held at once. */
INLINE void enter_vector(float *points, const TileWindow *window, ptrdiff_t offset, bool is_packed)
{
    Vec half[TILE_INPUT][TILE_INPUT], line[TILE_INPUT], result[TILE_INPUT];
    UNROLLED_FOR (int i = 1; i <= TILE; i++)
        enter_row(half[i], window, i, offset, is_packed);
    UNROLLED_FOR (int j = 0; j < TILE_INPUT; j++) {
        UNROLLED_FOR (int i = 1; i <= TILE; i++)
            line[i] = half[i][j];
        enter_inner(result, line, is_packed);
        UNROLLED_FOR (int i = 1; i <= TILE; i++)
            store_point(points, i, j, result[i]);
        half[0][j] = in_register(result[0]);
        half[5][j] = in_register(result[5]);
    }
    UNROLLED_FOR (int i = 0; i < TILE_INPUT; i += TILE_INPUT - 1) {
        enter_row(line, window, i, offset, is_packed);
        UNROLLED_FOR (int j = 0; j < TILE_INPUT; j++)
            store_point(points, i, j, add_points(half[i][j], line[j], is_packed));
    }
}

INLINE void enter_all(const Tiles *tiles, const TileWindow *from, bool is_packed)
{
    const Tiles to = *tiles;
    const TileWindow window = *from;
    float *points = to.data;
    for (int c = 0; c < to.channels; c++)
        for (int bundle = 0; bundle < to.bundles; bundle++, points += TILE_STRIDE)
            for (int lane = 0; lane < BUNDLE; lane += WIDTH)
                enter_vector(points + lane, &window, c * window.stride + bundle * BUNDLE + lane,
                             is_packed);
}

static void enter_tiles(const Tiles *to, const TileWindow *from)
{
    enter_all(to, from, false);
}

#ifdef HAS_INT16
static void enter_packed(const Tiles *to, const TileWindow *from)
{
    enter_all(to, from, true);
}
#endif

/* ---- Leaving ---- */

INLINE void leave_line(Vec to[TILE], const Vec m[TILE_INPUT])
{
    const Vec even_a = m[1] + m[2], odd_a = m[1] - m[2];
    const Vec even_b = m[3] + m[4], odd_b = m[3] - m[4];
    to[0] = fused(splat(0.5f), even_b, fused(splat(WINOGRAD_B), even_a, m[0]));
    to[1] = fused(splat(WINOGRAD_A), odd_b, odd_a);
    to[2] = fused(splat(WINOGRAD_A), even_a, even_b);
    to[3] = fused(splat(WINOGRAD_B), odd_b, fused(splat(0.5f), odd_a, m[5]));
}

/* A packed picture's even channel waits in `held` for the odd one. */
typedef enum Destiny { DESTINY_STORED, DESTINY_HELD, DESTINY_PACKED } Destiny;

/* How one channel's pixels are finished. */
typedef struct ChannelFinish {
    const Finish *finish;
    Function function;
    Destiny destiny;
    bool has_sums; /* the points are int32, and `gain` includes their unit */
    Vec gain, bias, slope;
    Levels levels;
} ChannelFinish;

INLINE Vec finish_pixel(Vec x, const ChannelFinish *own)
{
    const bool is_packed = own->destiny != DESTINY_STORED;
    if (own->has_sums)
        x = fused(x, own->gain, own->bias);
    else if (is_packed)
        x *= own->gain;
    return finished(x, own->finish, own->function, own->slope, is_packed);
}

INLINE void leave_vector(const TileWindow *window, ptrdiff_t offset, const float *points,
                         const ChannelFinish *own, Vec held[TILE][TILE])
{
    const Destiny destiny = own->destiny;
    Vec half[TILE_INPUT][TILE], line[TILE_INPUT], result[TILE];
    UNROLLED_FOR (int i = 0; i < TILE_INPUT; i++) {
        UNROLLED_FOR (int j = 0; j < TILE_INPUT; j++) {
            const Vec point = load(points + (i * TILE_INPUT + j) * BUNDLE);
            line[j] =
                own->has_sums ? __builtin_convertvector((Ints)point, Vec) : in_register(point);
        }
        leave_line(half[i], line);
    }
    UNROLLED_FOR (int j = 0; j < TILE; j++) {
        UNROLLED_FOR (int i = 0; i < TILE_INPUT; i++)
            line[i] = half[i][j];
        leave_line(result, line);
        const ptrdiff_t at = opaque(window->columns[j] + offset);
        UNROLLED_FOR (int i = 0; i < TILE; i++) {
            const Vec value = finish_pixel(result[i], own);
            if (destiny == DESTINY_HELD)
                held[i][j] = value;
            else
                store(window->rows[i] + at,
                      destiny == DESTINY_PACKED
                          ? packed(held[i][j], value, own->function, own->levels)
                          : value);
        }
        const ptrdiff_t next = destiny == DESTINY_HELD ? at : opaque(at + window->stride);
        if (destiny != DESTINY_PACKED)
            UNROLLED_FOR (int i = 0; i < TILE; i++)
                __builtin_prefetch(window->rows[i] + next, 1);
    }
}

INLINE ChannelFinish channel_finish(ChannelFinish shared, const Matrices *matrices, int channel,
                                    Destiny destiny)
{
    const float gain = finish_gain(shared.finish, shared.function, destiny != DESTINY_STORED);
    shared.destiny = destiny;
    shared.gain = splat(shared.has_sums ? matrices->units[channel] * gain : gain);
    shared.bias = splat(shared.has_sums ? matrices->bias[channel] * gain : 0);
    shared.slope = slope_of(shared.finish, shared.function, channel);
    return shared;
}

/* `matrices` are read only if it `has_sums`. */
INLINE void leave_all(const TileWindow *to, const Tiles *tiles, const Matrices *matrices,
                      bool has_sums, const Finish *finish, Function function, bool is_packed)
{
    const Tiles from = *tiles;
    const TileWindow window = *to;
    const ChannelFinish shared = {finish, function, .has_sums = has_sums,
                                  .levels = levels_of(finish, function, is_packed)};
    const int together = is_packed ? 2 : 1;
    for (int c = 0; c < from.channels; c += together) {
        const float *points = from.data + c * from.bundles * TILE_STRIDE;
        const ChannelFinish even =
            channel_finish(shared, matrices, c, is_packed ? DESTINY_HELD : DESTINY_STORED);
        const ChannelFinish odd =
            channel_finish(shared, matrices, c + together - 1, DESTINY_PACKED);
        for (int bundle = 0; bundle < from.bundles; bundle++, points += TILE_STRIDE) {
            for (int lane = 0; lane < BUNDLE; lane += WIDTH) {
                const ptrdiff_t offset = c / together * window.stride + bundle * BUNDLE + lane;
                Vec held[TILE][TILE];
                leave_vector(&window, offset, points + lane, &even, held);
                if (is_packed)
                    leave_vector(&window, offset, points + from.bundles * TILE_STRIDE + lane, &odd,
                                 held);
            }
        }
    }
}

static void leave_tiles(const TileWindow *to, const Tiles *from, Finish finish)
{
    FOR_FINISH(finish, leave_all, to, from, NULL, false, &finish);
}

#ifdef HAS_INT16
static void leave_sums(const TileWindow *to, const Tiles *from, const Matrices *matrices,
                       Finish finish)
{
    FOR_FINISH(finish, leave_all, to, from, matrices, true, &finish);
}
#endif
