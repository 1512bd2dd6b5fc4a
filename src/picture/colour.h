/* What a frame's samples mean: its colour matrix, range and chroma siting. Where the frame has
 * no tags, they are guessed as players guess them. */
#pragma once

#include "picture/resample.h"

typedef enum Family { FAMILY_GRAY, FAMILY_YUV, FAMILY_RGB } Family;

/* Between the codes of a frame's first three components and R, G, B from 0 to 1. Gray has one
 * component. The limits of each Mix are infinite. */
typedef struct Colour {
    Family family;
    Mix to_rgb[3], from_rgb[3];
} Colour;

/* BT.601 luma from R, G, B: what one-channel models are trained on. */
extern const Mix luma_of_rgb;

/* Whether it has one of the yuvj formats, whose names tell their range and their matrix. */
bool is_jpeg_format(const AVFrame *frame);

/* Whether black is at code 0. YUV is limited unless it is tagged otherwise, and gray is full. */
bool has_full_range(const AVFrame *frame);

Colour colour_of(const AVFrame *frame);

/* Where a component's samples lie. */
void grid_of(Grid grid[AXES], const AVFrame *frame, int component, Kernel kernel);
