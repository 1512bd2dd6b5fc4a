/* How much a model enlarges what it sees, which sizes alone do not tell if it shaves a border. */
#pragma once

#include "signature/runner.h"

/* How far a bar moves in the result for each pixel that it moves along `axis` in the input; about
 * 0 if it does not show. The model gives `form` for `size`. */
int magnification_measure(double *magnification, int axis, Runner *runner, const int size[AXES],
                          const OutputForm *form, VinferError *error);
