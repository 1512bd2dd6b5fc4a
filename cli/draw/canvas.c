#include "draw/canvas.h"

#include <math.h>
#include <string.h>

#include <libavutil/csp.h>
#include <libavutil/intfloat.h>

#include "base/message.h"

static int has(const DrawSurface *canvas, uint64_t flag)
{
    return (canvas->format->flags & flag) != 0;
}

int canvas_takes(enum AVPixelFormat id)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(id);
    const uint64_t awkward = AV_PIX_FMT_FLAG_HWACCEL | AV_PIX_FMT_FLAG_BAYER | AV_PIX_FMT_FLAG_PAL |
                             AV_PIX_FMT_FLAG_BITSTREAM;
    return format && !(format->flags & awkward) && id != AV_PIX_FMT_UYYVYY411 &&
           (!(format->flags & AV_PIX_FMT_FLAG_FLOAT) || format->comp[0].depth == 32);
}

int canvas_open(DrawSurface *canvas, AVFrame *frame)
{
    *canvas = (DrawSurface){frame, av_pix_fmt_desc_get(frame->format)};
    if (!canvas_takes(frame->format))
        return FAIL("cannot draw on the pixel format %s", av_get_pix_fmt_name(frame->format));
    return av_frame_make_writable(frame) < 0 ? OUT_OF_MEMORY() : STATUS_OK;
}

/* ---- Colours ---- */

float canvas_highest(const DrawSurface *canvas, int component)
{
    return has(canvas, AV_PIX_FMT_FLAG_FLOAT)
               ? 1
               : (float)(ldexp(1, canvas->format->comp[component].depth) - 1);
}

static void set_luma_chroma(Paint *paint, const DrawSurface *canvas, const float rgb[3])
{
    const AVFrame *frame = canvas->frame;
    const int gray = canvas->format->nb_components < 3;
    const AVLumaCoefficients *weights = av_csp_luma_coeffs_from_avcsp(frame->colorspace);
    if (!weights || frame->colorspace == AVCOL_SPC_RGB)
        weights = av_csp_luma_coeffs_from_avcsp(AVCOL_SPC_SMPTE170M);
    const double red = av_q2d(weights->cr), blue = av_q2d(weights->cb);
    const double luma = red * rgb[0] + (1 - red - blue) * rgb[1] + blue * rgb[2];

    const int full =
        gray ? frame->color_range != AVCOL_RANGE_MPEG
             : frame->color_range == AVCOL_RANGE_JPEG || !strncmp(canvas->format->name, "yuvj", 4);
    const double max = canvas_highest(canvas, 0);
    const double unit = has(canvas, AV_PIX_FMT_FLAG_FLOAT) ? 1 / 255.0 : (max + 1) / 256;
    const double chroma = full ? max : 224 * unit;
    paint->values[0] = (float)(full ? luma * max : (16 + 219 * luma) * unit);
    if (!gray) {
        paint->values[1] = (float)(128 * unit + (rgb[2] - luma) / (2 - 2 * blue) * chroma);
        paint->values[2] = (float)(128 * unit + (rgb[0] - luma) / (2 - 2 * red) * chroma);
    }
}

Paint canvas_paint(const DrawSurface *canvas, uint32_t rgb)
{
    Paint paint = {{0}};
    /* Full white would dazzle in HDR: this is about the level of its reference white. */
    const enum AVColorTransferCharacteristic transfer = canvas->frame->color_trc;
    const float white = transfer == AVCOL_TRC_SMPTE2084      ? 0.58f
                        : transfer == AVCOL_TRC_ARIB_STD_B67 ? 0.75f
                                                             : 1;
    float primaries[3];
    for (int c = 0; c < 3; c++)
        primaries[c] = (float)(rgb >> (16 - 8 * c) & 255) / 255 * white;
    for (int c = 0; c < canvas->format->nb_components; c++)
        paint.values[c] = canvas_highest(canvas, c);
    if (has(canvas, AV_PIX_FMT_FLAG_RGB) || !strncmp(canvas->format->name, "xyz", 3))
        for (int c = 0; c < 3; c++)
            paint.values[c] *= primaries[c];
    else
        set_luma_chroma(&paint, canvas, primaries);
    return paint;
}

/* ---- Samples ---- */

static uint32_t load(const uint8_t *at, int bytes, int big_endian)
{
    uint32_t word = 0;
    for (int i = 0; i < bytes; i++)
        word |= (uint32_t)at[big_endian ? bytes - 1 - i : i] << 8 * i;
    return word;
}

static void store(uint8_t *at, int bytes, int big_endian, uint32_t word)
{
    for (int i = 0; i < bytes; i++)
        at[big_endian ? bytes - 1 - i : i] = (uint8_t)(word >> 8 * i);
}

/* Where a component's samples are in a row. libavutil's line writer only sets bits, so it cannot
 * paint over a picture. */
typedef struct DrawnSamples {
    uint8_t *first;
    int step, bytes, big_endian, shift, is_float;
    uint32_t mask;
} DrawnSamples;

