#include "detections/hider.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <libavutil/fifo.h>
#include <libavutil/mem.h>

#include "base/message.h"
#include "draw/obscure.h"

/* A track's speed is measured over this many steps. */
enum { SPEED_STEPS = 4 };

/* Along x and y, in fractions of the frame, whose size may change. */
typedef struct HiddenPlace {
    double low[2], high[2];
} HiddenPlace;

typedef struct Sighting {
    int64_t frame;
    double time;
    HiddenPlace place;
} Sighting;

/* A track's sightings in the frames that are held, and the last few before those. */
typedef struct Trail {
    int64_t track;
    Sighting *sightings;
    int count;
    int64_t last_confident; /* frame */
} Trail;

/* dnn_detect forgets a track after 30 frames and three runs of its model without a match. */
static int64_t longest_gap(const HidingRules *rules)
{
    return FFMAX(30 + (int64_t)rules->every, 3 * (int64_t)rules->every);
}

/* An object may come or go in any of the frames that the detector skips. */
static int hold_of(const HidingRules *rules)
{
    return FFMAX(rules->hold, rules->every - 1);
}

int64_t hiding_reach(const HidingRules *rules)
{
    return rules->hold ? FFMAX(hold_of(rules) + (int64_t)SPEED_STEPS, longest_gap(rules)) : 0;
}

static double time_of(const AVFrame *frame)
{
    return (double)frame->pts * av_q2d(frame->time_base);
}

static HiddenPlace place_of(const VinferObject *object, const AVFrame *frame)
{
    const double x = object->x, y = object->y;
    return (HiddenPlace){
        {x / frame->width, y / frame->height},
        {(x + object->width) / frame->width, (y + object->height) / frame->height}};
}

static int read_detections(VinferDetections **detections, const AVFrame *frame)
{
    VinferError error;
    const int result = vinfer_detections_read(detections, frame, &error);
    return result < 0 ? fail_with(NULL, result, &error) : STATUS_OK;
}

/* ---- Following tracks ---- */

static int compare_trails(const void *first, const void *second)
{
    return FFDIFFSIGN(((const Trail *)first)->track, ((const Trail *)second)->track);
}

static int add_sighting(Trail *trail, Sighting sighting)
{
    Sighting *more = av_realloc_array(trail->sightings, trail->count + 1, sizeof *more);
    if (!more)
        return OUT_OF_MEMORY();
    trail->sightings = more;
    more[trail->count++] = sighting;
    return STATUS_OK;
}

static int note_sightings(Hider *hider, const AVFrame *frame, const VinferDetections *detections)
{
    const int known = hider->trail_count;
    Trail *trails =
        av_realloc_array(hider->trails, (size_t)known + detections->count + 1, sizeof *trails);
    if (!trails)
        return OUT_OF_MEMORY();
    hider->trails = trails;
    for (int i = 0; i < detections->count; i++) {
        const VinferObject *object = &detections->objects[i];
        const Trail fresh = {object->track, .last_confident = hider->added};
        if (!object->track)
            continue;
        Trail *trail = bsearch(&fresh, trails, known, sizeof *trails, compare_trails);
        if (!trail)
            *(trail = &trails[hider->trail_count++]) = fresh;
        if (object->score >= hider->rules.confidence)
            trail->last_confident = hider->added;
        TRY(add_sighting(trail, (Sighting){hider->added, time_of(frame), place_of(object, frame)}));
    }
    qsort(trails, hider->trail_count, sizeof *trails, compare_trails);
    return STATUS_OK;
}

int hider_add(Hider *hider, AVFrame *frame)
{
    if (hider->rules.hold) {
        VinferDetections *detections;
        TRY(read_detections(&detections, frame));
        const int status = note_sightings(hider, frame, detections);
        vinfer_detections_free(&detections);
        TRY(status);
    }
    if (!hider->frames)
        hider->frames = av_fifo_alloc2(hiding_reach(&hider->rules) + 1, sizeof(AVFrame *), 0);
    AVFrame *held = av_frame_alloc();
    if (!hider->frames || !held || av_fifo_write(hider->frames, (void *)&held, 1) < 0) {
        av_frame_free(&held);
        return OUT_OF_MEMORY();
    }
    av_frame_move_ref(held, frame);
    hider->added++;
    return STATUS_OK;
}

/* How far a frame is on the way from one sighting to another: by time, if the times are in order.
 */
static double progress(const Sighting *from, const Sighting *to, int64_t frame, double time)
{
    const double by_count = (double)(frame - from->frame) / (double)(to->frame - from->frame);
    const double by_time = (time - from->time) / (to->time - from->time);
    return isfinite(by_time) && by_time * by_count > 0 && (by_time < 1) == (by_count < 1)
               ? by_time
               : by_count;
}

static HiddenPlace between(const Sighting *from, const Sighting *to, double share)
{
    HiddenPlace place = from->place;
    for (int axis = 0; axis < 2; axis++) {
        place.low[axis] += (to->place.low[axis] - place.low[axis]) * share;
        place.high[axis] += (to->place.high[axis] - place.high[axis]) * share;
    }
    return place;
}

/* Beyond the `end` of a trail, the object may have stood still or have kept moving, so the place
 * covers both. A movement as small as a detector's jitter does not count. */
