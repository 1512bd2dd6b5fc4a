/* One tile of a task, as the planes that it comes from and goes to. This is for an executor that
 * converts pixels itself, as a GPU does, in place of calling mapping.h or planes.h for each row. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/resident.h"
#include "picture/mapping.h"
#include "picture/planes.h"

enum { MAX_SHARED_FRAMES = 32 };

/* Several tiles and windows may hold the same frame, on several threads. */
typedef struct SharedFrame {
    const Picture *picture;
    Resident *resident;
    pthread_mutex_t *lock; /* for `resident` */
} SharedFrame;

/* Places and sizes are in the model's pixels, which for `phases` are half the frame's. */
typedef struct TilePlanes {
    const PixelMapping *pixels; /* one of these two is set */
    const PlanesMapping *phases;

    const SharedFrame *frames; /* the window, oldest first; all have one format */
    int frame_count;
    int middle;      /* the one that the result stands for */
    int size[AXES];  /* of the picture that the model is given, whose edges are repeated */
    int start[AXES]; /* of the tile in it */

    const Picture *canvas; /* NULL: the result goes to the job's callback */
    int origin[AXES];      /* of the tile's output in it */
    Rect share;            /* the part to write */
    atomic_bool *met_nan;

    /* Has components for `pixels` where the tile is the whole result. With `makes_chroma`, the
     * executor may then make its finished U and V as well, and sets *has_chroma if it has. */
    Picture result;
    bool makes_chroma, *has_chroma;
} TilePlanes;
