#include "detect/candidates.h"

#include <math.h>

#include "base/error.h"
#include "base/numbers.h"
#include "detect/scores.h"

typedef struct Decoding {
    const Head *head;
    const Candidates *found;
    float threshold;
    BoxList *boxes;
    VinferError *error;
} Decoding;

static int add_box(const Decoding *self, int candidate, int class_id, float score)
{
    if (!(score >= self->threshold))
        return VINFER_OK;
    const Candidates *found = self->found;
    const int swap = found->box_coding == BOX_CORNERS_Y_FIRST;
    float v[4];
    for (int i = 0; i < 4; i++)
        v[i ^ swap] = field_value(&found->box, candidate, i);
    Box box = found->box_coding == BOX_CENTRE_AND_SIZE
                  ? box_around(v[0], v[1], v[2], v[3], score, class_id)
                  : (Box){v[0], v[1], v[2], v[3], score, .class_id = class_id};
    if (found->in_fractions) {
        box.x0 *= self->head->width;
        box.x1 *= self->head->width;
        box.y0 *= self->head->height;
        box.y1 *= self->head->height;
    }
    if (found->angle.at)
        box_turn(&box, field_value(&found->angle, candidate, 0));
    box.candidate = candidate;
    return box_list_add(self->boxes, box, self->error);
}

static int add_numbered(const Decoding *self, int candidate)
{
    const float score = field_value(&self->found->score, candidate, 0);
    const float number = field_value(&self->found->classes, candidate, 0);
    if (!(score >= self->threshold))
        return VINFER_OK;
    self->boxes->between_classes += fabsf(number - rintf(number)) > 0.05f;
    return add_box(self, candidate, number >= 0 && number < 0x1p30f ? (int)lrintf(number) : -1,
                   score);
}

static int add_best(const Decoding *self, int candidate)
{
    const Candidates *found = self->found;
    const float objectness = found->score.at ? field_value(&found->score, candidate, 0) : 1;
    if (objectness < self->threshold)
        return VINFER_OK;
    const float *values = found->classes.at + candidate * found->classes.step;
    const int best = best_class(values, found->class_count, found->classes.stride);
    const float value = values[best * found->classes.stride];
    return add_box(self, candidate, best,
                   found->class_coding == CLASS_SOFTMAX
                       ? softmax_of(values, found->class_count + 1, best)
                   : found->class_coding == CLASS_SIGMOIDS ? sigmoid(value)
                                                           : objectness * value);
}

static int add_each(const Decoding *self, int candidate)
{
    const float margin = 0.01f; /* for rounding: add_box has the last word */
    const float least = fminf(logf(self->threshold / (1 - self->threshold)), 15) - margin;
    for (int i = 0; i < self->found->class_count; i++) {
        const float logit = field_value(&self->found->classes, candidate, i);
        if (logit >= least)
            TRY(add_box(self, candidate, i, sigmoid(logit)));
    }
    return VINFER_OK;
}

/* Where each class has a row, going down each candidate's column would miss the cache at every
 * step. So the best scores are first found along the rows, a block of candidates at a time. */
static int add_best_of_columns(const Decoding *self)
{
    enum { BLOCK = 256 };
    const Candidates *found = self->found;
    for (int start = 0; start < found->count; start += BLOCK) {
        const int count = min_int(BLOCK, found->count - start);
        float best[BLOCK];
        for (int i = 0; i < count; i++)
            best[i] = -INFINITY;
        for (int c = 0; c < found->class_count; c++) {
            const float *scores = found->classes.at + c * found->classes.stride + start;
            for (int i = 0; i < count; i++)
                best[i] = scores[i] > best[i] ? scores[i] : best[i];
        }
        for (int i = 0; i < count; i++)
            if (best[i] >= self->threshold)
                TRY(add_best(self, start + i));
    }
    return VINFER_OK;
}

int candidates_decode(const Head *head, const Candidates *found, float threshold, BoxList *boxes,
                      VinferError *error)
{
    const Decoding self = {head, found, threshold, boxes, error};
    const ClassCoding coding = found->class_coding;
    if (coding == CLASS_SCORES && found->classes.step == 1 && !found->score.at)
        return add_best_of_columns(&self);
    for (int i = 0; i < found->count; i++) {
        if (coding == CLASS_NUMBER)
            TRY(add_numbered(&self, i));
        else if (coding == CLASS_SIGMOIDS && threshold > 0)
            TRY(add_each(&self, i));
        else
            TRY(add_best(&self, i));
    }
    return VINFER_OK;
}

static int trace_corners(const Box *box, ShapeList *shapes, VinferError *error)
{
    VinferPoint *points = shape_list_add(shapes, VINFER_SHAPE_CORNERS, 4);
    if (!points)
        return OUT_OF_MEMORY(error);
    float x[4], y[4];
    box_corners(box, x, y);
    for (int i = 0; i < 4; i++)
        points[i] = (VinferPoint){x[i], y[i], 1};
    return VINFER_OK;
}

static int trace_keypoints(const Candidates *found, int candidate, ShapeList *shapes,
                           VinferError *error)
{
    VinferPoint *points = shape_list_add(shapes, VINFER_SHAPE_KEYPOINTS, found->keypoint_count);
    if (!points)
        return OUT_OF_MEMORY(error);
    for (int i = 0; i < found->keypoint_count; i++) {
        float values[3] = {0, 0, 1};
        for (int k = 0; k < found->keypoint_size; k++)
            values[k] = field_value(&found->keypoints, candidate, i * found->keypoint_size + k);
        points[i] = (VinferPoint){values[0], values[1], values[2]};
    }
    return VINFER_OK;
}

int candidates_trace(const Head *head, const Candidates *found, const Box *box, ShapeList *shapes,
                     VinferError *error)
{
    if (found->angle.at)
        return trace_corners(box, shapes, error);
    if (found->keypoint_count)
        return trace_keypoints(found, box->candidate, shapes, error);
    if (!found->masks.count)
        return VINFER_OK;

    static const float whole = 1;
    const Field *weights = &found->mask_weights;
    Mask mask = {found->masks, &whole, 0, head->width, head->height};
    if (weights->at) {
        mask.weights = weights->at + box->candidate * weights->step;
        mask.weight_stride = weights->stride;
    } else {
        mask.planes.values += (ptrdiff_t)box->candidate * mask.planes.width * mask.planes.height;
        mask.planes.count = 1;
    }
    return mask_trace(&mask, box, shapes, error);
}
