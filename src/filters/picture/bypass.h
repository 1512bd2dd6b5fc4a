/* What becomes of a frame that `enable` keeps from a picture model. */
#pragma once

#include "filters/filter.h"

/* A FilterClass's `bypass`. The frame leaves as it came, unless the filter's results have another
 * format. An encoder keeps the format of its first frame, so then the same picture is given in
 * theirs: gray as RGB, or with an opaque alpha. */
int picture_bypass(Filter *filter, Task *task, VinferError *error);
