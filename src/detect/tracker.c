#include "detect/tracker.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include <libavutil/common.h>
#include <libavutil/mem.h>

#include "base/error.h"
#include "base/numbers.h"

/* A track is forgotten when it has gone unseen for both. */
enum { PATIENCE_FRAMES = 30, PATIENCE_UPDATES = 3 };

/* Standard deviations for one frame, as shares of the box's size. */
static const float POSITION_NOISE = 1 / 20.0f, SPEED_NOISE = 1 / 160.0f;

/* One coordinate under constant speed. Nothing couples the four, so each has a filter of its own.
 */
typedef struct Motion {
    float position, speed;
    float position_variance, covariance, speed_variance;
} Motion;

enum { CENTRE_X, CENTRE_Y, WIDTH, HEIGHT, COORDINATES };

typedef struct Track {
    int64_t id;
    Motion motion[COORDINATES];
    Box last; /* as detected */
    int unseen_frames, unseen_updates;
    bool shown; /* matched by a confident box in the last update */
} Track;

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

static Track start_track(int64_t id, const Box *box)
{
    Track track = {.id = id, .last = *box, .shown = true};
    for (int i = 0; i < COORDINATES; i++)
        track.motion[i] = (Motion){
            .position = coordinate(box, i),
            .position_variance = square(2 * POSITION_NOISE * extent(box, i)),
            .speed_variance = square(10 * SPEED_NOISE * extent(box, i)),
        };
    return track;
}

static void predict(Track *track)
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

static void correct(Track *track, const Box *box)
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

static Box predicted_box(const Track *track)
{
    const Motion *m = track->motion;
    Box box = box_around(m[CENTRE_X].position, m[CENTRE_Y].position, m[WIDTH].position,
                         m[HEIGHT].position, track->last.score, track->last.class_id);
    box.track = track->id;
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

typedef struct Pair {
    float overlap;
    int track, box;
} Pair;

static Box grown(const Box *box, float factor)
{
    return box_around(coordinate(box, CENTRE_X), coordinate(box, CENTRE_Y),
                      coordinate(box, WIDTH) * factor, coordinate(box, HEIGHT) * factor, 0, 0);
}

/* A track that has stopped or turned is nearer to where it was last seen than to its prediction. */
static float affinity(const Track *track, const Box *box, const Round *round)
{
    if (!round->any_class && track->last.class_id != box->class_id)
        return 0;
    const Box prediction = predicted_box(track), seen = grown(box, round->growth);
    const Box ahead = grown(&prediction, round->growth),
              behind = grown(&track->last, round->growth);
    return fmaxf(box_overlap(&ahead, &seen), box_overlap(&behind, &seen) / 2);
}

static int compare_pairs(const void *first, const void *second)
{
    const Pair *a = first, *b = second;
    if (a->overlap != b->overlap)
        return FFDIFFSIGN(b->overlap, a->overlap);
    return a->track != b->track ? a->track - b->track : a->box - b->box;
}

static int list_pairs(const Tracker *tracker, const BoxList *boxes, float confidence,
                      const Round *round, Pair **pairs, int *count, VinferError *error)
{
    for (int t = 0; t < tracker->count; t++) {
        const Track *track = &tracker->tracks[t];
        if (!track->unseen_frames || (track->unseen_updates && !round->lost_too))
            continue;
        for (int b = 0; b < boxes->count; b++) {
            const Box *box = &boxes->items[b];
            if (box->track || (box->score >= confidence) != round->confident)
                continue;
            const Pair pair = {affinity(track, box, round), t, b};
            if (pair.overlap >= round->least_overlap &&
                !av_dynarray2_add((void **)pairs, count, sizeof pair, (const uint8_t *)&pair))
                return OUT_OF_MEMORY(error);
        }
    }
    return VINFER_OK;
}

static int match(Tracker *tracker, BoxList *boxes, float confidence, const Round *round,
                 VinferError *error)
{
    Pair *pairs = NULL;
    int count = 0;
    TRY(list_pairs(tracker, boxes, confidence, round, &pairs, &count, error));
    if (!pairs)
        return VINFER_OK;
    qsort(pairs, count, sizeof *pairs, compare_pairs);
    for (int i = 0; i < count; i++) {
        Track *track = &tracker->tracks[pairs[i].track];
        Box *box = &boxes->items[pairs[i].box];
        if (track->unseen_frames && !box->track) {
            box->track = track->id;
            track->shown = round->confident;
            correct(track, box);
        }
    }
    av_free(pairs);
    return VINFER_OK;
}

static void forget_lost(Tracker *tracker)
{
    int kept = 0;
    for (int i = 0; i < tracker->count; i++) {
        Track *track = &tracker->tracks[i];
        if (track->unseen_frames) {
            track->unseen_updates++;
            track->shown = false;
        }
        if (track->unseen_frames <= PATIENCE_FRAMES || track->unseen_updates < PATIENCE_UPDATES)
            tracker->tracks[kept++] = *track;
    }
    tracker->count = kept;
}

int tracker_update(Tracker *tracker, BoxList *boxes, float confidence, VinferError *error)
{
    Track *tracks = av_realloc_array(tracker->tracks, (size_t)tracker->count + boxes->count + 1,
                                     sizeof *tracks);
    if (!tracks)
        return OUT_OF_MEMORY(error);
    tracker->tracks = tracks;

    for (int i = 0; i < tracker->count; i++)
        predict(&tracks[i]);
    for (int i = 0; i < COUNT_OF(rounds); i++)
        TRY(match(tracker, boxes, confidence, &rounds[i], error));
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
        Track *track = &tracker->tracks[i];
        predict(track);
        if (track->shown)
            TRY(box_list_add(boxes, predicted_box(track), error));
    }
    return VINFER_OK;
}

void tracker_free(Tracker *tracker)
{
    av_free(tracker->tracks);
    *tracker = (Tracker){0};
}
