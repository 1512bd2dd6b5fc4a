/* Where a frame goes in a detector's input, and how boxes come back. */
#pragma once

#include <stdbool.h>

#include "detect/box.h"

typedef enum Fitting {
    FITTING_STRETCH,
    FITTING_CENTRE, /* letterboxed */
    FITTING_CORNER, /* letterboxed at the top left */
    FITTING_PAD,    /* as FITTING_CORNER, but never enlarged */
} Fitting;

/* How a kind of detector is given a frame. The sizes are for a model that leaves its own open. */
typedef struct Framing {
    Fitting fitting;
    int long_side;  /* at most; 0 keeps the frame's size */
    int short_side; /* at most; 0 for no limit */
    int multiple;   /* of the input's width and height; 0 for any */
    bool square;    /* both sides are `long_side` */
} Framing;

typedef struct Placement {
    int input_width, input_height;
    int x, y, width, height; /* of the picture in the input; the rest is padding */
} Placement;

/* `input_width` and `input_height` are the model's, each negative if open. */
Placement place_frame(const Framing *framing, int input_width, int input_height, int frame_width,
                      int frame_height);

/* From pixels of the input to fractions of the frame. */
void placement_undo(const Placement *at, BoxList *boxes);

/* From fractions of a frame to its pixels, clipped. False if nothing is left. */
bool box_to_pixels(const Box *box, int frame_width, int frame_height, VinferObject *object);
