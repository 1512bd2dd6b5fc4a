/* Carries tracks across the seams of a job in segments.
 *
 * Each run of the pipeline has a tracker of its own, which counts from 1 and has been shown the
 * frames before the run's first segment. So a segment's file starts with the run's id and the lines
 * of those frames, its lead. The segment before has lines for the same frames, and the same box in
 * both tells which track of the one is which of the other. Read in order, the segments thus give
 * each track one number throughout, the same wherever the job was interrupted. */
#pragma once

#include <jansson.h>

#include "segments/records.h"

/* dnn_detect gives each detector of a chain every hundredth million of the ids. */
enum { TRACK_BLOCK = 1000000, TRACK_DETECTORS = 100 };

/* Starts zeroed. Until it has read a RECORD_RUN, it leaves tracks as they are. */
typedef struct TrackLinks {
    int64_t run, lead;
    int is_linking;  /* the lines of the lead are from another run than those before them */
    json_t *numbers; /* the lasting number of each of the run's tracks */
    json_t *claims;  /* the reverse, for numbers that come from an earlier run */
    json_t *recent;  /* the last `lead` lines, with lasting numbers */
    int64_t counts[TRACK_DETECTORS];
} TrackLinks;

/* Takes in the reader's record, if it is one of detections. For a frame's own line, it sets *line,
 * for the caller to release, to that with lasting numbers; else to NULL. */
int track_links_read(TrackLinks *links, RecordReader *reader, json_t **line);

/* The same three kinds of record, for a writer that has them in hand. */
int track_links_begin(TrackLinks *links, int64_t run, int64_t lead);
int track_links_see_lead(TrackLinks *links, const json_t *line);
int track_links_renumber(TrackLinks *links, json_t *line);

void track_links_free(TrackLinks *links);
