/* Moves a frame's boxes and shapes as a filter has moved its picture. */
#pragma once

#include <vinfer/vinfer.h>

#include "detections/geometry.h"

/* A frame's detections while they are edited. Zeroed, it is empty. */
typedef struct Movable {
    VinferDetections *detections;
    VinferPoint **clipped; /* the points of outlines that have been cut at an edge */
    int clipped_count;
} Movable;

/* Boxes and outlines are clipped to the new picture, and an object that has left it is dropped. Key
 * points and corners keep their true places, inside it or not. */
int movable_move(Movable *movable, const Move *move, int width, int height);

void movable_free(Movable *movable);
