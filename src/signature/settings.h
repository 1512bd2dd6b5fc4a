/* The dnn_picture option group, which every filter that makes pictures shares. Most of it says what
 * a model's inputs and outputs mean, where the model does not. */
#pragma once

#include <stdbool.h>

#include <vinfer/vinfer.h>

#include "stream/window.h"

typedef enum Border { BORDER_SHAVE, BORDER_KEEP } Border;
typedef enum Planes { PLANES_PIXELS, PLANES_YUV420 } Planes;
typedef enum Align { ALIGN_NONE, ALIGN_MOTION } Align;

typedef struct PictureSettings {
    int frames, lookahead;
    float scene;
    float strength;
    char *feed, *state;
    int warm_up;
    float output_scale[3], output_mean[3];
    int guess_range;
    int border; /* Border */
    float amount;
    int planes; /* Planes */
    int align;  /* Align */

    bool has_output_mean; /* it was set, perhaps to 0 */
} PictureSettings;

extern const VinferOptionGroup picture_options;
