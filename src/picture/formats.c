#include "picture/formats.h"

#include <math.h>
#include <string.h>

#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

#include "base/numbers.h"
#include "base/tensor.h"
#include "picture/plane.h"

static bool is_float(const AVPixFmtDescriptor *format)
{
    return format->flags & AV_PIX_FMT_FLAG_FLOAT;
}

/* For formats whose pixels are not simply fields of bits, or are too coarse to hold a result: the
 * format that libswscale expands them to. */
static enum AVPixelFormat expansion_of(const AVPixFmtDescriptor *format)
{
    const int bits = av_get_bits_per_pixel(format);
    if (format->flags & AV_PIX_FMT_FLAG_PAL)
        return AV_PIX_FMT_RGBA;
    if (format->flags & AV_PIX_FMT_FLAG_BAYER)
        return bits > 8 ? AV_PIX_FMT_RGB48 : AV_PIX_FMT_RGB24;
    if (format->flags & AV_PIX_FMT_FLAG_RGB && bits <= 8)
        return AV_PIX_FMT_RGB24;
    if (av_pix_fmt_desc_get_id(format) == AV_PIX_FMT_UYYVYY411)
        return AV_PIX_FMT_YUV411P;
    return bits == 1 ? AV_PIX_FMT_GRAY8 : AV_PIX_FMT_NONE;
}

bool format_is_plain(const AVPixFmtDescriptor *format)
{
    const bool foreign = !!(format->flags & AV_PIX_FMT_FLAG_BE) != AV_HAVE_BIGENDIAN;
    if (!format->nb_components || format->flags & AV_PIX_FMT_FLAG_BITSTREAM ||
        expansion_of(format) != AV_PIX_FMT_NONE)
        return false;
    int bytes = 0;
    for (int c = 0; c < format->nb_components; c++) {
        const int depth = format->comp[c].depth, bits = depth + format->comp[c].shift;
        const bool fits = is_float(format) ? depth == 32 : bits == 8 || (depth > 8 && bits <= 16);
        if (!fits || depth < 8 || (depth > 8 && foreign))
            return false;
        bytes += divide_up(depth, 8);
    }
    /* Otherwise components share a word. */
    return format->flags & AV_PIX_FMT_FLAG_PLANAR || format->log2_chroma_w ||
           bytes <= format->comp[0].step;
}

/* The shallowest plain format with the same components and at least `depth` bits. */
static enum AVPixelFormat plain_like(const AVPixFmtDescriptor *like, int components, bool rgb)
{
    const int depth = is_float(like) ? 32 : like->comp[0].depth;
    const AVPixFmtDescriptor *best = NULL, *format = NULL;
    while ((format = av_pix_fmt_desc_next(format)))
        if (format_is_plain(format) && format->nb_components == components &&
            !!(format->flags & AV_PIX_FMT_FLAG_RGB) == rgb &&
            format->log2_chroma_w == like->log2_chroma_w &&
            format->log2_chroma_h == like->log2_chroma_h && format->comp[0].depth >= depth &&
            (!best || format->comp[0].depth < best->comp[0].depth))
            best = format;
    return best ? av_pix_fmt_desc_get_id(best) : AV_PIX_FMT_NONE;
}

int format_choose(FormatChoice *choice, enum AVPixelFormat id, VinferError *error)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(id);
    if (!format || format->flags & AV_PIX_FMT_FLAG_HWACCEL)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "the frame is not in a software pixel format; put hwdownload first");
    *choice = (FormatChoice){id, id};
    if (expansion_of(format) != AV_PIX_FMT_NONE)
        choice->working = choice->output =
            sws_isSupportedInput(id) ? expansion_of(format) : AV_PIX_FMT_NONE;
    else if (id == AV_PIX_FMT_XYZ12LE || id == AV_PIX_FMT_XYZ12BE)
        choice->working = AV_PIX_FMT_XYZ12;
    else if (!format_is_plain(format))
        choice->working =
            plain_like(format, format->nb_components, format->flags & AV_PIX_FMT_FLAG_RGB);
    if (choice->working == AV_PIX_FMT_NONE)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "this version of FFmpeg cannot unpack the pixel format %s; convert the "
                           "video to a planar format first",
                           format->name);
    return VINFER_OK;
}

enum AVPixelFormat format_with_colour(enum AVPixelFormat gray)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(gray);
    return plain_like(format, format->nb_components + 2, true);
}

