/* Saves work on video that hardly changes, such as a screen recording. A frame is compared with
 * the one before in small blocks. The executor skips the parts whose inputs are the same, and
 * those are copied from the last result once it is complete. */
#pragma once

#include "picture/changes.h"
#include "picture/mapping.h"

typedef enum Likeness {
    LIKENESS_NONE, /* too little to be worth using */
    LIKENESS_SOME,
    LIKENESS_SAME,
} Likeness;

enum { KEPT_BY_NETWORK = -1 }; /* stands for every component that the network writes */

typedef struct KeptRect {
    Rect rect;
    int component;
} KeptRect;

/* Starts zeroed. */
typedef struct Reuse {
    Likeness likeness;
    ChangeMap components[4];
    ChangeMap network; /* for RowJob.changed */
    uint8_t *blocks;   /* of all the maps */

    KeptRect *kept;
    int kept_count;
    unsigned kept_bytes;
    bool out_of_memory; /* some rectangle is missing from `kept` */
} Reuse;

/* Sets `likeness`, and for LIKENESS_SOME the maps. `size` is that of the picture which the network
 * is given, and `padded` includes its padding. Fails only for lack of memory. */
bool reuse_compare(Reuse *reuse, const PixelMapping *mapping, const Picture *source,
                   const Picture *previous, const int size[AXES], const int padded[AXES]);

void reuse_keep(Reuse *reuse, int component, Rect rect);

/* Scales a component that bypasses the network, but for the parts that it can keep. */
void reuse_resample(Reuse *reuse, const PixelMapping *mapping, const Picture *source,
                    const Picture *canvas, int component);

void reuse_copy_kept(const Reuse *reuse, const PixelMapping *mapping, const Picture *canvas,
                     const Picture *previous);

void reuse_free(Reuse *reuse);
