/* Uses a model's Geometry, which geometry.c finds by measuring a few small sizes. What a model
 * declares of its sizes is not trusted, since exporters often get it wrong. */
#pragma once

#include "signature/runner.h"

/* The least size on an open axis that is `size` or more, and in step with the proven one. */
int geometry_round_up(const Geometry *geometry, int axis, int size);

/* Raises a size to one that the model takes; a fixed axis is left alone. */
int geometry_fit(const Geometry *geometry, Runner *runner, int size[AXES], VinferError *error);

OutputForm geometry_output(const Geometry *geometry, int width, int height);
