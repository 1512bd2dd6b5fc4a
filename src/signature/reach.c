#include "signature/reach.h"

#include <math.h>

#include <libavutil/mathematics.h>
#include <libavutil/mem.h>

#include "base/error.h"
#include "base/numbers.h"

enum {
    SHORT_STRIP = 256,
    LONG_STRIP = 768,
    LARGEST_STRIDE = 32,
    PATCH = 13,
    BAND = 16,            /* the width of the disturbance */
    SAFETY = 2,           /* for effects too faint to see on this picture */
    UNBOUNDED_MARGIN = 48 /* covers the convolutions of a model that also pools globally */
};

/* Differences in 8-bit codes: just above rounding noise, and well under one code. */
static const float faint = 0.004f, visible = 0.2f;

/* A strip of noise along one axis, and the network's result for it. */
typedef struct NoiseStrip {
    Runner *runner;
    int axis, size[AXES];
    Scaling scaling;
    OutputForm form;
    int length;         /* of a result, along the axis */
    int shift, band;    /* of the input being run; a negative band is none */
    float slope;        /* of its brightness, in codes a pixel */
    float *plain, *run; /* results, in codes */
} NoiseStrip;

static float noise(uint32_t along, uint32_t across, uint32_t channel)
{
    uint32_t bits = along * 0x9e3779b1 + across * 0x85ebca77 + channel * 0xc2b2ae3d;
    bits = (bits ^ bits >> 15) * 0x2c1b3c6d;
    bits = (bits ^ bits >> 12) * 0x297a2d39;
    return (float)(bits >> 24);
}

static void read_strip(void *opaque, int frame, int x, int y, int count, float *values, int stride)
{
    (void)frame;
    const NoiseStrip *strip = opaque;
    const Encoding *encoding = &strip->runner->signature->input_encoding;
    for (int c = 0; c < encoding->channels; c++)
        for (int i = 0; i < count; i++) {
            const int along = (strip->axis == AXIS_X ? x + i : y) + strip->shift;
            const int across = strip->axis == AXIS_X ? y : x + i;
            /* The deep levels of a U-Net see only the patches. */
            const float patch = noise(along / PATCH, across / PATCH, c + 3);
            float pixel =
                floorf(noise(along, across, c) / 4 + patch / 2 + strip->slope * (float)along);
            if (strip->band >= 0 && along >= strip->band && along < strip->band + BAND)
                pixel = noise(along, across / 4, c) < 80 ? 0 : 255;
            values[(ptrdiff_t)c * stride + i] = encode_pixel(encoding, c, pixel);
        }
}

/* Results lie in lines across the strip, one after another. */
static size_t line_size(const NoiseStrip *strip)
{
    const PictureShape shape = strip->form.shape;
    return (size_t)shape.channels * (strip->axis == AXIS_X ? shape.height : shape.width);
}

static void write_strip(void *opaque, int x, int y, int count, const float *values, int stride)
{
    const NoiseStrip *strip = opaque;
    const Encoding *encoding = &strip->runner->signature->output_encoding;
    for (int c = 0; c < encoding->channels; c++)
        for (int i = 0; i < count; i++) {
            const size_t along = strip->axis == AXIS_X ? x + i : y;
            const size_t across = strip->axis == AXIS_X ? y : x + i;
            strip->run[along * line_size(strip) + across * encoding->channels + c] =
                values[(ptrdiff_t)c * stride + i] * encoding->scale[c];
        }
}

static int run_strip(NoiseStrip *strip, int shift, int band, VinferError *error)
{
    strip->shift = shift;
    strip->band = band;
    const PictureJob job = {.opaque = strip, .read = read_strip, .write = write_strip};
    return runner_run_once(strip->runner, strip->size, &strip->form, job, error);
}

static bool lines_differ(const NoiseStrip *strip, int run_line, int plain_line, float tolerance)
{
    const size_t size = line_size(strip);
    const float *run = strip->run + run_line * size, *plain = strip->plain + plain_line * size;
    for (size_t i = 0; i < size; i++)
        if (fabsf(run[i] - plain[i]) > tolerance)
            return true;
    return false;
}

/* How far from the band the last run differs; -1 if right up to an end of the strip. */
static int spread(const NoiseStrip *strip, float tolerance)
{
    const Scaling scaling = strip->scaling;
    double farthest = 0;
    for (int line = 0; line < strip->length; line++) {
        if (!lines_differ(strip, line, line, tolerance))
            continue;
        if (line == 0 || line == strip->length - 1)
            return -1;
        const double at = (line + 0.5 + scaling.shaved / 2.0) * scaling.den / scaling.num;
        farthest = fmax(farthest, fmax(strip->band - at, at - (strip->band + BAND)));
    }
    return (int)ceil(farthest);
}

