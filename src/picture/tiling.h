/* Cuts one axis of a picture into overlapping tiles of one size, so that they can share a batch.
 * Where two overlap, each gives the half of the result that is further from its own edge. */
#pragma once

#include "picture/scaling.h"

typedef struct Tiling {
    int length; /* of the picture with its padding, which follows it */
    int size;   /* of every tile */
    int step, count;
} Tiling;

typedef struct Interval {
    int start, end;
} Interval;

/* One tile, which `size` may pad. */
Tiling tiling_whole(int size);

/* Neighbours overlap by at least twice `margin`.
 * Tiles of exactly `size`, which start at multiples of `period`. The picture is padded as little as
 * that needs. `size` must exceed 2 * margin by `period` or more. */
Tiling tiling_fixed(int length, int size, int margin, int period);

/* Equal tiles, as few as a size of about `limit` allows, which start at multiples of `period` and
 * need no padding. */
Tiling tiling_even(int length, int limit, int margin, int period);

int tile_start(const Tiling *tiling, int index);

/* The part of a result of `length` pixels that comes from one tile. */
Interval tile_share(const Tiling *tiling, int index, Scaling scaling, int length);
