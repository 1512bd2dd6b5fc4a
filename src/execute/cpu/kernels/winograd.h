/* Winograd's F(4, 3), which the tile kernels apply along both axes: 36 products make 16 pixels,
 * where direct convolution needs 144.
 *
 * The points are 0, a, -a, b, -b and infinity, with a * b = 1. They amplify rounding several times
 * less than the customary 1 and 2, and cost no more where multiply and add are fused. */
#pragma once

#include "execute/cpu/kernels/kernels.h"

#define WINOGRAD_A 0.70710678118654752f
#define WINOGRAD_B 1.41421356237309505f

/* In units of 2^-15. The half falls short, so that ties round toward zero, not upward. */
enum { WINOGRAD_A_FRACTION = 23170, WINOGRAD_HALF_FRACTION = 16383 };

/* output = leave * ((weights * kernel) . (enter * input)) */
extern const float winograd_enter[TILE_INPUT][TILE_INPUT];
extern const float winograd_leave[TILE][TILE_INPUT];
/* What each row of winograd_enter is multiplied by in int16. */
extern const float winograd_packed_gain[TILE_INPUT];

/* Fills TILE_POINTS f32 matrices from [output][input][3][3] weights and a bias, which may be NULL.
 */
void winograd_pack(Matrices *matrices, const float *weights, const float *bias);

/* Makes the FORM_PACKED of those, for a picture that was multiplied by `packing`. False when memory
 * runs out. */
bool winograd_to_packed(Matrices *to, const Matrices *from, int panel, float packing);
