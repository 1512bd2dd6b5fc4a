#include "detect/tracker.h"

#include <math.h>
#include <stdbool.h>

#include <libavutil/common.h>
#include <libavutil/mem.h>

#include "base/error.h"
#include "base/numbers.h"
#include "detect/matching.h"

/* A track is forgotten when it has gone unseen for both. */
enum { PATIENCE_FRAMES = 30, PATIENCE_UPDATES = 3 };

/* Standard deviations for one frame, as shares of the box's size. */
static const float POSITION_NOISE = 1 / 20.0f, SPEED_NOISE = 1 / 160.0f;

/* One coordinate under constant speed. Nothing couples the four, so each has its own filter. */
typedef struct Motion {
    float position, speed;
    float position_variance, covariance, speed_variance;
} Motion;

enum { CENTRE_X, CENTRE_Y, WIDTH, HEIGHT, COORDINATES };

typedef struct ObjectTrack {
    int64_t id;
    Motion motion[COORDINATES];
    Box last; /* as detected */
    int unseen_frames, unseen_updates;
    bool shown; /* matched by a confident box in the last update */
} ObjectTrack;

static float square(float value)
{
    return value * value;
}

static float coordinate(const Box *box, int which)
{
    const float low = which % 2 ? box->y0 : box->x0, high = which % 2 ? box->y1 : box->x1;
    return which < WIDTH ? (low + high) / 2 : high - low;
}

/* The size along the same axis, which the noise is proportional to. */
static float extent(const Box *box, int which)
{
    return coordinate(box, WIDTH + which % 2);
}

static ObjectTrack start_track(int64_t id, const Box *box)
{
    ObjectTrack track = {.id = id, .last = *box, .shown = true};
    for (int i = 0; i < COORDINATES; i++)
        track.motion[i] = (Motion){
            .position = coordinate(box, i),
            .position_variance = square(2 * POSITION_NOISE * extent(box, i)),
            .speed_variance = square(10 * SPEED_NOISE * extent(box, i)),
        };
    return track;
}

static void predict(ObjectTrack *track)
{
    track->unseen_frames++;
    for (int i = 0; i < COORDINATES; i++) {
        Motion *m = &track->motion[i];
        const float size = extent(&track->last, i);
        /* A lost box goes on moving, but does not go on growing; no box shrinks away. */
        if (i >= WIDTH && (track->unseen_updates || m->position + m->speed < size / 4))
            m->speed = 0;
        m->position += m->speed;
        m->position_variance +=
            2 * m->covariance + m->speed_variance + square(POSITION_NOISE * size);
        m->covariance += m->speed_variance;
        m->speed_variance += square(SPEED_NOISE * size);
    }
}

static void correct(ObjectTrack *track, const Box *box)
{
    for (int i = 0; i < COORDINATES; i++) {
        Motion *m = &track->motion[i];
        const float surprise = coordinate(box, i) - m->position;
        const float variance = m->position_variance + square(POSITION_NOISE * extent(box, i));
        const float position_gain = m->position_variance / variance;
        const float speed_gain = m->covariance / variance;
        m->position += position_gain * surprise;
        m->speed += speed_gain * surprise;
        m->speed_variance -= speed_gain * m->covariance;
        m->covariance *= 1 - position_gain;
        m->position_variance *= 1 - position_gain;
    }
    track->last = *box;
    track->unseen_frames = track->unseen_updates = 0;
}

static Box predicted_box(const ObjectTrack *track)
{
    const Motion *m = track->motion;
    Box box = box_around(m[CENTRE_X].position, m[CENTRE_Y].position, m[WIDTH].position,
                         m[HEIGHT].position, track->last.score, track->last.class_id);
    box.track = track->id;
    box.first_shape = track->last.first_shape;
    box.shape_count = track->last.shape_count;
    return box;
}

/* One attempt to pair the tracks and boxes that are still free. */
typedef struct Round {
    bool confident; /* the boxes that take part */
    bool any_class;
    bool lost_too; /* tracks that the last update did not see take part */
    float growth;  /* of both boxes, so that a fast object still overlaps its prediction */
    float least_overlap;
} Round;

static const Round rounds[] = {
    {.confident = true, .lost_too = true, .growth = 1, .least_overlap = 0.2f},
    {.confident = true, .any_class = true, .growth = 1, .least_overlap = 0.6f},
    {.confident = true, .growth = 2, .least_overlap = 0.15f},
    {.confident = false, .growth = 1, .least_overlap = 0.5f},
};

static Box grown(const Box *box, float factor)
{
    return box_around(coordinate(box, CENTRE_X), coordinate(box, CENTRE_Y),
                      coordinate(box, WIDTH) * factor, coordinate(box, HEIGHT) * factor, 0,
                      box->class_id);
}

/* The tracks and boxes that take part in a round, with room for all. */
typedef struct Entrants {
    Expectation *expected;
    Box *seen;
    int *tracks, *boxes; /* where each of those came from */
} Entrants;