static DrawnSamples find_samples(const DrawSurface *canvas, int component, int x, int y)
{
    const AVComponentDescriptor *field = &canvas->format->comp[component];
    const int bits = field->shift + field->depth, bytes = bits <= 8 ? 1 : bits <= 16 ? 2 : 4;
    const int big_endian = has(canvas, AV_PIX_FMT_FLAG_BE);
    uint8_t *row =
        canvas->frame->data[field->plane] + (ptrdiff_t)y * canvas->frame->linesize[field->plane];
    return (DrawnSamples){row + (ptrdiff_t)x * field->step + field->offset +
                              (bytes == 1 && big_endian),
                          field->step,
                          bytes,
                          big_endian,
                          field->shift,
                          has(canvas, AV_PIX_FMT_FLAG_FLOAT),
                          UINT32_MAX >> (32 - field->depth)};
}

static int are_bytes(const DrawnSamples *samples)
{
    return samples->bytes == 1 && samples->mask == 255;
}

static float read_sample(const DrawnSamples *samples, ptrdiff_t i)
{
    const uint8_t *at = samples->first + i * samples->step;
    if (are_bytes(samples))
        return *at;
    const uint32_t bits =
        load(at, samples->bytes, samples->big_endian) >> samples->shift & samples->mask;
    return samples->is_float ? av_int2float(bits) : (float)bits;
}

static void write_sample(const DrawnSamples *samples, ptrdiff_t i, double value)
{
    uint8_t *at = samples->first + i * samples->step;
    if (are_bytes(samples)) {
        *at = av_clip_uint8((int)(value + 0.5));
        return;
    }
    const uint32_t bits = samples->is_float ? av_float2int((float)value)
                                            : (uint32_t)av_clipd(value + 0.5, 0, samples->mask);
    const uint32_t others =
        load(at, samples->bytes, samples->big_endian) & ~(samples->mask << samples->shift);
    store(at, samples->bytes, samples->big_endian, others | bits << samples->shift);
}

void canvas_read(const DrawSurface *canvas, int component, int x, int y, int count, float *values)
{
    const DrawnSamples samples = find_samples(canvas, component, x, y);
    for (int i = 0; i < count; i++)
        values[i] = read_sample(&samples, i);
}

void canvas_write(const DrawSurface *canvas, int component, int x, int y, int count,
                  const float *values)
{
    const DrawnSamples samples = find_samples(canvas, component, x, y);
    for (int i = 0; i < count; i++)
        write_sample(&samples, i, values[i]);
}

static int is_chroma(const DrawSurface *canvas, int component)
{
    return canvas->format->nb_components >= 3 && (component == 1 || component == 2);
}

Area canvas_samples(const DrawSurface *canvas, int component, Area pixels)
{
    const int across = is_chroma(canvas, component) ? canvas->format->log2_chroma_w : 0;
    const int down = is_chroma(canvas, component) ? canvas->format->log2_chroma_h : 0;
    const int x = pixels.x >> across, y = pixels.y >> down;
    return (Area){x, y, AV_CEIL_RSHIFT(pixels.x + pixels.width, across) - x,
                  AV_CEIL_RSHIFT(pixels.y + pixels.height, down) - y};
}

static void blend_sample(const DrawnSamples *samples, int x, float value, float cover)
{
    const double old = read_sample(samples, x);
    write_sample(samples, x, cover < 1 ? old + (value - old) * cover : value);
}

/* The part of an area that is inside the frame. */
typedef struct Bounds {
    int left, top, right, bottom;
} Bounds;

/* The share of a sample's pixels that the mask covers. */
static float cover_of(Bounds sample, Bounds inside, Area area, const uint8_t *mask)
{
    int sum = 0;
    for (int y = FFMAX(sample.top, inside.top); y < FFMIN(sample.bottom, inside.bottom); y++)
        for (int x = FFMAX(sample.left, inside.left); x < FFMIN(sample.right, inside.right); x++)
            sum += mask ? mask[(ptrdiff_t)(y - area.y) * area.width + x - area.x] : 255;
    return (float)sum / (float)(255 * (sample.right - sample.left) * (sample.bottom - sample.top));
}

void canvas_blend(const DrawSurface *canvas, Area area, const uint8_t *mask, Paint paint)
{
    const int width = canvas->frame->width, height = canvas->frame->height;
    const Bounds inside = {FFMAX(area.x, 0), FFMAX(area.y, 0),
                           (int)av_clip64((int64_t)area.x + area.width, 0, width),
                           (int)av_clip64((int64_t)area.y + area.height, 0, height)};
    for (int c = 0; c < canvas->format->nb_components; c++) {
        const int chroma = is_chroma(canvas, c);
        const int across = chroma ? 1 << canvas->format->log2_chroma_w : 1;
        const int down = chroma ? 1 << canvas->format->log2_chroma_h : 1;
        for (int y = inside.top / down; y * down < inside.bottom; y++) {
            const DrawnSamples row = find_samples(canvas, c, 0, y);
            for (int x = inside.left / across; x * across < inside.right; x++) {
                const Bounds sample = {x * across, y * down, FFMIN((x + 1) * across, width),
                                       FFMIN((y + 1) * down, height)};
                const float cover = cover_of(sample, inside, area, mask);
                if (cover > 0)
                    blend_sample(&row, x, paint.values[c], cover);
            }
        }
    }
}

void canvas_fill(const DrawSurface *canvas, Area area, Paint paint)
{
    canvas_blend(canvas, area, NULL, paint);
}
