#include "picture/planes.h"

#include <math.h>

#include <libavutil/pixdesc.h>

#include "base/numbers.h"

enum { LUMA, CHROMA, PHASES = 4, NEUTRAL = 128, PAIRS = SPAN / 2 };

/* `second` applied to the result of `first`. */
static Affine chained(Affine first, Affine second)
{
    return (Affine){first.gain * second.gain, first.bias * second.gain + second.bias};
}

static Affine inverse(Affine affine)
{
    return (Affine){1 / affine.gain, -affine.bias / affine.gain};
}

static Affine to_codes(const AVFrame *frame, int kind)
{
    const float max = picture_of(frame).planes[0].max;
    if (!has_full_range(frame))
        return (Affine){max == 1 ? 255 : 256 / (max + 1), 0};
    return kind == LUMA ? (Affine){219 / max, 16}
                        : (Affine){224 / max, NEUTRAL - 112 * (max + 1) / max};
}

static void join(Resampler resamplers[2], const AVFrame *from, const AVFrame *to,
                 const Scaling scaling[AXES])
{
    for (int kind = LUMA; kind <= CHROMA; kind++) {
        Grid source[AXES], target[AXES];
        grid_of(source, from, kind, KERNEL_BICUBIC);
        grid_of(target, to, kind, KERNEL_BICUBIC);
        resampler_init(&resamplers[kind], source, target, scaling, KERNEL_BICUBIC);
    }
}

void planes_init(PlanesMapping *mapping, const AVFrame *source, const Encoding *input,
                 const Encoding *output, const Scaling scaling[AXES], float amount)
{
    static const Scaling same[AXES] = {{1, 1, 0}, {1, 1, 0}};
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(source->format);
    const Family family = colour_of(source).family;
    *mapping = (PlanesMapping){
        .input = *input,
        .output = *output,
        .amount = amount,
        .reduces =
            family != FAMILY_GRAY && (format->log2_chroma_w != 1 || format->log2_chroma_h != 1),
        .is_rgb = family == FAMILY_RGB,
        .chroma_ratio = 4.0f / (float)(1 << (format->log2_chroma_w + format->log2_chroma_h)),
    };
    const AVFrame codes = {.format = AV_PIX_FMT_YUV420P, .colorspace = AVCOL_SPC_SMPTE170M};
    const AVFrame reduced = {.format = REDUCED_FORMAT, .chroma_location = source->chroma_location};
    const AVFrame *planes = mapping->reduces ? &reduced : source;
    mapping->colour = colour_of(&codes);
    for (int kind = LUMA; kind <= CHROMA; kind++) {
        mapping->to_codes[kind] = to_codes(planes, kind);
        mapping->source_to_codes[kind] = mapping->is_rgb
                                             ? (Affine){1 / picture_of(source).planes[0].max, 0}
                                             : to_codes(source, kind);
    }
    join(mapping->planes_to_output, planes, planes, scaling);
    join(mapping->source_to_result, source, source, scaling);
    join(mapping->source_to_planes, source, planes, same);
    join(mapping->planes_to_result, planes, source, scaling);
    join(mapping->output_to_result, planes, source, same);
}

/* ---- The model's rows ---- */

static Affine encoder(const PlanesMapping *mapping, int kind)
{
    const Encoding *encoding = &mapping->input;
    return chained(mapping->to_codes[kind],
                   inverse((Affine){encoding->scale[0], encoding->mean[0]}));
}

static Affine decoder(const PlanesMapping *mapping, int kind)
{
    const Encoding *encoding = &mapping->output;
    return chained((Affine){encoding->scale[0], encoding->mean[0]},
                   inverse(mapping->to_codes[kind]));
}

Affine planes_encoder(const PlanesMapping *mapping, int channel, int components)
{
    if (channel >= PHASES && components < 3)
        return (Affine){0, encode_pixel(&mapping->input, 0, NEUTRAL)};
    return encoder(mapping, channel < PHASES ? LUMA : CHROMA);
}

Affine planes_decoder(const PlanesMapping *mapping, int component)
{
    return decoder(mapping, component ? CHROMA : LUMA);
}

/* Past an odd width or height, the last sample is repeated. */
static void read_luma(const Plane *luma, Affine affine, int x, int y, int count, float *values,
                      int stride)
{
    _Alignas(64) float row[SPAN];
    const int inside = min_int(2 * count, luma->width - 2 * x);
    for (int phase = 0; phase < PHASES; phase += 2) {
        plane_read(luma, 2 * x, min_int(2 * y + phase / 2, luma->height - 1), inside, row, affine);
        row[2 * count - 1] = row[inside - 1];
        loops()->split(values + (ptrdiff_t)phase * stride, values + (ptrdiff_t)(phase + 1) * stride,
                       row, count);
    }
}

