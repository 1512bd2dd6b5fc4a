/* Detections on a frame. Reading and writing them is public: see vinfer.h. */
#pragma once

#include <libavutil/frame.h>

#include <vinfer/vinfer.h>

/* Writes `detections` with a model's path added to their source. */
int side_data_write(AVFrame *frame, const VinferDetections *detections, const VinferShapes *shapes,
                    const char *model, VinferError *error);

/* How many detectors have seen the frame. It is kept in the frame's metadata, since a frame in
 * which they found nothing has no side data. */
int side_data_detectors(const AVFrame *frame);
int side_data_count_detector(AVFrame *frame, VinferError *error);

/* The side data as it is, borrowed; and the same, with the count, put on a frame that has none. */
VinferBinary side_data_bytes(const AVFrame *frame);
int side_data_restore(AVFrame *frame, VinferBinary bytes, int detectors, VinferError *error);