static HiddenPlace beyond(const Sighting *end, const Sighting *inner, int64_t frame, double time)
{
    const double jitter = 0.05;
    HiddenPlace place = end->place;
    for (int axis = 0; axis < 2 && inner->frame != end->frame; axis++) {
        const double moved = (inner->place.low[axis] - place.low[axis] + inner->place.high[axis] -
                              place.high[axis]) /
                             2;
        if (fabs(moved) <= jitter * (place.high[axis] - place.low[axis]))
            continue;
        const double shift = moved * progress(end, inner, frame, time);
        place.low[axis] += fmin(shift, 0);
        place.high[axis] += fmax(shift, 0);
    }
    return place;
}

/* 0 if the frame needs no guess for this track: it has the box itself, or is too far from it. */
static int guess_place(const Hider *hider, const Trail *trail, double time, HiddenPlace *place)
{
    const int64_t frame = hider->taken;
    const Sighting *first = trail->sightings, *last = first + trail->count - 1;
    const int steps = FFMIN(SPEED_STEPS, trail->count - 1);
    if (frame < first->frame) {
        *place = beyond(first, first + steps, frame, time);
        return first->frame - frame <= hold_of(&hider->rules);
    }
    if (frame > last->frame) {
        *place = beyond(last, last - steps, frame, time);
        return frame - trail->last_confident <= hold_of(&hider->rules);
    }
    const Sighting *next = first;
    while (next->frame < frame)
        next++;
    if (next->frame == frame)
        return 0;
    *place = between(next - 1, next, progress(next - 1, next, frame, time));
    return 1;
}

static void forget_the_past(Hider *hider)
{
    int kept = 0;
    for (int i = 0; i < hider->trail_count; i++) {
        Trail trail = hider->trails[i];
        if (trail.count > SPEED_STEPS + 1 && trail.sightings[SPEED_STEPS + 1].frame < hider->taken)
            memmove(trail.sightings, trail.sightings + 1, --trail.count * sizeof *trail.sightings);
        if (hider->taken - trail.sightings[trail.count - 1].frame <= hold_of(&hider->rules))
            hider->trails[kept++] = trail;
        else
            av_free(trail.sightings);
    }
    hider->trail_count = kept;
}

/* ---- Hiding ---- */

/* Whole chroma samples: all that the box touches, and those that lie fully in its margin. */
static void widen(const HiddenPlace *place, int axis, double margin, int size, int unit, int *start,
                  int *length)
{
    const double rounding = 1e-6;
    const double low = place->low[axis] * size / unit, high = place->high[axis] * size / unit;
    const double more = (high - low) * margin;
    const double first = fmin(floor(low + rounding), ceil(low - more - rounding));
    const double end = fmax(ceil(high - rounding), floor(high + more + rounding));
    *start = (int)av_clipd(first * unit, 0, size);
    *length = (int)av_clipd(end * unit, 0, size) - *start;
}

static int hide_place(const Hider *hider, AVFrame *frame, HiddenPlace place)
{
    DrawSurface canvas;
    TRY(canvas_open(&canvas, frame));
    const double margin = hider->rules.margin;
    Area area;
    widen(&place, 0, margin, frame->width, 1 << canvas.format->log2_chroma_w, &area.x, &area.width);
    widen(&place, 1, margin, frame->height, 1 << canvas.format->log2_chroma_h, &area.y,
          &area.height);
    return area.width > 0 && area.height > 0 ? obscure(&canvas, area) : STATUS_OK;
}

static int hide_boxes(const Hider *hider, AVFrame *frame, VinferDetections *detections)
{
    VinferShapes *shapes = vinfer_detections_shapes(detections);
    int kept = 0;
    for (int i = 0; i < detections->count; i++) {
        TRY(hide_place(hider, frame, place_of(&detections->objects[i], frame)));
        if (detections->objects[i].score >= hider->rules.confidence) {
            shapes[kept] = shapes[i];
            detections->objects[kept++] = detections->objects[i];
        }
    }
    if (kept == detections->count)
        return STATUS_OK;
    detections->count = kept;
    VinferError error;
    const int result = vinfer_detections_write_shapes(frame, detections, shapes, &error);
    return result < 0 ? fail_with(NULL, result, &error) : STATUS_OK;
}

static int hide_all(const Hider *hider, AVFrame *frame)
{
    for (int i = 0; i < hider->trail_count; i++) {
        HiddenPlace place;
        if (guess_place(hider, &hider->trails[i], time_of(frame), &place))
            TRY(hide_place(hider, frame, place));
    }
    VinferDetections *detections;
    TRY(read_detections(&detections, frame));
    const int status = hide_boxes(hider, frame, detections);
    vinfer_detections_free(&detections);
    return status;
}

int hider_take(Hider *hider, int is_end, AVFrame **frame)
{
    *frame = NULL;
    if (hider->added - hider->taken <= (is_end ? 0 : hiding_reach(&hider->rules)))
        return STATUS_OK;
    av_fifo_read(hider->frames, (void *)frame, 1);
    const int status = hide_all(hider, *frame);
    hider->taken++;
    forget_the_past(hider);
    if (status != STATUS_OK)
        av_frame_free(frame);
    return status;
}

void hider_clear(Hider *hider)
{
    for (AVFrame *frame; hider->frames && av_fifo_read(hider->frames, (void *)&frame, 1) >= 0;)
        av_frame_free(&frame);
    av_fifo_freep2(&hider->frames);
    for (int i = 0; i < hider->trail_count; i++)
        av_free(hider->trails[i].sightings);
    av_free(hider->trails);
    *hider = (Hider){.rules = hider->rules};
}
