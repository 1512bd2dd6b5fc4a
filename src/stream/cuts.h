/* Finds the cuts between shots.
 *
 * Each frame is reduced to a thumbnail, which averages noise away, and each block of that looks for
 * itself nearby in the thumbnail before, which explains motion away. What is left over is weighed
 * against the pictures' own contrast, so dark scenes count as bright ones do. The answer depends on
 * the two frames alone, and so is the same wherever a stream was started. */
#pragma once

#include <stdbool.h>

#include "picture/plane.h"

/* For the option `scene`. */
#define DEFAULT_CUT_THRESHOLD "0.15"

enum { THUMBNAIL_WIDTH = 64, THUMBNAIL_HEIGHT = 36, THUMBNAIL_COMPONENTS = 3 };

typedef struct Thumbnail {
    int width, height, components;
    float noise; /* its mean size in a sample, summed over the components */
    uint8_t samples[THUMBNAIL_COMPONENTS][THUMBNAIL_HEIGHT][THUMBNAIL_WIDTH];
} Thumbnail;

/* Starts zeroed, and is zeroed again for a new stream. */
typedef struct CutFinder {
    Thumbnail last;
} CutFinder;

/* Whether the picture starts a shot. The first does. So does one whose difference from the picture
 * before, on a scale where fast motion has up to 0.1 and unrelated pictures 0.2 to 1, exceeds a
 * `threshold` above 0. */
bool cut_finder_next(CutFinder *finder, const Picture *picture, float threshold);
