/* What the filters decided for themselves that can change the pixels, such as the tiles that fit
 * into `memory`. Options of speed may change between the runs of a job as long as these do not.
 *
 * Each segment holds the decisions of the run that made it. So a job with no finished segment is
 * bound by none, and the join finds out if workers that ran at once disagreed. */
#pragma once

#include <pthread.h>

#include "segments/records.h"

/* Any thread may use it. */
typedef struct Decisions {
    pthread_mutex_t lock;
    const char *folder; /* for messages */
    json_t *own;        /* of this run: a text for each filter and kind of frame */
    json_t *finished;   /* the same, of the segments that were read */
} Decisions;

/* decisions_free must follow, even if it fails. */
int decisions_init(Decisions *decisions, const char *folder);
void decisions_free(Decisions *decisions);

/* For Course.decide: `opaque` is the Decisions. Refuses what differs from finished segments. */
int decisions_note(void *opaque, const char *subject, const char *text);

int decisions_store(Decisions *decisions, RecordWriter *writer);

/* From a RECORD_DECISIONS. Refuses those that differ from the ones read before. */
int decisions_load(Decisions *decisions, RecordReader *reader);

/* Loads those of the sound segment that is nearest to `index`, if there is any. */
int decisions_load_nearest(Decisions *decisions, const Folder *folder, const Manifest *manifest,
                           int index);