static int play_round(Tracker *tracker, BoxList *boxes, float confidence, const Round *round,
                      const Entrants *entrants, VinferError *error)
{
    int track_count = 0, box_count = 0;
    for (int t = 0; t < tracker->count; t++) {
        const ObjectTrack *track = &tracker->tracks[t];
        if (!track->unseen_frames || (track->unseen_updates && !round->lost_too))
            continue;
        const Box prediction = predicted_box(track);
        entrants->expected[track_count] = (Expectation){
            grown(&prediction, round->growth), .last_seen = grown(&track->last, round->growth)};
        entrants->tracks[track_count++] = t;
    }
    for (int b = 0; b < boxes->count; b++) {
        const Box *box = &boxes->items[b];
        if (box->track || (box->score >= confidence) != round->confident)
            continue;
        entrants->seen[box_count] = grown(box, round->growth);
        entrants->boxes[box_count++] = b;
    }
    TRY(match_boxes(entrants->expected, track_count, entrants->seen, box_count, !round->any_class,
                    round->least_overlap, error));
    for (int i = 0; i < track_count; i++) {
        if (entrants->expected[i].match < 0)
            continue;
        ObjectTrack *track = &tracker->tracks[entrants->tracks[i]];
        Box *box = &boxes->items[entrants->boxes[entrants->expected[i].match]];
        box->track = track->id;
        track->shown = round->confident;
        correct(track, box);
    }
    return VINFER_OK;
}

static int match(Tracker *tracker, BoxList *boxes, float confidence, VinferError *error)
{
    const Entrants entrants = {
        .expected = av_malloc_array(tracker->count, sizeof *entrants.expected),
        .seen = av_malloc_array(boxes->count, sizeof *entrants.seen),
        .tracks = av_malloc_array(tracker->count, sizeof *entrants.tracks),
        .boxes = av_malloc_array(boxes->count, sizeof *entrants.boxes),
    };
    int status = entrants.expected && entrants.seen && entrants.tracks && entrants.boxes
                     ? VINFER_OK
                     : OUT_OF_MEMORY(error);
    for (int i = 0; status >= 0 && i < COUNT_OF(rounds); i++)
        status = play_round(tracker, boxes, confidence, &rounds[i], &entrants, error);
    av_free(entrants.expected);
    av_free(entrants.seen);
    av_free(entrants.tracks);
    av_free(entrants.boxes);
    return status;
}

static void forget_lost(Tracker *tracker)
{
    int kept = 0;
    for (int i = 0; i < tracker->count; i++) {
        ObjectTrack *track = &tracker->tracks[i];
        if (track->unseen_frames) {
            track->unseen_updates++;
            track->shown = false;
        }
        if (track->unseen_frames <= PATIENCE_FRAMES || track->unseen_updates < PATIENCE_UPDATES)
            tracker->tracks[kept++] = *track;
    }
    tracker->count = kept;
}

/* Speeds are kept as the distance for one interval, so they change with it. */
void tracker_set_interval(Tracker *tracker, double interval)
{
    enum { MOST_CHANGE = 1000 };
    const double rounding = 1 / 8.0; /* timestamps of a constant rate differ by this much */
    if (!(interval > 0) || fabs(interval - tracker->interval) <= tracker->interval * rounding)
        return;
    const double ratio = tracker->interval > 0 ? interval / tracker->interval : 1;
    const float change = (float)av_clipd(ratio, 1.0 / MOST_CHANGE, MOST_CHANGE);
    tracker->interval = interval;
    for (int t = 0; t < tracker->count; t++) {
        for (int i = 0; i < COORDINATES; i++) {
            Motion *m = &tracker->tracks[t].motion[i];
            m->speed *= change;
            m->covariance *= change;
            m->speed_variance *= square(change);
        }
    }
}

int tracker_update(Tracker *tracker, BoxList *boxes, float confidence, VinferError *error)
{
    ObjectTrack *tracks = av_realloc_array(
        tracker->tracks, (size_t)tracker->count + boxes->count + 1, sizeof *tracks);
    if (!tracks)
        return OUT_OF_MEMORY(error);
    tracker->tracks = tracks;

    for (int i = 0; i < tracker->count; i++)
        predict(&tracks[i]);
    TRY(match(tracker, boxes, confidence, error));
    forget_lost(tracker);
    for (int i = 0; i < boxes->count; i++) {
        Box *box = &boxes->items[i];
        if (!box->track && box->score >= confidence) {
            box->track = ++tracker->last_id;
            tracks[tracker->count++] = start_track(box->track, box);
        }
    }
    return VINFER_OK;
}

int tracker_carry(Tracker *tracker, BoxList *boxes, VinferError *error)
{
    for (int i = 0; i < tracker->count; i++) {
        ObjectTrack *track = &tracker->tracks[i];
        predict(track);
        if (track->shown)
            TRY(box_list_add(boxes, predicted_box(track), error));
    }
    return VINFER_OK;
}

void tracker_end_tracks(Tracker *tracker)
{
    tracker->count = 0;
}

/* The longest gap in a track, and as long again before it for the track's speed to settle. */
int tracker_warm_up(int every)
{
    enum { MOST_EVERY = 1000 };
    every = min_int(every, MOST_EVERY);
    return 2 * max_int(PATIENCE_FRAMES + every, PATIENCE_UPDATES * every);
}

void tracker_free(Tracker *tracker)
{
    av_free(tracker->tracks);
    *tracker = (Tracker){0};
}
