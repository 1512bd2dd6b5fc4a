#include "samples.h"

#include <math.h>
#include <string.h>

#include "half.h"

/* A code is zero + span * value. */
typedef struct SampleCoding {
    double zero, span;
} SampleCoding;

static SampleCoding coding_of(SampleGrid grid, SampleRange range)
{
    if (grid.is_float)
        return (SampleCoding){0, 1};
    const double unit = ldexp(1, grid.bits - 8), middle = 128 * unit;
    if (range.is_limited)
        return range.is_chroma ? (SampleCoding){middle, 224 * unit}
                               : (SampleCoding){16 * unit, 219 * unit};
    return (SampleCoding){range.is_chroma ? middle : 0, 256 * unit - 1};
}

static double read_sample(SampleGrid grid, const void *at)
{
    if (grid.is_float)
        return grid.bits == 16 ? half_to_float(*(const uint16_t *)at) : *(const float *)at;
    return grid.bits <= 8    ? *(const uint8_t *)at
           : grid.bits <= 16 ? *(const uint16_t *)at
                             : *(const uint32_t *)at;
}

static void write_sample(SampleGrid grid, void *at, double code)
{
    if (grid.is_float && grid.bits == 16) {
        *(uint16_t *)at = float_to_half((float)code);
        return;
    }
    if (grid.is_float) {
        *(float *)at = (float)code;
        return;
    }
    const uint32_t highest = UINT32_MAX >> (32 - grid.bits);
    const uint32_t whole = code >= highest ? highest : code > 0 ? (uint32_t)(code + 0.5) : 0;
    if (grid.bits <= 8)
        *(uint8_t *)at = (uint8_t)whole;
    else if (grid.bits <= 16)
        *(uint16_t *)at = (uint16_t)whole;
    else
        *(uint32_t *)at = whole;
}

void samples_copy(SampleGrid to, SampleGrid from, int width, int height, SampleRange range)
{
    const int size = to.bits <= 8 ? 1 : to.bits <= 16 ? 2 : 4;
    const bool same = to.bits == from.bits && to.is_float == from.is_float && to.step == size &&
                      from.step == size;
    const SampleCoding source = coding_of(from, range), target = coding_of(to, range);
    const double gain = target.span / source.span, offset = target.zero - source.zero * gain;
    for (int y = 0; y < height; y++) {
        uint8_t *out = to.data + y * to.stride;
        const uint8_t *in = from.data + y * from.stride;
        if (same)
            memcpy(out, in, (size_t)width * size);
        else
            for (ptrdiff_t x = 0; x < width; x++)
                write_sample(to, out + x * to.step,
                             read_sample(from, in + x * from.step) * gain + offset);
    }
}
