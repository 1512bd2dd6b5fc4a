/* Frames as the six half-size planes of 4:2:0 video, and back.
 *
 * A restoring model works best on the samples that the encoder saw: luma's four phases (top left,
 * top right, bottom left, bottom right), U and V, in the codes of 8-bit limited-range video. Frames
 * that are 4:2:0 or gray are read and written as they are. Any other is first reduced to 4:2:0, and
 * what the model changed is afterwards merged into it, so that it keeps its finer colour. */
#pragma once

#include "picture/colour.h"
#include "picture/encoding.h"

#define REDUCED_FORMAT AV_PIX_FMT_YUV420P16
enum { MAX_PLANES_SCALE = 8 };

/* Constant once made, and so safe to share between threads. Pairs are for luma and for chroma. */
typedef struct PlanesMapping {
    Encoding input, output;
    float amount;
    bool reduces;
    Affine to_codes[2]; /* from the samples that the model reads and writes */
    Resampler planes_to_output[2];
    Resampler source_to_result[2];

    /* For a frame that is reduced. */
    bool is_rgb;
    Colour colour;             /* between RGB and codes */
    Affine source_to_codes[2]; /* for RGB, to 0-1 */
    Resampler source_to_planes[2], planes_to_result[2], output_to_result[2];
    float chroma_ratio; /* its chroma samples for each one of 4:2:0 */
} PlanesMapping;

/* Only the frame's format, size and colour properties are read. `amount` is the model's share of
 * the result. */
void planes_init(PlanesMapping *mapping, const AVFrame *source, const Encoding *input,
                 const Encoding *output, const Scaling scaling[AXES], float amount);

/* As RowJob's callbacks, at half the size of `planes` and `to`. Writing tells whether a value was
 * NaN. */
void planes_read(const PlanesMapping *mapping, const Picture *planes, int x, int y, int count,
                 float *values, int stride);
bool planes_write(const PlanesMapping *mapping, const Picture *planes, const Picture *to, int x,
                  int y, int count, const float *values, int stride);

/* For an executor that converts frames itself: from a sample to the value of a channel, in a frame
 * of so many components, and from a value to a sample of a component. */
Affine planes_encoder(const PlanesMapping *mapping, int channel, int components);
Affine planes_decoder(const PlanesMapping *mapping, int component);

/* Where `reduces` is set; `planes` and the model's `output` are in REDUCED_FORMAT. */
void planes_reduce(const PlanesMapping *mapping, const Picture *planes, const Picture *source);
void planes_merge(const PlanesMapping *mapping, const Picture *result, const Picture *output,
                  const Picture *source, const Picture *planes);
