/* Motion compensation: a neighbouring frame is redrawn, block by block, so that what it shows lies
 * where it does in the middle frame. A small network can then average noise away over time without
 * first having to learn to follow movement.
 *
 * train/ compiles this file too, so the built-in models have learnt its faults: the edges of its
 * blocks, and wrong matches where something is uncovered. A change here needs new weights. */
#pragma once

#include "picture/plane.h"

/* The three pictures have one size and format, and motion is sought in the component `guide`. A
 * neighbour that equals the middle frame comes out unchanged. Gives false if memory ran out. */
bool motion_align(const Picture *aligned, const Picture *neighbour, const Picture *middle,
                  int guide);

/* The most that motion_align allocates for a picture of this size. */
size_t motion_memory(int width, int height);
