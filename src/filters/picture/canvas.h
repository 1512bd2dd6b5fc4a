/* The frames that one result is written to while its jobs run. An RGB model gives chroma for
 * every pixel, so a subsampled result has full-size chroma planes beside it, which are reduced
 * when the last tile is done. */
#pragma once

#include "filters/picture/plan.h"

/* Starts zeroed. */
typedef struct Canvas {
    AVFrame *result;
    AVFrame *full_chroma; /* where the plan has it */
    Picture picture;      /* the result, with those planes in place of its own chroma */
} Canvas;

int canvas_allocate(Canvas *canvas, const FramePlan *plan, VinferError *error);

/* Makes `to` refer to the same buffers. */
int canvas_share(Canvas *to, const Canvas *from, VinferError *error);

/* Once `picture` is whole, makes the result so. */
void canvas_complete(const Canvas *canvas, const FramePlan *plan);

void canvas_free(Canvas *canvas);
