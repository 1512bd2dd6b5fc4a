/* Converts pixels to the values of a luma or RGB model and back, a piece of a row at a time.
 * That takes in the colour matrix, chroma, the range of values, and whatever mixes the frame
 * into the result. Transfer curves are left alone. */
#pragma once

#include "picture/colour.h"
#include "picture/encoding.h"

typedef struct PixelMappingConfig {
    Encoding input, output;
    bool bgr;
    bool residual;
    float amount;    /* the network's share of the result; the rest is the frame, scaled plainly */
    int enlargement; /* of the frame, before the network sees it */
    Scaling scaling[AXES]; /* from the frame to the result, the enlargement included */
} PixelMappingConfig;

/* Constant once made, and so safe to share between threads. */
typedef struct PixelMapping {
    PixelMappingConfig config;
    Colour source, result;
    bool luma_only; /* the network reads and writes the first component, and no other */
    bool clips;     /* false for floats, which may go past white */
    bool keeps_headroom;
    int read_count;    /* the leading components of the frame that the network's values come from */
    int written_count; /* the leading components of the result that come from the network */

    Affine encoders[3], decoders[3];       /* for channels that are simply components */
    Resampler to_network[3], to_result[4]; /* for each component of the frame */

    /* An RGB network gives chroma for every pixel. For a subsampled result it is written to planes
     * of the full size, and reduced once they are complete. */
    bool reduces_chroma;
    Resampler chroma_reducer;
} PixelMapping;

/* Only the frames' formats, sizes and colour properties are read. */
void mapping_init(PixelMapping *mapping, const PixelMappingConfig *config, const AVFrame *source,
                  const AVFrame *result);

/* Whether reading only changes the samples' type, so that keeping its results would save nothing.
 */
bool mapping_reads_directly(const PixelMapping *mapping);

/* As RowJob's callbacks. Writing tells whether a value was NaN. */
void mapping_read(const PixelMapping *mapping, const Picture *source, int x, int y, int count,
                  float *values, int stride);
bool mapping_write(const PixelMapping *mapping, const Picture *source, const Picture *canvas, int x,
                   int y, int count, const float *values, int stride);

/* ---- The same conversions as figures, for an executor that makes them itself ---- */

/* A channel's value from R, G and B. */
Mix mapping_encoder(const PixelMapping *mapping, int channel);

typedef struct PixelWriting {
    int channels[3];    /* of the output, for R, G and B; luma stands for all three */
    Affine decoders[3]; /* from its values to 0-1 */
    bool reads_frame;
    bool adds_colour; /* the frame's colour differences, to the network's luma */
    Mix to_codes[3];  /* for each component that is written */
} PixelWriting;

PixelWriting mapping_writing(const PixelMapping *mapping, const Picture *canvas);

/* Writing may read the frame too: up to this many samples past those that the network is given
 * for the same place. */
int mapping_result_margin(const PixelMapping *mapping);
