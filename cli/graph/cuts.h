/* Where a job is cut into segments, and which of them a run is to compute.
 *
 * A segment runs from the first frame whose timestamp reaches its start, up to the first that
 * reaches the next one's. So each frame is in one segment even where timestamps go back. */
#pragma once

#include <libavutil/frame.h>

/* Times are in the time base of the Cuts. */
typedef struct Segment {
    int64_t start;  /* the first segment also has whatever comes before its own */
    int64_t frames; /* of the input; an estimate, unless Cuts.last_is_counted */
    /* The key frame's packet that decoding can start from. A size of 0 means the input's start. */
    int64_t key_time, key_size;
    int64_t key_lead; /* frames from that key frame to the start; version 1 does not say */
    int is_wanted;
} Segment;

typedef struct Cuts {
    AVRational time_base;
    Segment *segments;
    int count;
    int last_is_counted; /* the job ends after the last segment's `frames` */
    int is_even;         /* each frame's number follows from its time and the frame rate */
} Cuts;

/* The segment of a frame, given that of the frame before, or 0. */
static inline int cuts_follow(const Cuts *cuts, int index, const AVFrame *frame)
{
    while (index + 1 < cuts->count &&
           av_compare_ts(frame->pts, frame->time_base, cuts->segments[index + 1].start,
                         cuts->time_base) >= 0)
        index++;
    return index;
}

/* The first wanted segment from `index` on, or `count`. */
static inline int cuts_next_wanted(const Cuts *cuts, int index)
{
    while (index < cuts->count && !cuts->segments[index].is_wanted)
        index++;
    return index;
}
