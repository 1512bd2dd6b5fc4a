/* How the size of a picture changes along one axis. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { AXIS_X, AXIS_Y, AXES };

/* The limits of a Scaling's ratio, in lowest terms. */
enum { MAX_SCALING_TERM = 32, MAX_REDUCTION = 8 };

/* Multiplied by num / den; then `shaved` pixels go, half from each end. */
typedef struct Scaling {
    int num, den;
    int shaved;
} Scaling;

/* Where a boundary between pixels lands, were nothing shaved. */
static inline int scaled_position(Scaling scaling, int position)
{
    return (int)(((int64_t)position * scaling.num + scaling.den - 1) / scaling.den);
}

static inline int scaled_size(Scaling scaling, int size)
{
    return scaled_position(scaling, size) - scaling.shaved;
}

static inline bool keeps_scale(const Scaling scaling[AXES])
{
    return scaling[AXIS_X].num == scaling[AXIS_X].den && scaling[AXIS_Y].num == scaling[AXIS_Y].den;
}
