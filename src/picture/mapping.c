#include "picture/mapping.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"

/* Up to three channels of one span, with black at 0 and white at 1. */
typedef struct Pixels {
    _Alignas(64) float channel[3][SPAN];
} Pixels;

/* The colour in a tensor's channel. */
static int colour_index(const PixelMapping *mapping, const Encoding *encoding, int channel)
{
    return mapping->config.bgr && encoding->channels == 3 ? 2 - channel : channel;
}

/* From codes up to `max` to a channel's values, and back. */
static Affine encoder(const Encoding *encoding, int channel, float max)
{
    return (Affine){255 / max / encoding->scale[channel],
                    -encoding->mean[channel] / encoding->scale[channel]};
}

static Affine decoder(const Encoding *encoding, int channel, float max)
{
    return (Affine){encoding->scale[channel] * max / 255, encoding->mean[channel] * max / 255};
}

void mapping_init(PixelMapping *mapping, const PixelMappingConfig *config, const AVFrame *source,
                  const AVFrame *result)
{
    const Picture from = picture_of(source);
    mapping->config = *config;
    mapping->source = colour_of(source);
    mapping->result = colour_of(result);
    const Family family = mapping->source.family;
    const bool reads_luma = config->input.channels == 1 && family != FAMILY_RGB;
    const bool same_scale = keeps_scale(config->scaling);
    mapping->luma_only = reads_luma && config->output.channels == 1;
    mapping->clips = from.planes[0].size < 4;
    mapping->keeps_headroom =
        family == FAMILY_YUV && !reads_luma && config->output.channels == 3 && same_scale;
    mapping->read_count = reads_luma || family == FAMILY_GRAY ? 1 : 3;
    mapping->written_count = mapping->luma_only || mapping->result.family == FAMILY_GRAY ? 1 : 3;

    for (int c = 0; c < 3; c++) {
        mapping->encoders[c] = encoder(&config->input, c, from.planes[0].max);
        mapping->decoders[c] = decoder(&config->output, c, from.planes[0].max);
    }

    /* Bicubic chroma would come back softened even where the network changed nothing. */
    const bool same_size =
        same_scale && !config->scaling[AXIS_X].shaved && !config->scaling[AXIS_Y].shaved;
    const Kernel kernel = same_size ? KERNEL_BOX : KERNEL_BICUBIC;
    const Scaling enlarged[AXES] = {{config->enlargement, 1, 0}, {config->enlargement, 1, 0}};
    Grid pixels[AXES], grid[AXES];
    grid_of(pixels, source, 0, kernel);
    for (int c = 0; c < from.count; c++) {
        grid_of(grid, source, c, kernel);
        const bool read = c < mapping->read_count;
        if (read)
            resampler_init(&mapping->to_network[c], grid, pixels, enlarged, kernel);
        resampler_init(&mapping->to_result[c], grid, read ? pixels : grid, config->scaling, kernel);
    }

    grid_of(grid, result, 1, kernel);
    const Scaling same[AXES] = {{1, 1, 0}, {1, 1, 0}};
    mapping->reduces_chroma =
        mapping->written_count == 3 && grid[AXIS_X].spacing * grid[AXIS_Y].spacing > 1;
    resampler_init(&mapping->chroma_reducer, pixels, grid, same, kernel);
}

static void read_component(const Resampler *resampler, const Plane *plane, int x, int y, int count,
                           float *values, Affine affine)
{
    if (resampler_copies(resampler) && x + count <= plane->width && y < plane->height) {
        plane_read(plane, x, y, count, values, affine);
        return;
    }
    _Alignas(64) float codes[SPAN];
    resample_row(resampler, plane, x, y, count, codes);
    loops()->map(values, codes, count, affine);
}

/* The frame through `resamplers`, unclipped: as R, G, B, or luma three times if no more is read. */
static void read_pixels(const PixelMapping *mapping, const Resampler *resamplers,
                        const Picture *source, int x, int y, int count, Pixels *pixels)
{
    const Plane *planes = source->planes;
    if (mapping->read_count == 3 && mapping->source.family == FAMILY_YUV) {
        Pixels codes;
        for (int c = 0; c < 3; c++)
            read_component(&resamplers[c], &planes[c], x, y, count, codes.channel[c],
                           (Affine){1, 0});
        for (int c = 0; c < 3; c++)
            loops()->mix(pixels->channel[c], codes.channel[0], SPAN, count,
                         &mapping->source.to_rgb[c]);
        return;
    }
    for (int c = 0; c < mapping->read_count; c++)
        read_component(&resamplers[c], &planes[c], x, y, count, pixels->channel[c],
                       (Affine){1 / planes[c].max, 0});
    for (int c = mapping->read_count; c < 3; c++)
        memcpy(pixels->channel[c], pixels->channel[0], count * sizeof(float));
}

