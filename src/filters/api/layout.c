/* The public calls that describe pixel formats, for programs that have no FFmpeg headers. */
#include <libavutil/pixdesc.h>

#include <vinfer/binding.h>

#include "filters/api/instance.h"
#include "picture/formats.h"

static bool describe(VinferLayout *layout, const AVPixFmtDescriptor *format)
{
    if (!format_is_plain(format) || format->comp[0].shift ||
        av_pix_fmt_desc_get_id(format) == AV_PIX_FMT_XYZ12)
        return false;
    *layout = (VinferLayout){
        .family = format->nb_components < 3             ? VINFER_FAMILY_GRAY
                  : format->flags & AV_PIX_FMT_FLAG_RGB ? VINFER_FAMILY_RGB
                                                        : VINFER_FAMILY_YUV,
        .has_alpha = !!(format->flags & AV_PIX_FMT_FLAG_ALPHA),
        .depth = format->comp[0].depth,
        .chroma_shift = {format->log2_chroma_w, format->log2_chroma_h},
    };
    for (int c = 0; c < format->nb_components; c++)
        layout->components[c] =
            (VinferComponent){format->comp[c].plane, format->comp[c].offset, format->comp[c].step};
    return true;
}

int vinfer_format_layout(VinferLayout *layout, const char *format, VinferError *error)
{
    if (!layout || !format)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "the layout or the format is NULL");
    const AVPixFmtDescriptor *descriptor = av_pix_fmt_desc_get(av_get_pix_fmt(format));
    if (descriptor && describe(layout, descriptor))
        return VINFER_OK;
    return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                       "'%.100s' is not a pixel format of whole bytes, words or floats; use one "
                       "such as yuv420p, rgb24 or gray16",
                       format);
}

static bool holds(const VinferLayout *layout, const VinferLayout *like)
{
    return layout->family == like->family && layout->has_alpha == !!like->has_alpha &&
           layout->depth >= like->depth && layout->chroma_shift[0] == like->chroma_shift[0] &&
           layout->chroma_shift[1] == like->chroma_shift[1];
}

/* Of equals the first is taken, since FFmpeg lists the likes of yuvj420p after the plain ones. */
const char *vinfer_format_for(const VinferLayout *like)
{
    const char *best = NULL;
    int lowest_cost = INT_MAX;
    for (const AVPixFmtDescriptor *format = NULL; (format = av_pix_fmt_desc_next(format));) {
        VinferLayout layout;
        if (!describe(&layout, format) || !holds(&layout, like))
            continue;
        const bool shares_planes =
            av_pix_fmt_count_planes(av_pix_fmt_desc_get_id(format)) < format->nb_components;
        const int cost = 2 * layout.depth + shares_planes;
        if (cost < lowest_cost) {
            lowest_cost = cost;
            best = format->name;
        }
    }
    return best;
}

const char *vinfer_filter_output_format(const VinferFilter *filter, const char *format)
{
    FormatChoice choice;
    const enum AVPixelFormat id = format ? av_get_pix_fmt(format) : AV_PIX_FMT_NONE;
    if (!filter || format_choose(&choice, id, NULL) < 0)
        return NULL;
    const Purpose purpose = filter->filter.class->purpose;
    return av_get_pix_fmt_name(purpose == PURPOSE_ANALYSIS ? id
                               : purpose == PURPOSE_MATTE  ? format_with_alpha(choice.working)
                                                           : choice.output);
}
