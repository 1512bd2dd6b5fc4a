/* Between the library's frames and the images that programs send and receive. */
#pragma once

#include <libavutil/frame.h>

#include <vinfer/vinfer.h>

/* The image owns the frame, and frees it when it is released. */
VinferImage image_owning(AVFrame *frame);

/* Makes an empty frame a view of the image's planes, to which it holds no reference. */
int image_describe(AVFrame *frame, const VinferImage *image, VinferError *error);
