#include "picture/transfer.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"

/* Up to three channels of one span, with black at 0 and white at 1. */
typedef struct Pixels {
    _Alignas(64) float channel[3][SPAN];
} Pixels;

/* The colour in a tensor's channel. */
static int colour_index(const PixelMapping *transfer, const Encoding *encoding, int channel)
{
    return transfer->config.bgr && encoding->channels == 3 ? 2 - channel : channel;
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

void transfer_init(PixelMapping *transfer, const PixelMappingConfig *config, const AVFrame *source,
                   const AVFrame *result)
{
    const Picture from = picture_of(source);
    transfer->config = *config;
    transfer->source = colour_of(source);
    transfer->result = colour_of(result);
    const Family family = transfer->source.family;
    const bool reads_luma = config->input.channels == 1 && family != FAMILY_RGB;
    const bool same_scale = keeps_scale(config->scaling);
    transfer->luma_only = reads_luma && config->output.channels == 1;
    transfer->clips = from.planes[0].size < 4;
    transfer->keeps_headroom =
        family == FAMILY_YUV && !reads_luma && config->output.channels == 3 && same_scale;
    transfer->read_count = reads_luma || family == FAMILY_GRAY ? 1 : 3;
    transfer->written_count = transfer->luma_only || transfer->result.family == FAMILY_GRAY ? 1 : 3;

    for (int c = 0; c < 3; c++) {
        transfer->encoders[c] = encoder(&config->input, c, from.planes[0].max);
        transfer->decoders[c] = decoder(&config->output, c, from.planes[0].max);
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
        const bool read = c < transfer->read_count;
        if (read)
            resampler_init(&transfer->to_network[c], grid, pixels, enlarged, kernel);
        resampler_init(&transfer->to_result[c], grid, read ? pixels : grid, config->scaling,
                       kernel);
    }

    grid_of(grid, result, 1, kernel);
    const Scaling same[AXES] = {{1, 1, 0}, {1, 1, 0}};
    transfer->reduces_chroma =
        transfer->written_count == 3 && grid[AXIS_X].spacing * grid[AXIS_Y].spacing > 1;
    resampler_init(&transfer->chroma_reducer, pixels, grid, same, kernel);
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
static void read_pixels(const PixelMapping *transfer, const Resampler *resamplers,
                        const Picture *source, int x, int y, int count, Pixels *pixels)
{
    const Plane *planes = source->planes;
    if (transfer->read_count == 3 && transfer->source.family == FAMILY_YUV) {
        Pixels codes;
        for (int c = 0; c < 3; c++)
            read_component(&resamplers[c], &planes[c], x, y, count, codes.channel[c],
                           (Affine){1, 0});
        for (int c = 0; c < 3; c++)
            loops()->mix(pixels->channel[c], codes.channel[0], SPAN, count,
                         &transfer->source.to_rgb[c]);
        return;
    }
    for (int c = 0; c < transfer->read_count; c++)
        read_component(&resamplers[c], &planes[c], x, y, count, pixels->channel[c],
                       (Affine){1 / planes[c].max, 0});
    for (int c = transfer->read_count; c < 3; c++)
        memcpy(pixels->channel[c], pixels->channel[0], count * sizeof(float));
}

static void clip_pixels(const PixelMapping *transfer, Pixels *pixels, int count)
{
    for (int c = 0; transfer->clips && c < 3; c++)
        loops()->clip(pixels->channel[c], count, 0, 1);
}

static void read_span(const PixelMapping *transfer, const Picture *source, int x, int y, int count,
                      float *values, int stride)
{
    const Encoding *encoding = &transfer->config.input;
    Pixels pixels;
    read_pixels(transfer, transfer->to_network, source, x, y, count, &pixels);
    clip_pixels(transfer, &pixels, count);
    if (encoding->channels < transfer->read_count) {
        float luma[SPAN];
        loops()->mix(luma, pixels.channel[0], SPAN, count, &luma_of_rgb);
        loops()->map(values, luma, count, encoder(encoding, 0, 1));
        return;
    }
    for (int c = 0; c < encoding->channels; c++)
        loops()->map(values + (ptrdiff_t)c * stride,
                     pixels.channel[colour_index(transfer, encoding, c)], count,
                     encoder(encoding, c, 1));
}

/* Whether each channel of a tensor is one component of the frame. */
static bool is_direct(const PixelMapping *transfer, const Encoding *encoding)
{
    return transfer->luma_only ||
           (encoding->channels == 3 && transfer->source.family == FAMILY_RGB);
}

bool transfer_reads_directly(const PixelMapping *transfer)
{
    return is_direct(transfer, &transfer->config.input) && transfer->config.enlargement == 1;
}

void transfer_read(const PixelMapping *transfer, const Picture *source, int x, int y, int count,
                   float *values, int stride)
{
    const Encoding *encoding = &transfer->config.input;
    if (transfer_reads_directly(transfer)) {
        for (int c = 0; c < encoding->channels; c++) {
            const Plane *plane = &source->planes[colour_index(transfer, encoding, c)];
            plane_read(plane, x, y, count, values + (ptrdiff_t)c * stride, transfer->encoders[c]);
        }
        return;
    }
    for (int done = 0; done < count; done += SPAN)
        read_span(transfer, source, x + done, y, min_int(count - done, SPAN), values + done,
                  stride);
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

static bool decode_pixels(const PixelMapping *transfer, const float *values, int stride, int count,
                          Pixels *pixels)
{
    const Encoding *encoding = &transfer->config.output;
    bool invalid = false;
    for (int c = 0; c < (transfer->luma_only ? 1 : 3); c++) {
        const int channel = encoding->channels == 1 ? 0 : colour_index(transfer, encoding, c);
        Affine affine = decoder(encoding, channel, 1);
        if (transfer->config.residual) /* the mean is in both terms of the difference */
            affine = (Affine){-affine.gain, 0};
        invalid |=
            loops()->map(pixels->channel[c], values + (ptrdiff_t)channel * stride, count, affine);
    }
    return invalid;
}

static void write_pixels(const PixelMapping *transfer, const Picture *canvas, int x, int y,
                         int count, const Pixels *pixels)
{
    const Plane *planes = canvas->planes;
    for (int c = 0; c < transfer->written_count; c++) {
        if (transfer->luma_only || transfer->result.family == FAMILY_RGB) {
            plane_write(&planes[c], x, y, count, pixels->channel[c], (Affine){planes[c].max, 0});
            continue;
        }
        _Alignas(64) float codes[SPAN];
        loops()->mix(codes, pixels->channel[0], SPAN, count, &transfer->result.from_rgb[c]);
        plane_write(&planes[c], x, y, count, codes, (Affine){planes[c].max / planes[0].max, 0});
    }
}

static bool adds_colour_to_luma(const PixelMapping *transfer)
{
    const PixelMappingConfig *config = &transfer->config;
    return config->input.channels == 1 && config->output.channels == 1 && !transfer->luma_only;
}

static bool writing_reads_frame(const PixelMapping *transfer)
{
    return transfer->config.residual || transfer->config.amount < 1 || transfer->keeps_headroom ||
           adds_colour_to_luma(transfer);
}

static void mix_with_original(const PixelMapping *transfer, Pixels *pixels, const Pixels *original,
                              int count)
{
    const float amount = transfer->config.amount;
    for (int c = 0; c < (transfer->luma_only ? 1 : 3); c++) {
        float *values = pixels->channel[c];
        if (transfer->luma_only && transfer->clips)
            loops()->clip(values, count, 0, 1);
        for (int i = 0; i < count; i++)
            values[i] = amount * values[i] + (1 - amount) * original->channel[c][i];
    }
}

int transfer_result_margin(const PixelMapping *transfer)
{
    const bool reads = writing_reads_frame(transfer);
    int taps = 0;
    for (int axis = 0; reads && axis < AXES; axis++)
        taps = max_int(taps, transfer->to_result[0].axes[axis].taps);
    return taps / 2;
}

static bool write_span(const PixelMapping *transfer, const Picture *source, const Picture *canvas,
                       int x, int y, int count, const float *values, int stride)
{
    const PixelMappingConfig *config = &transfer->config;
    const bool luma_of_colour = adds_colour_to_luma(transfer);
    Pixels pixels, original;
    const bool invalid = decode_pixels(transfer, values, stride, count, &pixels);
    if (writing_reads_frame(transfer))
        read_pixels(transfer, transfer->to_result, source, x, y, count, &original);

    if (config->residual)
        for (int c = 0; c < (transfer->luma_only ? 1 : 3); c++)
            loops()->add(pixels.channel[c], original.channel[c], count, 1);
    else if (luma_of_colour)
        restore_colour(&pixels, &original, count);
    if (!transfer->luma_only)
        clip_pixels(transfer, &pixels, count);
    if (transfer->keeps_headroom)
        restore_headroom(&pixels, &original, count);
    if (config->amount < 1)
        mix_with_original(transfer, &pixels, &original, count);
    write_pixels(transfer, canvas, x, y, count, &pixels);
    return invalid;
}

bool transfer_write(const PixelMapping *transfer, const Picture *source, const Picture *canvas,
                    int x, int y, int count, const float *values, int stride)
{
    const Encoding *encoding = &transfer->config.output;
    bool invalid = false;
    if (is_direct(transfer, encoding) && !writing_reads_frame(transfer)) {
        for (int c = 0; c < encoding->channels; c++) {
            const Plane *plane = &canvas->planes[colour_index(transfer, encoding, c)];
            invalid |= plane_write(plane, x, y, count, values + (ptrdiff_t)c * stride,
                                   transfer->decoders[c]);
        }
        return invalid;
    }
    for (int done = 0; done < count; done += SPAN)
        invalid |= write_span(transfer, source, canvas, x + done, y, min_int(count - done, SPAN),
                              values + done, stride);
    return invalid;
}
