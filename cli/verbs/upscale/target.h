/* What --scale, --size and --pad ask for, and the filters that take a model's result the rest of
 * the way there: a resample, the shape of the pixels, the colours of HD, and black bars. */
#pragma once

#include "graph/chain.h"

typedef enum TargetKind {
    TARGET_SCALE, /* `scale` times the source */
    TARGET_EXACT, /* width x height, in pixels of whatever shape keeps the picture's */
    TARGET_FIT,   /* as large as fits in width x height, in square pixels and BT.709 */
} TargetKind;

typedef struct SizeTarget {
    TargetKind kind;
    double scale;
    int width, height; /* to fit, one of them may be 0, which leaves that side free */
    int turns;         /* the frame stands upright for a picture that does */
    int pads;          /* black bars fill the frame */
} SizeTarget;

/* `size` and `scale` are the options' texts, or NULL. With `knows_names` 0, a size is read as the
 * first release read it. */
int target_parse(SizeTarget *target, const char *size, const char *scale, int pads,
                 int knows_names);

/* As options, for a resumed job to compare. */
void target_print(const SizeTarget *target, char *text, size_t size);

/* A target, worked out for one source. */
typedef struct Goal {
    int width, height;        /* of the picture, without bars */
    AVRational aspect;        /* of its pixels */
    enum AVColorSpace matrix; /* of the source, if it is to become BT.709; else 0 */
    int source_width;
} Goal;

int target_goal(const SizeTarget *target, const AVFrame *source, Goal *goal);

/* Appends the filters, if any are needed, for frames like `frame`. With `follows_sizes`, frames
 * of other sizes get a result of their own shape, not that of the first. */
int target_add_filters(const SizeTarget *target, const Goal *goal, const AVFrame *frame,
                       int follows_sizes, Chain *chain);
