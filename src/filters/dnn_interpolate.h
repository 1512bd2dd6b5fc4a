/* Where dnn_interpolate's results fall when it has the option `fps`, for a caller that jumps about
 * in the stream. */
#pragma once

#include "filters/filter.h"

/* Puts result 0 at time 0, whichever frame is sent first. */
void interpolate_from_zero(Filter *filter);

/* How many results come before this time. */
int64_t interpolate_results_before(const Filter *filter, int64_t pts, AVRational time_base);
