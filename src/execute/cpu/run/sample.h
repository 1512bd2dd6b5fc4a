/* The operators that read anywhere in a stored picture: resizing, warping, broadcasting and
 * reduction. Each makes a stretch of one row, in natural order. A pixel's bits do not depend on the
 * stretch that it is in. */
#pragma once

#include "execute/cpu/plan/span.h"

typedef struct StoredPicture {
    float *data; /* [row][channel][column] */
    ptrdiff_t row_stride;
    int channels, height, width;
} StoredPicture;

static inline float *stored_row(const StoredPicture *picture, int channel, int y)
{
    return picture->data + y * picture->row_stride + (ptrdiff_t)channel * picture->width;
}

typedef struct SampledRow {
    int y;
    Span columns;
    float *values; /* channel c is at values + c * stride */
    ptrdiff_t stride;
    void *scratch;
} SampledRow;

/* The floats of scratch for so many columns, from an input of this width. */
size_t sample_scratch(int columns, int input_width);

void sample_row(const Node *node, const StoredPicture *inputs, const SampledRow *row);

/* Copies the picture, and repeats it along an axis on which it has one pixel. */
void sample_repeating(const StoredPicture *picture, const SampledRow *row);