static void clip_pixels(const PixelMapping *mapping, Pixels *pixels, int count)
{
    for (int c = 0; mapping->clips && c < 3; c++)
        loops()->clip(pixels->channel[c], count, 0, 1);
}

static void read_span(const PixelMapping *mapping, const Picture *source, int x, int y, int count,
                      float *values, int stride)
{
    const Encoding *encoding = &mapping->config.input;
    Pixels pixels;
    read_pixels(mapping, mapping->to_network, source, x, y, count, &pixels);
    clip_pixels(mapping, &pixels, count);
    if (encoding->channels < mapping->read_count) {
        float luma[SPAN];
        loops()->mix(luma, pixels.channel[0], SPAN, count, &luma_of_rgb);
        loops()->map(values, luma, count, encoder(encoding, 0, 1));
        return;
    }
    for (int c = 0; c < encoding->channels; c++)
        loops()->map(values + (ptrdiff_t)c * stride,
                     pixels.channel[colour_index(mapping, encoding, c)], count,
                     encoder(encoding, c, 1));
}

/* Whether each channel of a tensor is one component of the frame. */
static bool is_direct(const PixelMapping *mapping, const Encoding *encoding)
{
    return mapping->luma_only || (encoding->channels == 3 && mapping->source.family == FAMILY_RGB);
}

bool mapping_reads_directly(const PixelMapping *mapping)
{
    return is_direct(mapping, &mapping->config.input) && mapping->config.enlargement == 1;
}

void mapping_read(const PixelMapping *mapping, const Picture *source, int x, int y, int count,
                  float *values, int stride)
{
    const Encoding *encoding = &mapping->config.input;
    if (mapping_reads_directly(mapping)) {
        for (int c = 0; c < encoding->channels; c++) {
            const Plane *plane = &source->planes[colour_index(mapping, encoding, c)];
            plane_read(plane, x, y, count, values + (ptrdiff_t)c * stride, mapping->encoders[c]);
        }
        return;
    }
    for (int done = 0; done < count; done += SPAN)
        read_span(mapping, source, x + done, y, min_int(count - done, SPAN), values + done, stride);
}

/* What YUV holds beyond black and white is hidden from the network. It is put back where the
 * network left the colour at that limit. */
static void restore_headroom(Pixels *pixels, const Pixels *original, int count)
{
    const float half_code = 0.5f / 255;
    for (int c = 0; c < 3; c++)
        for (int i = 0; i < count; i++) {
            const float before = original->channel[c][i], after = pixels->channel[c][i];
            if ((before > 1 && after > 1 - half_code) || (before < 0 && after < half_code))
                pixels->channel[c][i] = before;
        }
}

/* Gives the network's luma, three times in `pixels`, the colour differences of `original`. */
static void restore_colour(Pixels *pixels, const Pixels *original, int count)
{
    float luma[SPAN];
    loops()->mix(luma, original->channel[0], SPAN, count, &luma_of_rgb);
    for (int c = 0; c < 3; c++) {
        loops()->add(pixels->channel[c], luma, count, -1);
        loops()->add(pixels->channel[c], original->channel[c], count, 1);
    }
}

/* From the output's values to one colour, and the channel that has it. */
static Affine colour_decoder(const PixelMapping *mapping, int colour, int *channel)
{
    const Encoding *encoding = &mapping->config.output;
    *channel = encoding->channels == 1 ? 0 : colour_index(mapping, encoding, colour);
    const Affine affine = decoder(encoding, *channel, 1);
    /* The mean is in both terms of a residual's difference. */
    return mapping->config.residual ? (Affine){-affine.gain, 0} : affine;
}

static bool decode_pixels(const PixelMapping *mapping, const float *values, int stride, int count,
                          Pixels *pixels)
{
    bool invalid = false;
    for (int c = 0, channel; c < (mapping->luma_only ? 1 : 3); c++) {
        const Affine affine = colour_decoder(mapping, c, &channel);
        invalid |=
            loops()->map(pixels->channel[c], values + (ptrdiff_t)channel * stride, count, affine);
    }
    return invalid;
}

static void write_pixels(const PixelMapping *mapping, const Picture *canvas, int x, int y,
                         int count, const Pixels *pixels)
{
    const Plane *planes = canvas->planes;
    for (int c = 0; c < mapping->written_count; c++) {
        if (mapping->luma_only || mapping->result.family == FAMILY_RGB) {
            plane_write(&planes[c], x, y, count, pixels->channel[c], (Affine){planes[c].max, 0});
            continue;
        }
        _Alignas(64) float codes[SPAN];
        loops()->mix(codes, pixels->channel[0], SPAN, count, &mapping->result.from_rgb[c]);
        plane_write(&planes[c], x, y, count, codes, (Affine){planes[c].max / planes[0].max, 0});
    }
}