void planes_read(const PlanesMapping *mapping, const Picture *planes, int x, int y, int count,
                 float *values, int stride)
{
    for (int done = 0; done < count; done += PAIRS)
        read_luma(&planes->planes[0], encoder(mapping, LUMA), x + done, y,
                  min_int(count - done, PAIRS), values + done, stride);
    for (int c = 1; c <= 2; c++) {
        float *row = values + (ptrdiff_t)(PHASES + c - 1) * stride;
        if (planes->count >= 3)
            plane_read(&planes->planes[c], x, y, count, row, encoder(mapping, CHROMA));
        else
            for (int i = 0; i < count; i++)
                row[i] = encode_pixel(&mapping->input, 0, NEUTRAL);
    }
}

/* Up to SPAN samples of one component. */
static bool write_component(const PlanesMapping *mapping, const Picture *planes, const Picture *to,
                            int component, int x, int y, int count, const float *values)
{
    const int kind = component ? CHROMA : LUMA;
    const Plane *plane = &to->planes[component];
    if (mapping->amount == 1)
        return plane_write(plane, x, y, count, values, decoder(mapping, kind));
    _Alignas(64) float mixed[SPAN], plain[SPAN];
    const bool invalid = loops()->map(
        mixed, values, count, chained(decoder(mapping, kind), (Affine){mapping->amount, 0}));
    resample_row(&mapping->planes_to_output[kind], &planes->planes[component], x, y, count, plain);
    loops()->add(mixed, plain, count, 1 - mapping->amount);
    plane_write(plane, x, y, count, mixed, (Affine){1, 0});
    return invalid;
}

bool planes_write(const PlanesMapping *mapping, const Picture *planes, const Picture *to, int x,
                  int y, int count, const float *values, int stride)
{
    const Plane *luma = &to->planes[0];
    bool invalid = false;
    for (const int end = x + count; x < end; x += PAIRS, values += PAIRS) {
        const int pairs = min_int(end - x, PAIRS);
        _Alignas(64) float row[SPAN];
        for (int phase = 0; phase < PHASES && 2 * y + phase / 2 < luma->height; phase += 2) {
            loops()->weave(row, values + (ptrdiff_t)phase * stride,
                           values + (ptrdiff_t)(phase + 1) * stride, pairs);
            invalid |= write_component(mapping, planes, to, 0, 2 * x, 2 * y + phase / 2,
                                       min_int(2 * pairs, luma->width - 2 * x), row);
        }
        for (int c = 1; c <= 2 && to->count >= 3; c++)
            invalid |= write_component(mapping, planes, to, c, x, y, pairs,
                                       values + (ptrdiff_t)(PHASES + c - 1) * stride);
    }
    return invalid;
}

/* ---- Frames that are not 4:2:0 ---- */

/* Up to SPAN samples of one component on some grid. */
typedef struct Stretch {
    int component, x, y, count;
} Stretch;

static void codes_of_plane(float *codes, const Resampler resamplers[2], const Affine affines[2],
                           const Picture *picture, Stretch stretch)
{
    const int kind = stretch.component ? CHROMA : LUMA;
    _Alignas(64) float samples[SPAN];
    resample_row(&resamplers[kind], &picture->planes[stretch.component], stretch.x, stretch.y,
                 stretch.count, samples);
    loops()->map(codes, samples, stretch.count, affines[kind]);
}

static void codes_of_source(float *codes, const PlanesMapping *mapping,
                            const Resampler resamplers[2], const Picture *source, Stretch stretch)
{
    if (!mapping->is_rgb) {
        codes_of_plane(codes, resamplers, mapping->source_to_codes, source, stretch);
        return;
    }
    _Alignas(64) float colours[3][SPAN], samples[SPAN];
    for (int c = 0; c < 3; c++) {
        resample_row(&resamplers[stretch.component ? CHROMA : LUMA], &source->planes[c], stretch.x,
                     stretch.y, stretch.count, samples);
        loops()->map(colours[c], samples, stretch.count, mapping->source_to_codes[LUMA]);
    }
    loops()->mix(codes, colours[0], SPAN, stretch.count,
                 &mapping->colour.from_rgb[stretch.component]);
}

