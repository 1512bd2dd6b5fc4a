/* A result can depend on frames before and after its own, so a seek asks upstream for more than the
 * application did. The segment that answers it is narrowed again, and the extra results dropped. */
#pragma once

#include <gst/video/video.h>

#include <vinfer/vinfer.h>

/* What the application asked for in its last seek that was widened, in stream time. */
typedef struct WideSeek {
    guint32 seqnum; /* GST_SEQNUM_INVALID: there has been none */
    GstClockTime start, stop;
} WideSeek;

/* Takes a seek, and gives the one to send on. `frame` is a frame's duration, or 0. */
GstEvent *seek_widen(WideSeek *seek, GstEvent *event, const VinferTiming *timing,
                     GstClockTime frame);

/* Takes a segment event, and gives the one to send on. Sets the timestamps between which results
 * are wanted; where one is GST_CLOCK_TIME_NONE, there is no such limit. */
GstEvent *seek_narrow(const WideSeek *seek, GstEvent *event, GstClockTime wanted[2]);