static bool adds_colour_to_luma(const PixelMapping *mapping)
{
    const PixelMappingConfig *config = &mapping->config;
    return config->input.channels == 1 && config->output.channels == 1 && !mapping->luma_only;
}

static bool writing_reads_frame(const PixelMapping *mapping)
{
    return mapping->config.residual || mapping->config.amount < 1 || mapping->keeps_headroom ||
           adds_colour_to_luma(mapping);
}

static void mix_with_original(const PixelMapping *mapping, Pixels *pixels, const Pixels *original,
                              int count)
{
    const float amount = mapping->config.amount;
    for (int c = 0; c < (mapping->luma_only ? 1 : 3); c++) {
        float *values = pixels->channel[c];
        if (mapping->luma_only && mapping->clips)
            loops()->clip(values, count, 0, 1);
        for (int i = 0; i < count; i++)
            values[i] = amount * values[i] + (1 - amount) * original->channel[c][i];
    }
}

int mapping_result_margin(const PixelMapping *mapping)
{
    const bool reads = writing_reads_frame(mapping);
    int taps = 0;
    for (int axis = 0; reads && axis < AXES; axis++)
        taps = max_int(taps, mapping->to_result[0].axes[axis].taps);
    return taps / 2;
}

static bool write_span(const PixelMapping *mapping, const Picture *source, const Picture *canvas,
                       int x, int y, int count, const float *values, int stride)
{
    const PixelMappingConfig *config = &mapping->config;
    const bool luma_of_colour = adds_colour_to_luma(mapping);
    Pixels pixels, original;
    const bool invalid = decode_pixels(mapping, values, stride, count, &pixels);
    const bool has_original = writing_reads_frame(mapping);
    if (has_original)
        read_pixels(mapping, mapping->to_result, source, x, y, count, &original);

    if (config->residual)
        for (int c = 0; c < (mapping->luma_only ? 1 : 3); c++)
            loops()->add(pixels.channel[c], original.channel[c], count, 1);
    else if (luma_of_colour)
        restore_colour(&pixels, &original, count);
    if (!mapping->luma_only)
        clip_pixels(mapping, &pixels, count);
    if (mapping->keeps_headroom)
        restore_headroom(&pixels, &original, count);
    if (has_original && config->amount < 1)
        mix_with_original(mapping, &pixels, &original, count);
    write_pixels(mapping, canvas, x, y, count, &pixels);
    return invalid;
}

bool mapping_write(const PixelMapping *mapping, const Picture *source, const Picture *canvas, int x,
                   int y, int count, const float *values, int stride)
{
    const Encoding *encoding = &mapping->config.output;
    bool invalid = false;
    if (is_direct(mapping, encoding) && !writing_reads_frame(mapping)) {
        for (int c = 0; c < encoding->channels; c++) {
            const Plane *plane = &canvas->planes[colour_index(mapping, encoding, c)];
            invalid |= plane_write(plane, x, y, count, values + (ptrdiff_t)c * stride,
                                   mapping->decoders[c]);
        }
        return invalid;
    }
    for (int done = 0; done < count; done += SPAN)
        invalid |= write_span(mapping, source, canvas, x + done, y, min_int(count - done, SPAN),
                              values + done, stride);
    return invalid;
}

/* Then through `affine`. */
static Mix scaled_mix(Mix mix, Affine affine)
{
    for (int c = 0; c < 3; c++)
        mix.weights[c] *= affine.gain;
    mix.bias = mix.bias * affine.gain + affine.bias;
    return mix;
}

static Mix only(int colour)
{
    return (Mix){{colour == 0, colour == 1, colour == 2}, 0, -INFINITY, INFINITY};
}

Mix mapping_encoder(const PixelMapping *mapping, int channel)
{
    const Encoding *encoding = &mapping->config.input;
    return scaled_mix(encoding->channels < mapping->read_count
                          ? luma_of_rgb
                          : only(colour_index(mapping, encoding, channel)),
                      encoder(encoding, channel, 1));
}

PixelWriting mapping_writing(const PixelMapping *mapping, const Picture *canvas)
{
    PixelWriting writing = {.reads_frame = writing_reads_frame(mapping),
                            .adds_colour =
                                adds_colour_to_luma(mapping) && !mapping->config.residual};
    const Plane *planes = canvas->planes;
    for (int c = 0; c < 3; c++)
        writing.decoders[c] = colour_decoder(mapping, c, &writing.channels[c]);
    for (int c = 0; c < mapping->written_count; c++)
        writing.to_codes[c] = mapping->luma_only || mapping->result.family == FAMILY_RGB
                                  ? scaled_mix(only(c), (Affine){planes[c].max, 0})
                                  : scaled_mix(mapping->result.from_rgb[c],
                                               (Affine){planes[c].max / planes[0].max, 0});
    return writing;
}
