/* The inner loops of the picture code, compiled for each instruction set. All give the same bits.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { CUBIC_TAPS = 4, HALVING_TAPS = 8 };

typedef struct Affine {
    float gain, bias;
} Affine;

/* A weighted sum of three channels, held between two limits. */
typedef struct Mix {
    float weights[3], bias;
    float low, high;
} Mix;

/* No output may overlap an input. Loops that return a bool tell whether they met a NaN. */
typedef struct Loops {
    void (*load_u8)(float *to, const uint8_t *from, int count, Affine affine);
    void (*load_u16)(float *to, const uint16_t *from, int count, Affine affine);
    /* These round, and clip to the sample's range. */
    bool (*store_u8)(uint8_t *to, const float *from, int count, Affine affine);
    bool (*store_u16)(uint16_t *to, const float *from, int count, Affine affine, float max);

    bool (*map)(float *to, const float *from, int count, Affine affine);
    void (*clip)(float *values, int count, float low, float high);
    void (*add)(float *to, const float *from, int count, float weight);
    void (*mix)(float *to, const float *from, int stride, int count, const Mix *mix);

    /* A weighted sum of CUBIC_TAPS rows. */
    void (*blend_u8)(float *to, const uint8_t *const *rows, int count, const float *weights);
    void (*blend_u16)(float *to, const uint16_t *const *rows, int count, const float *weights);
    /* to[i] weighs CUBIC_TAPS values from i. */
    void (*filter)(float *to, const float *from, int count, const float *weights);
    /* Two such filters, whose results alternate. */
    void (*twice)(float *to, const float *even, const float *odd, int pairs, const float *weights);
    /* to[i] weighs HALVING_TAPS values from 2 * i. */
    void (*halve)(float *to, const float *from, int count, const float *weights);
    /* Between values that alternate, and the two rows of every second one. */
    void (*split)(float *even, float *odd, const float *from, int pairs);
    void (*weave)(float *to, const float *even, const float *odd, int pairs);
} Loops;

extern const Loops portable_loops, avx2_loops, avx512_loops;

/* The sets that this CPU runs, fastest first; NULL past the last. */
const Loops *loops_at(int index);

static inline const Loops *loops(void)
{
    return loops_at(0);
}
