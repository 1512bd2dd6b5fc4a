/* What a frame carries besides its samples. */
#pragma once

#include <libavutil/frame.h>

#include "base/error.h"
#include "picture/scaling.h"

/* Gives `to`, which has its size and format, the properties and side data of `from`. Whatever names
 * a place in the picture moves with it. */
int properties_copy(AVFrame *to, const AVFrame *from, const Scaling scaling[AXES],
                    VinferError *error);
