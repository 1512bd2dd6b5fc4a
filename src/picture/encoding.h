/* How a tensor's values stand for pixels. */
#pragma once

enum { MAX_FRAME_CHANNELS = 6 };

/* Each channel holds (pixel - mean) / scale, for pixels from 0 to 255. */
typedef struct Encoding {
    int channels; /* of one frame: 1, 3, or 6 for the planes of 4:2:0; a mask may have 2 */
    float scale[MAX_FRAME_CHANNELS], mean[MAX_FRAME_CHANNELS];
} Encoding;

static inline float encode_pixel(const Encoding *encoding, int channel, float pixel)
{
    return (pixel - encoding->mean[channel]) / encoding->scale[channel];
}

static inline float decode_value(const Encoding *encoding, int channel, float value)
{
    return value * encoding->scale[channel] + encoding->mean[channel];
}
