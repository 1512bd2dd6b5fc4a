/* Bicubic scaling of any piece of any row, with no state, so that a sample's value does not depend
 * on the piece that it was asked for in. libswscale needs whole slices in order. */
#pragma once

#include "picture/plane.h"
#include "picture/scaling.h"

/* Where a plane's samples lie along one axis, in pixels: pixel i spans i to i + 1. */
typedef struct Grid {
    int spacing;
    float first;
} Grid;

typedef enum Kernel {
    KERNEL_BICUBIC,
    KERNEL_BOX, /* repeats when enlarging and averages when reducing: one undoes the other */
} Kernel;

/* Chroma spacing goes up to 4, and a bicubic kernel widens as it reduces. */
enum { MAX_PHASES = 4 * MAX_SCALING_TERM, MAX_TAPS = CUBIC_TAPS * 4 * MAX_REDUCTION };

/* Output sample g * phases + p weighs `taps` inputs from g * advance + starts[p]. */
typedef struct Polyphase {
    int phases, advance, taps;
    int starts[MAX_PHASES];
    float weights[(CUBIC_TAPS + 1) * MAX_PHASES]; /* `taps` for each phase */
} Polyphase;

typedef struct Resampler {
    Polyphase axes[AXES];
} Resampler;

void resampler_init(Resampler *resampler, const Grid from[AXES], const Grid to[AXES],
                    const Scaling scaling[AXES], Kernel kernel);

/* Whether it does no more than copy. */
bool resampler_copies(const Resampler *resampler);

/* The input samples that a rectangle of the output depends on. They may lie outside the plane,
 * whose edges are repeated. */
Rect resampler_footprint(const Resampler *resampler, Rect rect);

/* Up to SPAN output samples, as codes of `from` that are neither rounded nor clipped. */
void resample_row(const Resampler *resampler, const Plane *from, int x, int y, int count,
                  float *values);

void resample_rect(const Resampler *resampler, const Plane *to, const Plane *from, Rect rect);
