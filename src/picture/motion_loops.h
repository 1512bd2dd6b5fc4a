/* The two inner loops of motion.c that compilers do not vectorise well. They give the same bits as
 * its plain ones. */
#pragma once

#include "picture/plane.h"

enum {
    BLOCK = 8,   /* the side of what moves as one */
    WINDOW = 16, /* the side of what is compared for it; a block alone would match its noise */
    AREA = WINDOW * WINDOW,
    TAPS = 4,
};

/* Each sample of `block` weighs TAPS x TAPS others; its first one, those from `left`, `top`. */
typedef struct BlockMove {
    Rect block;
    int left, top;
    float across[TAPS], down[TAPS];
} BlockMove;

typedef struct MotionLoops {
    /* The squared errors between `middle` and the 3 x 3 windows that start from `corner`. */
    void (*survey)(int errors[3][3], const uint8_t middle[AREA], const uint8_t *corner,
                   ptrdiff_t stride);
    /* For arrays of bytes or words, and a block that is BLOCK wide or half that. Either way it
     * reads as for a whole one, and that must lie inside the plane. */
    void (*move)(const Plane *to, const Plane *from, const BlockMove *move);
} MotionLoops;

/* NULL on a CPU that has none. */
const MotionLoops *motion_loops(void);
