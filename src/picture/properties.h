/* What a frame carries besides its samples. */
#pragma once

#include <libavutil/frame.h>
#include <libavutil/version.h>

#include "base/error.h"
#include "picture/scaling.h"

/* Gives `to`, which has its size and format, the properties and side data of `from`. Whatever names
 * a place in the picture moves with it. */
int properties_copy(AVFrame *to, const AVFrame *from, const Scaling scaling[AXES],
                    VinferError *error);

/* For a frame that has the properties of the one before it: drops those that must not come twice,
 * such as its captions. */
void properties_mark_as_added(AVFrame *frame);

#if LIBAVUTIL_VERSION_INT < AV_VERSION_INT(57, 30, 100)
#define DURATION_FIELD pkt_duration
#else
#define DURATION_FIELD duration
#endif

static inline int64_t frame_duration(const AVFrame *frame)
{
    return frame->DURATION_FIELD;
}

static inline void frame_set_duration(AVFrame *frame, int64_t duration)
{
    frame->DURATION_FIELD = duration;
}

/* The shape of a pixel once the picture has been scaled; unknown stays so. */
AVRational properties_aspect(AVRational aspect, const Scaling scaling[AXES]);
