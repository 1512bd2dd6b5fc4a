/* Follows boxes from frame to frame, after ByteTrack (Zhang et al., 2022): a Kalman filter predicts
 * each track, confident boxes are matched first, and doubtful ones keep the other tracks alive. */
#pragma once

#include "detect/box.h"

/* The lowest score that is worth giving to tracker_update. */
#define TRACKER_LOWEST_SCORE 0.1f

/* Starts zeroed. Call tracker_update or tracker_carry once for each frame, in order. */
typedef struct Tracker {
    struct ObjectTrack *tracks;
    int count;
    int64_t last_id;
    double interval; /* the last one between two frames; 0 if none is known */
} Tracker;

/* Tells how long after the last frame the next one comes, in any unit. Without this call, or for an
 * interval that is not positive, frames are taken to keep their pace. */
void tracker_set_interval(Tracker *tracker, double interval);

/* Gives a track to every box that scores `confidence` or more, and changes nothing else in them. */
int tracker_update(Tracker *tracker, BoxList *boxes, float confidence, VinferError *error);

/* For a frame that the detector did not see: adds the last confident boxes, moved on. */
int tracker_carry(Tracker *tracker, BoxList *boxes, VinferError *error);

/* At a cut. Later tracks get new ids. */
void tracker_end_tracks(Tracker *tracker);

/* After so many frames, of which every Nth is an update, a new tracker follows the same objects in
 * the same way as one that has seen the whole stream. */
int tracker_warm_up(int every);

void tracker_free(Tracker *tracker);
