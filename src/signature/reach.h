/* How far the effect of an input pixel reaches, which tiles must respect to give the same picture
 * as a whole frame. It is measured by disturbing a strip of noise, and can depend on the size. */
#pragma once

#include "signature/geometry.h"

typedef struct Reach {
    int margin;     /* how far from an input pixel its effects are felt, in input pixels */
    int period;     /* the model treats pixels this far apart alike; its stride */
    bool unbounded; /* no margin is enough, and this one is a compromise */
} Reach;

/* For pictures of this `length` along the axis. The runner's signature must be complete. */
int reach_measure(Reach *reach, int axis, int length, Runner *runner, VinferError *error);
