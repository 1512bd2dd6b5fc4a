/* Copies one component of a picture between two ways of storing it. VapourSynth has some that the
 * library's formats lack, such as 11 bits, half floats and YUV in floats. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What the codes of an integer component span. Floats span 0 to 1, or -0.5 to 0.5 for chroma. */
typedef struct SampleRange {
    bool is_limited, is_chroma;
} SampleRange;

typedef struct SampleGrid {
    uint8_t *data;
    ptrdiff_t stride;
    int step; /* bytes from a sample to the next */
    int bits;
    bool is_float;
} SampleGrid;

void samples_copy(SampleGrid to, SampleGrid from, int width, int height, SampleRange range);
