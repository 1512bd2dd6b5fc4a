/* The sizes that a picture model takes and gives, found by trial: declarations can mislead. */
#pragma once

#include "filters/picture/runner.h"
#include "picture/scaling.h"

typedef struct Geometry {
    Scaling scaling[AXES];
    int proven[AXES]; /* a size that it took */
    bool fixed[AXES]; /* and the only one */
    int multiple;     /* other sizes differ from it by multiples of this */
    OutputForm form;  /* for the proven size */
} Geometry;

/* `frame` is the last size tried, for a model whose size is fixed but not declared. */
int geometry_find(Geometry *geometry, Runner *runner, const int frame[AXES], VinferError *error);

/* The least size on an open axis that is `size` or more, and in step with the proven one. */
int geometry_round_up(const Geometry *geometry, int axis, int size);

/* Raises a size to one that the model takes; a fixed axis is left alone. */
int geometry_fit(const Geometry *geometry, Runner *runner, int size[AXES], VinferError *error);

OutputForm geometry_output(const Geometry *geometry, int width, int height);
