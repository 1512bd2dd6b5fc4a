/* A convolution's weights as matrices, packed in the order in which the multiply kernels read them.
 * They are made in f32, and may then be copied into one of the int16 forms. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct WeightPair {
    int16_t even, odd;
} WeightPair;

typedef struct WeightQuad {
    int8_t at[4];
} WeightQuad;

typedef enum WeightForm {
    FORM_F32,
    FORM_INT16,  /* for f32 rows, which the kernel rounds */
    FORM_PACKED, /* for packed rows */
    FORM_INT8,   /* for rows of bytes; `depth` counts those rows */
    FORMS
} WeightForm;

/* `count` matrices of one shape. Each is cut into panels of `panel` outputs, the last one narrower
 * if need be, and a panel is stored depth first: [depth][output] in f32, and as pairs along the
 * depth, [(depth + 1) / 2][output], in int16. */
typedef struct Matrices {
    int count, outputs, depth, panel;
    WeightForm form;
    float *bias;       /* [count][outputs] */
    float *weights;    /* FORM_F32 */
    WeightPair *pairs; /* the int16 forms */
    WeightQuad *quads; /* FORM_INT8, stored as `weights` are */
    float *units;      /* [count][outputs]: what 1 in `pairs` or `quads` stands for */
    /* In FORM_PACKED, all the matrices share the first one's `units` and `bias`. */
    int32_t *totals; /* FORM_INT8: the sum of each output's weights... */
    int lowest;      /* ...which counts this many times, as in ByteScale */
} Matrices;

/* The caller has set the four sizes. Gives FORM_F32 or FORM_INT8, as it has set too, all zero;
 * false when memory runs out. */
bool matrices_allocate(Matrices *matrices);
void matrices_free(Matrices *matrices);

/* The index of a weight in `weights`. With half the depth, rounded up, that of a pair in `pairs`.
 */
static inline size_t matrices_index(const Matrices *matrices, int depth, int matrix, int output,
                                    int k)
{
    const int first = output - output % matrices->panel;
    const int left = matrices->outputs - first;
    const int width = left < matrices->panel ? left : matrices->panel;
    return ((size_t)matrix * matrices->outputs + first) * depth + (size_t)k * width +
           (output - first);
}

/* Each makes another form of f32 matrices, with panels of its own; false when memory runs out. */
bool matrices_to_int16(Matrices *to, const Matrices *from, int panel);

/* For rows that were multiplied by `gains`, one for each matrix. The depth is even, and at most
 * MAX_PACKED_DEPTH. */
enum { MAX_PACKED_DEPTH = 4096 };
bool matrices_to_packed(Matrices *to, const Matrices *from, int panel, const float *gains);