enum AVPixelFormat format_with_alpha(enum AVPixelFormat plain)
{
    AVPixFmtDescriptor like = *av_pix_fmt_desc_get(plain);
    if (like.flags & AV_PIX_FMT_FLAG_ALPHA)
        return plain;
    const bool rgb = like.flags & AV_PIX_FMT_FLAG_RGB;
    if (rgb && like.comp[0].depth == 8)
        return like.flags & AV_PIX_FMT_FLAG_PLANAR ? AV_PIX_FMT_GBRAP : AV_PIX_FMT_RGBA;
    const enum AVPixelFormat alike = plain_like(&like, like.nb_components + 1, rgb);
    like.log2_chroma_w = like.log2_chroma_h = 0;
    return alike != AV_PIX_FMT_NONE ? alike : plain_like(&like, like.nb_components + 1, rgb);
}

static int expand(AVFrame *to, const AVFrame *from, VinferError *error)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(from->format);
    if (format->flags & AV_PIX_FMT_FLAG_BAYER && (from->width % 2 || from->height % 2))
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "a Bayer mosaic needs an even width and height, not %dx%d", from->width,
                           from->height);
    struct SwsContext *context =
        sws_getContext(from->width, from->height, from->format, to->width, to->height, to->format,
                       SWS_POINT | SWS_FULL_CHR_H_INT | SWS_ACCURATE_RND, NULL, NULL, NULL);
    const bool done =
        context && sws_scale(context, (const uint8_t *const *)from->data, from->linesize, 0,
                             from->height, to->data, to->linesize) > 0;
    sws_freeContext(context);
    if (!done)
        return VINFER_FAIL(error, VINFER_ERROR_RUNTIME, "cannot convert a %dx%d frame from %s",
                           from->width, from->height, format->name);
    return VINFER_OK;
}

/* Between a field's bits and a value with white at 1. */
static float field_value(uint32_t bits, const AVPixFmtDescriptor *format, int depth)
{
    float value;
    const uint16_t half = (uint16_t)bits;
    if (!is_float(format))
        value = (float)(bits / (double)(UINT32_MAX >> (32 - depth)));
    else if (depth == 16)
        elements_to_float(&value, &half, VINFER_TYPE_F16, 1);
    else
        memcpy(&value, &bits, sizeof value);
    return value;
}

static uint32_t field_bits(float value, const AVPixFmtDescriptor *format, int depth)
{
    if (!is_float(format))
        return (uint32_t)(fmin(fmax(value, 0), 1) * (UINT32_MAX >> (32 - depth)) + 0.5);
    if (depth == 16) {
        uint16_t half;
        elements_from_float(&half, VINFER_TYPE_F16, &value, 1);
        return half;
    }
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static void repack_component(AVFrame *to, const AVFrame *from, int c, int width, int height)
{
    const AVPixFmtDescriptor *source = av_pix_fmt_desc_get(from->format);
    const AVPixFmtDescriptor *target = av_pix_fmt_desc_get(to->format);
    const int source_depth = source->comp[c].depth, target_depth = target->comp[c].depth;
    const bool same = source_depth == target_depth && is_float(source) == is_float(target);
    const uint8_t *data[4] = {from->data[0], from->data[1], from->data[2], from->data[3]};
    uint32_t fields[SPAN];
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x += SPAN) {
            const int count = min_int(width - x, SPAN);
            av_read_image_line2(fields, data, from->linesize, source, x, y, c, count, 0, 4);
            for (int i = 0; !same && i < count; i++)
                fields[i] =
                    field_bits(field_value(fields[i], source, source_depth), target, target_depth);
            av_write_image_line2(fields, to->data, to->linesize, target, x, y, c, count, 4);
        }
}

int format_convert(AVFrame *to, const AVFrame *from, VinferError *error)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(from->format);
    if (expansion_of(format) != AV_PIX_FMT_NONE)
        return expand(to, from, error);

    /* av_write_image_line2 only sets bits. */
    for (int i = 0; i < COUNT_OF(to->buf) && to->buf[i]; i++)
        memset(to->buf[i]->data, 0, to->buf[i]->size);
    const Picture plain = picture_of(format_is_plain(format) ? from : to);
    for (int c = 0; c < plain.count; c++)
        repack_component(to, from, c, plain.planes[c].width, plain.planes[c].height);
    return VINFER_OK;
}
