/* A model's inputs and outputs at one size, each seen as a picture with channels.
 *
 * Whatever a tensor's rank, two of its axes are rows and columns, and all the others together, in
 * their order, are its channels. So five RGB frames are 15 channels, whether they are stacked or
 * have an axis of their own, and a single number is a picture of one pixel. */
#pragma once

#include <stdbool.h>

#include "base/tensor.h"

enum { MAX_PORTS = 32 };

typedef struct Port {
    VinferTensor tensor; /* shaped for one item of a batch; it has no data */
    /* LAYOUT_NCHW: the last two axes are rows and columns. LAYOUT_NHWC: one more axis follows
     * them. An output of LAYOUT_UNKNOWN is not wanted. */
    Layout layout;
    /* The values of black and of white in it; equal where it is no picture, or has no limits. */
    float black, white;

    /* An input that holds `value` throughout, in every run. It is never read by rows. */
    bool is_constant;
    float value;
} Port;

/* In the order of VinferModelInfo. */
typedef struct Ports {
    Port inputs[MAX_PORTS], outputs[MAX_PORTS];
    int input_count, output_count;
} Ports;

typedef struct PictureShape {
    int channels, width, height;
} PictureShape;

PictureShape port_shape(const Port *port);

/* Copy `count` pixels of a row between a port's dense tensor, at `data`, and floats that have
 * channel c at values + c * stride. */
void port_load_row(const Port *port, const void *data, int x, int y, int count, float *values,
                   int stride);
void port_store_row(const Port *port, void *data, int x, int y, int count, const float *values,
                    int stride);
