/* How a chain gets through a job in segments, of which it computes only some.
 *
 * A filter that looks at earlier frames must be shown some before a wanted segment: its lead. Each
 * kind of stage knows its own, and they add up along the chain. A filter that looks ahead needs
 * frames after the segment too. Those are not counted: it is fed until a later frame has come out.
 *
 * Gates in the chain (segment_gate_stage.c) pass on what is needed, and note here how far the
 * output has got. The reader learns from that where it may seek to, and when it may stop. */
#pragma once

#include <stdatomic.h>

#include "graph/cuts.h"

/* What must go in before a time, for all that comes out from then on to be right: go back by
 * `time`, and from there by `frames`. */
typedef struct Lead {
    int64_t time; /* in AV_TIME_BASE units */
    int64_t frames;
    int is_whole_stream;
} Lead;

typedef struct Course {
    const Cuts *cuts;
    struct Stage *first;
    /* Of the whole chain, for the reader. It is set when the chain opens, and again just before
     * `has_begun` is, since the first frame may add filters. */
    Lead lead;
    /* If the chain follows tracks, the frames of lead that they need. The writer then gets those
     * frames too, to link the tracks across seams. It is set when the chain opens. */
    int64_t track_lead;
    /* The job's first frame has come out. Until then all frames go in, wanted or not. */
    atomic_int has_begun;
    atomic_int target;     /* the first wanted segment that is not complete, or cuts->count */
    atomic_int has_jumped; /* the reader has left out frames before the next one */

    /* If set, is told what a filter has decided for a kind of frame, and may refuse it. */
    int (*decide)(void *opaque, const char *subject, const char *decisions);
    void *opaque;
    int model_count; /* that have had a frame */
} Course;

/* Whether a frame of this segment goes in only to push earlier ones out. Such frames are filtered
 * one at a time, so that no more of them are computed than it takes. */
static inline int course_is_waiting(const Course *course, int segment)
{
    return !course->cuts->segments[segment].is_wanted &&
           (!course->has_begun || course->target < segment);
}
