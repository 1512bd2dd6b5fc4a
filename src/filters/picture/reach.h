/* What tiles must respect to give the same picture as a whole frame, measured on noise. */
#pragma once

#include "filters/picture/geometry.h"
#include "picture/transfer.h"

typedef struct Reach {
    int margin;     /* how far from an input pixel its effects are felt, in input pixels */
    int period;     /* the model treats pixels this far apart alike; its stride */
    bool unbounded; /* no margin is enough, and this one is a compromise */
} Reach;

/* For pictures of this `length` along the axis. */
int reach_measure(Reach *reach, int axis, int length, Runner *runner, const Geometry *geometry,
                  const TransferConfig *encodings, VinferError *error);