/* The least shift of the input that only shifts the result. */
static int find_period(NoiseStrip *strip, Reach *reach, VinferError *error)
{
    static const int periods[] = {1, 2, 3, 4, 6, 8, 16, 32};
    const int unit = reach->period, middle = strip->length / 2;
    for (int i = 0; i < COUNT_OF(periods); i++) {
        const int period = periods[i] * unit, moved = scaled_position(strip->scaling, period);
        if (2 * (period + reach->margin) > strip->size[strip->axis] || moved >= middle)
            break;
        reach->period = period;
        TRY(run_strip(strip, period, -1, error));
        bool alike = true;
        for (int line = middle - moved; line < middle; line++)
            alike &= !lines_differ(strip, line, line + moved, 5 * faint);
        if (alike)
            break;
    }
    return VINFER_OK;
}

static void set_length(NoiseStrip *strip, const Geometry *geometry, int length)
{
    const int axis = strip->axis;
    if (!geometry->fixed[axis])
        strip->size[axis] =
            geometry_round_up(geometry, axis, max_int(length, geometry->proven[axis]));
    strip->form = geometry_output(geometry, strip->size[AXIS_X], strip->size[AXIS_Y]);
    strip->length = scaled_size(strip->scaling, strip->size[axis]);
}

/* A disturbance does not show a result that depends on the picture's size, as with align_corners,
 * and hardly one that depends on its mean. A tile cut from a ramp shows both. */
static int try_tile(NoiseStrip strip, const Geometry *geometry, Reach *reach, VinferError *error)
{
    const int whole = strip.size[strip.axis];
    NoiseStrip tile = strip;
    set_length(&tile, geometry,
               whole - round_down(whole - max_int(whole / 2, reach->margin + BAND), reach->period));
    if (tile.size[tile.axis] >= whole)
        return VINFER_OK;
    strip.slope = tile.slope = 64.0f / (float)whole;
    strip.run = tile.plain;
    TRY(run_strip(&strip, 0, -1, error));
    TRY(run_strip(&tile, 0, -1, error));
    const int lines = tile.length - scaled_position(tile.scaling, reach->margin);
    for (int line = 0; line < lines; line++)
        reach->unbounded |= lines_differ(&tile, line, line, 2 * visible);
    return VINFER_OK;
}

static int examine(NoiseStrip *strip, Reach *reach, VinferError *error)
{
    TRY(run_strip(strip, 0, -1, error));
    float *spare = strip->plain;
    strip->plain = strip->run;
    strip->run = spare;

    /* The band's edges are off the grid of any stride, where they reach farthest. */
    TRY(run_strip(strip, 0, max_int(strip->size[strip->axis] - BAND, 0) / 2 | 1, error));
    int margin = spread(strip, faint);
    if (margin < 0)
        margin = spread(strip, visible);
    reach->unbounded = margin < 0;
    if (reach->unbounded) {
        reach->margin = UNBOUNDED_MARGIN;
        reach->period *= 16 / (int)av_gcd(reach->period, 16);
        return VINFER_OK;
    }
    reach->margin = margin + SAFETY;
    TRY(find_period(strip, reach, error));
    reach->margin += reach->period - 1; /* an edge elsewhere in a stride may reach further */
    return VINFER_OK;
}

static int measure_strip(NoiseStrip strip, const Geometry *geometry, int length, Reach *reach,
                         VinferError *error)
{
    const int axis = strip.axis;
    strip.size[AXIS_X] = geometry->proven[AXIS_X];
    strip.size[AXIS_Y] = geometry->proven[AXIS_Y];
    strip.scaling = geometry->scaling[axis];
    set_length(&strip, geometry, length);
    strip.plain = av_calloc(strip.length * line_size(&strip), sizeof(float));
    strip.run = av_calloc(strip.length * line_size(&strip), sizeof(float));

    *reach = (Reach){.period = geometry->fixed[axis] ? strip.scaling.den : geometry->multiple};
    int status = strip.plain && strip.run ? examine(&strip, reach, error) : OUT_OF_MEMORY(error);
    if (status >= 0 && !reach->unbounded)
        status = try_tile(strip, geometry, reach, error);
    av_free(strip.plain);
    av_free(strip.run);
    return status;
}

int reach_measure(Reach *reach, int axis, int length, Runner *runner, VinferError *error)
{
    const Geometry *geometry = &runner->signature->geometry;
    const NoiseStrip strip = {.runner = runner, .axis = axis};
    const bool was_exact = runner->exact;
    runner->exact = true;
    /* A model with strides can resize differently when the length is not a multiple of its stride.
     * So the test strip gets the same remainder as the real frame. */
    const int rest = length % LARGEST_STRIDE;
    int status = measure_strip(strip, geometry, SHORT_STRIP + rest, reach, error);
    if (status >= 0 && !geometry->fixed[axis] &&
        (reach->unbounded || reach->margin > SHORT_STRIP / 4))
        status = measure_strip(strip, geometry, LONG_STRIP + rest, reach, error);
    runner->exact = was_exact;
    TRY(status);

    /* A tile's result must also cover the tile's share. */
    const Scaling scaling = geometry->scaling[axis];
    reach->margin =
        max_int(reach->margin, divide_up(scaling.shaved * scaling.den, 2 * scaling.num));
    return VINFER_OK;
}
