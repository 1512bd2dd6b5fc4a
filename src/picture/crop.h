/* A rectangle of a frame, scaled into a network's input. It is read straight from the frame's own
 * planes, and only the pixels that come out are converted to RGB, so a crop costs what its size
 * does and needs no set-up. */
#pragma once

#include "base/tensor.h"
#include "picture/colour.h"

/* Constant once made, and so safe to share between threads. */
typedef struct CropSource {
    const AVFrame *frame; /* in a plain format */
    Picture picture;
    Colour colour;
} CropSource;

/* The tensor gets (pixel - mean) / scale in each of its channels, for pixels from 0 to 255. */
typedef struct CropStyle {
    Layout layout;
    int channels; /* 1 or 3 */
    bool bgr;
    bool antialias; /* the bilinear filter widens as it reduces, as Pillow's does, not OpenCV's */
    float mean[3], scale[3];
    float padding; /* the pixel value around the picture */
} CropStyle;

/* Memory that one thread uses from crop to crop. Starts zeroed. */
typedef struct CropScratch {
    void *data;
    unsigned size;
} CropScratch;

CropSource crop_source(const AVFrame *frame);

/* Fills one item of `input`: `from`, which is inside the frame, goes to `to`, and the rest is
 * padding. */
int crop_to_tensor(const CropSource *source, Rect from, const CropStyle *style,
                   const VinferTensor *input, int item, Rect to, CropScratch *scratch,
                   VinferError *error);

void crop_scratch_free(CropScratch *scratch);