void planes_reduce(const PlanesMapping *mapping, const Picture *planes, const Picture *source)
{
    _Alignas(64) float codes[SPAN];
    for (int c = 0; c < 3; c++) {
        const Plane *plane = &planes->planes[c];
        for (int y = 0; y < plane->height; y++)
            for (int x = 0; x < plane->width; x += SPAN) {
                const Stretch stretch = {c, x, y, min_int(plane->width - x, SPAN)};
                codes_of_source(codes, mapping, mapping->source_to_planes, source, stretch);
                plane_write(plane, x, y, stretch.count, codes,
                            inverse(mapping->to_codes[c ? CHROMA : LUMA]));
            }
    }
}

typedef struct Merge {
    const PlanesMapping *mapping;
    const Picture *output, *source, *planes;
    float detail_gains[3];
} Merge;

/* On the result's grid: the model's output, what it was given, and the detail that reducing the
 * frame took away. */
typedef struct Terms {
    _Alignas(64) float output[SPAN], given[SPAN], detail[SPAN];
} Terms;

static void read_terms(Terms *terms, const Merge *merge, Stretch stretch)
{
    const PlanesMapping *mapping = merge->mapping;
    codes_of_plane(terms->output, mapping->output_to_result, mapping->to_codes, merge->output,
                   stretch);
    codes_of_plane(terms->given, mapping->planes_to_result, mapping->to_codes, merge->planes,
                   stretch);
    codes_of_source(terms->detail, mapping, mapping->source_to_result, merge->source, stretch);
    loops()->add(terms->detail, terms->given, stretch.count, -1);
}

/* The model never saw the detail, so that still holds its share of the noise. White noise spreads
 * evenly over frequencies, so what the model took out tells how much. This is Wiener's gain: 1 for
 * a clean frame, and 0 where the detail is nothing but noise. */
static float detail_gain(const Merge *merge, const Plane *plane, int component)
{
    enum { ROW_STEP = 7 };
    double removed = 0, detail = 0;
    for (int y = min_int(ROW_STEP / 2, plane->height - 1); y < plane->height; y += ROW_STEP)
        for (int x = 0; x < plane->width; x += SPAN) {
            const Stretch stretch = {component, x, y, min_int(plane->width - x, SPAN)};
            Terms terms;
            read_terms(&terms, merge, stretch);
            for (int i = 0; i < stretch.count; i++) {
                const double change = (double)terms.output[i] - terms.given[i];
                removed += change * change;
                detail += (double)terms.detail[i] * terms.detail[i];
            }
        }
    const double noise = removed * fmax(merge->mapping->chroma_ratio, 2);
    return detail > noise ? (float)(1 - noise / detail) : 0;
}

static void merged_codes(float *codes, const Merge *merge, Stretch stretch)
{
    Terms terms;
    read_terms(&terms, merge, stretch);
    loops()->map(codes, terms.detail, stretch.count,
                 (Affine){merge->detail_gains[stretch.component], 0});
    loops()->add(codes, terms.output, stretch.count, 1);
}

static void merge_stretch(const Merge *merge, const Picture *result, Stretch stretch)
{
    const PlanesMapping *mapping = merge->mapping;
    _Alignas(64) float codes[3][SPAN], colour[SPAN];
    if (!mapping->is_rgb) {
        merged_codes(codes[0], merge, stretch);
        plane_write(&result->planes[stretch.component], stretch.x, stretch.y, stretch.count,
                    codes[0], inverse(mapping->source_to_codes[stretch.component ? CHROMA : LUMA]));
        return;
    }
    for (stretch.component = 0; stretch.component < 3; stretch.component++)
        merged_codes(codes[stretch.component], merge, stretch);
    for (int c = 0; c < 3; c++) {
        loops()->mix(colour, codes[0], SPAN, stretch.count, &mapping->colour.to_rgb[c]);
        plane_write(&result->planes[c], stretch.x, stretch.y, stretch.count, colour,
                    inverse(mapping->source_to_codes[LUMA]));
    }
}

void planes_merge(const PlanesMapping *mapping, const Picture *result, const Picture *output,
                  const Picture *source, const Picture *planes)
{
    Merge merge = {mapping, output, source, planes, {1}};
    for (int c = 1; c <= 2; c++)
        merge.detail_gains[c] = detail_gain(&merge, &result->planes[c], c);
    /* RGB has its three components made together. */
    for (int c = 0; c < (mapping->is_rgb ? 1 : 3); c++) {
        const Plane *plane = &result->planes[c];
        for (int y = 0; y < plane->height; y++)
            for (int x = 0; x < plane->width; x += SPAN)
                merge_stretch(&merge, result, (Stretch){c, x, y, min_int(plane->width - x, SPAN)});
    }
}
