/* The key points, outlines and corners of one frame's boxes.
 *
 * While boxes are moved from the model's input to the frame, and on by the tracker, their shapes
 * are kept in fractions of the box that each belongs to, and so need no moving of their own. */
#pragma once

#include "detect/box.h"

/* Starts zeroed. */
typedef struct ShapeList {
    VinferShape *items;
    int count, capacity;
} ShapeList;

/* Gives the new shape's points, for the caller to fill; NULL if memory ran out. */
VinferPoint *shape_list_add(ShapeList *list, VinferShapeKind kind, int count);
void shape_list_free(ShapeList *list);

/* Gives a box the shapes from `first` on, which are in the same units as it. A point that is not
 * finite goes to the box's centre, with a score of 0. */
void shapes_attach(ShapeList *list, int first, Box *box);

/* Adds a box's shapes to `to`, in pixels of a frame that the box is in fractions of. */
int shapes_to_pixels(ShapeList *to, const ShapeList *from, const Box *box, int frame_width,
                     int frame_height, VinferError *error);
