/* One component of a picture, planar or packed, read and written as floats. The rest of the
 * picture code works on these, and so need not know one pixel format from another. */
#pragma once

#include <stddef.h>

#include <libavutil/frame.h>

#include "picture/loops/loops.h"

/* The most samples that pass through a buffer on the stack at once. */
enum { SPAN = 1024 };

typedef struct Rect {
    int x, y, width, height;
} Rect;

typedef struct Plane {
    uint8_t *data;
    ptrdiff_t stride;
    int width, height;
    int size;  /* bytes in a sample: 1, 2, or 4 for a float */
    int step;  /* bytes from a sample to the next */
    int shift; /* unused low bits */
    float max; /* the highest code; 1 for floats */
} Plane;

/* Y, U, V or R, G, B or gray alone; then alpha, if there is any. */
typedef struct Picture {
    Plane planes[4];
    int count;
} Picture;

/* The frame's format must be plain (see formats.h). It need not have buffers yet. */
Picture picture_of(const AVFrame *frame);

static inline uint8_t *plane_at(const Plane *plane, int x, int y)
{
    return plane->data + y * plane->stride + (ptrdiff_t)x * plane->step;
}

/* Whether each row is an array that the loops can work on where it lies. */
static inline bool plane_is_array(const Plane *plane)
{
    const uintptr_t address = (uintptr_t)plane->data | (uintptr_t)plane->stride;
    return plane->step == plane->size && !plane->shift && !(address & (plane->size - 1));
}

void plane_read(const Plane *plane, int x, int y, int count, float *values, Affine affine);

/* Rounds and clips, but for floats. Tells whether a value was NaN. */
bool plane_write(const Plane *plane, int x, int y, int count, const float *values, Affine affine);

/* Between planes of one format. */
void plane_copy(const Plane *to, const Plane *from, Rect rect);

/* The width or height is not positive where they do not meet. */
Rect rect_intersection(Rect a, Rect b);
