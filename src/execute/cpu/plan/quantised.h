/* Convolutions that were trained for int8. The graph has no mark on them: its pictures are rounded
 * to whole numbers, and the steps that those stand for are folded into the weights. So a layer is
 * known by its input, which is such a picture, and by its weights, which are whole multiples of one
 * unit for each output. In int8 it then gets the exact sums that the model defines. */
#pragma once

#include "execute/cpu/plan/plan.h"

/* Whether a convolution is such a layer. If so, sets the scale of its input. */
bool conv_is_quantised(const Graph *graph, const Node *node, ByteScale *scale);

/* Makes the FORM_INT8 matrix and the taps of a step that reads bytes. False when memory runs out.
 */
bool pack_quantised(const StagePlan *plan, RowStep *step);
