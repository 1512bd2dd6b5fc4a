/* Running pictures through a network: row by row where it can, else through tensors. */
#pragma once

#include "execute/network.h"
#include "picture/scaling.h"

/* What a network gives for one input. */
typedef struct OutputForm {
    PictureShape shape;
    VinferType type;
    Layout layout;
} OutputForm;

static inline int output_length(const OutputForm *form, int axis)
{
    return axis == AXIS_X ? form->shape.width : form->shape.height;
}

/* Tries one size on a blank picture. `form->layout` is kept if it is known, since a tiny output
 * does not show it. */
int feed_try(Network *network, NetworkContext *context, int width, int height, bool exact,
             OutputForm *form, VinferError *error);

/* Fails if rows would be streamed in another shape than expected. Tensors are checked as they come.
 */
int feed_confirm(Network *network, int width, int height, PictureShape expected,
                 VinferError *error);

/* The jobs have one size, for which the network must give `expected`. */
int feed_run(Network *network, NetworkContext *context, const RowJob *jobs, int count, bool exact,
             const OutputForm *expected, VinferError *error);
