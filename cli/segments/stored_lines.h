/* The writer's part in a job's detections: it stores each frame's line in its segment, with what
 * track_links.h needs, and gives the frame the track numbers that are to be drawn on it. */
#pragma once

#include "segments/long_job.h"
#include "segments/track_links.h"

/* Set `self`, and zero the rest. */
typedef struct LineStore {
    const LongJob *self;
    int64_t run;
    json_t *lead; /* the lines of the last frames, as the tracker numbered them */
    TrackLinks links;
} LineStore;

/* For each segment in order, one of these two, and then its frames. */
int line_store_begin_segment(LineStore *store, RecordWriter *records);
int line_store_skip_segment(LineStore *store, int segment);

/* `records` is NULL for a frame of a segment that is not wanted. */
int line_store_add(LineStore *store, RecordWriter *records, int segment, AVFrame *frame);

void line_store_free(LineStore *store);
