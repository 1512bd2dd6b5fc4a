#include "media/conform.h"

#include <libavfilter/buffersink.h>
#include <libavutil/avstring.h>
#include <libavutil/pixdesc.h>

#include "base/message.h"
#include "media/colours.h"
#include "media/compat.h"
#include "media/container.h"
#include "media/half_floats.h"
#include "pictures/alpha.h"

enum { MAX_FORMATS = 256 };

static int needs_whole_chroma(const AVCodec *codec)
{
    return codec->id == AV_CODEC_ID_H264 || codec->id == AV_CODEC_ID_HEVC;
}

static int has_whole_chroma(const AVFrame *frame, enum AVPixelFormat format)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(format);
    return frame->width % (1 << layout->log2_chroma_w) == 0 &&
           frame->height % (1 << layout->log2_chroma_h) == 0;
}

static enum AVPixelFormat nearest_format(const AVFrame *frame, enum AVPixelFormat wanted,
                                         const AVCodec *codec, const enum AVPixelFormat *formats)
{
    enum AVPixelFormat usable[MAX_FORMATS + 1];
    int count = 0;
    for (const enum AVPixelFormat *format = formats;
         *format != AV_PIX_FMT_NONE && count < MAX_FORMATS; format++) {
        if (av_pix_fmt_desc_get(*format)->flags & AV_PIX_FMT_FLAG_HWACCEL ||
            (needs_whole_chroma(codec) && !has_whole_chroma(frame, *format)))
            continue;
        if (*format == wanted)
            return wanted;
        /* libswscale makes no palette, and the "j" formats would force full range. */
        if (*format != AV_PIX_FMT_PAL8 && !(is_yuv(*format) && implies_full_range(*format)))
            usable[count++] = *format;
    }
    usable[count] = AV_PIX_FMT_NONE;
    return avcodec_find_best_pix_fmt_of_list(count ? usable : formats, wanted, has_alpha(wanted),
                                             NULL);
}

/* As picture files, these two have no tag for a matrix, and few programs read their YUV. */
static int is_rgb_picture(const AVCodec *codec, const AVOutputFormat *container)
{
    return (codec->id == AV_CODEC_ID_TIFF || codec->id == AV_CODEC_ID_JPEG2000) &&
           av_match_name(container->name, "image2,image2pipe");
}

static enum AVPixelFormat choose_format(const AVFrame *frame, enum AVPixelFormat asked,
                                        const AVCodec *codec, const enum AVPixelFormat *formats,
                                        const AVOutputFormat *container)
{
    static const enum AVPixelFormat of_y4m[] = {AV_PIX_FMT_YUV444P, AV_PIX_FMT_YUV444P16,
                                                AV_PIX_FMT_NONE};
    static const enum AVPixelFormat of_pictures[] = {AV_PIX_FMT_RGB24, AV_PIX_FMT_RGBA,
                                                     AV_PIX_FMT_RGB48LE, AV_PIX_FMT_RGBA64LE,
                                                     AV_PIX_FMT_NONE};
    const enum AVPixelFormat wanted = asked != AV_PIX_FMT_NONE ? asked : frame->format;
    if (!strcmp(container->name, "yuv4mpegpipe") && is_rgb(wanted))
        formats = of_y4m;
    if (is_rgb_picture(codec, container) && asked == AV_PIX_FMT_NONE && is_yuv(wanted))
        formats = of_pictures;
    const enum AVPixelFormat chosen =
        formats ? nearest_format(frame, wanted, codec, formats) : wanted;
    if (chosen == wanted)
        return chosen;

    const char *name = av_get_pix_fmt_name(chosen);
    const int depth = av_pix_fmt_desc_get(chosen)->comp[0].depth;
    if (needs_whole_chroma(codec) && !has_whole_chroma(frame, wanted))
        notice("%s cannot write %s at %dx%d, so the output is %s, which fewer players show; an "
               "even size avoids this, as -pix_fmt cannot",
               codec->name, av_get_pix_fmt_name(wanted), frame->width, frame->height, name);
    else if (asked != AV_PIX_FMT_NONE && !(codec->id == AV_CODEC_ID_MJPEG && is_yuv(asked)))
        warning("%s cannot write %s; using %s", codec->name, av_get_pix_fmt_name(asked), name);
    else if (depth >= 8 && depth < av_pix_fmt_desc_get(wanted)->comp[0].depth)
        notice("%s cannot write %s, so the output has %d bits a sample", codec->name,
               av_get_pix_fmt_name(wanted), depth);
    return chosen;
}

static enum AVColorRange range_of(const AVFrame *frame)
{
    if (implies_full_range(frame->format) || frame->color_range == AVCOL_RANGE_JPEG)
        return AVCOL_RANGE_JPEG;
    return AVCOL_RANGE_MPEG;
}

/* Whether a player can learn from the file that its video is full range. */
static int can_tag_full_range(const AVCodec *codec, const AVOutputFormat *container)
{
    const char *name = avcodec_get_name(codec->id);
    if (av_match_name(name, "h264,hevc,vvc,av1,vp9,wrapped_avframe,rawvideo,tiff"))
        return 1;
    return avcodec_descriptor_get(codec->id)->props & AV_CODEC_PROP_LOSSLESS &&
           !av_match_name(container->name, "avi,nut,mov");
}

static enum AVColorRange choose_range(const AVFrame *frame, const PictureForm *form,
                                      const AVCodec *codec, const AVOutputFormat *container)
{
    const int is_same = form->format == frame->format;
    if (codec->id == AV_CODEC_ID_MJPEG)
        return AVCOL_RANGE_JPEG;
    if (codec->id == AV_CODEC_ID_WEBP && is_yuv(form->format)) /* it has no other */
        return AVCOL_RANGE_MPEG;
    if (implies_full_range(form->format))
        return is_same && !is_yuv(form->format) ? frame->color_range : AVCOL_RANGE_JPEG;
    if (form->range != AVCOL_RANGE_UNSPECIFIED)
        return form->range;
    if (!is_yuv(frame->format))
        return AVCOL_RANGE_MPEG;
    if (range_of(frame) == AVCOL_RANGE_JPEG)
        return can_tag_full_range(codec, container) ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
    return frame->color_range;
}

/* The scale filter's name for a matrix, or NULL if it has none. */
static const char *matrix_name(enum AVColorSpace matrix)
{
    switch (matrix) {
    case AVCOL_SPC_BT709:
        return "bt709";
    case AVCOL_SPC_FCC:
        return "fcc";
    case AVCOL_SPC_BT470BG:
    case AVCOL_SPC_SMPTE170M:
        return "bt601";
    case AVCOL_SPC_SMPTE240M:
        return "smpte240m";
    case AVCOL_SPC_BT2020_NCL:
        return "bt2020";
    default:
        return NULL;
    }
}

/* Whether the matrix is lost on the way to a player, which then guesses it from the size. */
static int loses_matrix(const AVCodec *codec, const AVOutputFormat *container)
{
    return !codec_tags_colours(codec->id) &&
           av_match_name(container->name, "avi,asf,flv,ivf,m4v,mpeg,mpeg1video,mpegts,vob,dvd,vcd,"
                                          "svcd,nut,ogg,ogv,rm,swf,yuv4mpegpipe");
}

/* Lossy video is converted to what players will assume. Lossless video keeps its samples. */
static enum AVColorSpace matrix_without_tag(const PictureForm *form, enum AVColorSpace matrix,
                                            const AVCodec *codec, const AVOutputFormat *container)
{
    const enum AVColorSpace usual = usual_matrix(form->width, form->height);
    if (same_matrix(matrix, usual) || !matrix_name(matrix))
        return matrix;
    if (is_lossless(codec->id)) {
        notice("%s cannot say that the colours are %s, and at %dx%d players assume %s; "
               "-colorspace %s converts them",
               container->name, matrix_name(matrix), form->width, form->height, matrix_name(usual),
               av_color_space_name(usual));
        return matrix;
    }
    notice("%s in %s cannot say that the colours are %s: converting them to %s, which players "
           "assume at %dx%d",
           codec->name, container->name, matrix_name(matrix), matrix_name(usual), form->width,
           form->height);
    return usual;
}

static enum AVColorSpace choose_matrix(const AVFrame *frame, const PictureForm *form,
                                       enum AVColorSpace source, const AVCodec *codec,
                                       const AVOutputFormat *container)
{
    if (!is_yuv(form->format))
        return is_rgb(form->format) ? AVCOL_SPC_RGB : AVCOL_SPC_UNSPECIFIED;
    if (av_match_name(avcodec_get_name(codec->id), "mjpeg,webp") ||
        is_rgb_picture(codec, container))
        return AVCOL_SPC_BT470BG; /* they have no tag for it */
    if (form->matrix != AVCOL_SPC_UNSPECIFIED)
        return form->matrix;
    if (is_yuv(frame->format))
        return loses_matrix(codec, container)
                   ? matrix_without_tag(form, frame->colorspace, codec, container)
                   : frame->colorspace;
    if (loses_matrix(codec, container))
        return usual_matrix(frame->width, frame->height);
    if (source)
        return source;
    if (frame->color_primaries == AVCOL_PRI_BT2020)
        return AVCOL_SPC_BT2020_NCL;
    return usual_matrix(frame->width, frame->height);
}

PictureForm choose_form(const AVFrame *frame, PictureForm wanted, enum AVColorSpace source,
                        const AVCodec *codec, const enum AVPixelFormat *formats,
                        const AVOutputFormat *container)
{
    PictureForm form = wanted;
    form.width = frame->width;
    form.height = frame->height;
    form.format = choose_format(frame, wanted.format, codec, formats, container);
    form.range = choose_range(frame, &form, codec, container);
    form.matrix = choose_matrix(frame, &form, source, codec, container);
    return form;
}

int has_form(const AVFrame *frame, const PictureForm *form)
{
    if (frame->width != form->width || frame->height != form->height ||
        frame->format != form->format)
        return 0;
    if (!is_yuv(form->format))
        return 1;
    return (range_of(frame) == AVCOL_RANGE_JPEG) == (form->range == AVCOL_RANGE_JPEG) &&
           (same_matrix(frame->colorspace, form->matrix) || !matrix_name(frame->colorspace) ||
            !matrix_name(form->matrix));
}

static int open_converter(Conformer *conformer, const AVFrame *frame)
{
    const PictureForm *form = &conformer->form;
    const char *from = is_yuv(frame->format) ? matrix_name(frame->colorspace) : NULL;
    const char *to = is_yuv(form->format) ? matrix_name(form->matrix) : NULL;
    AVBPrint text;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_AUTOMATIC);
    if (scaler_halves_rows(frame->format, form->format))
        av_bprintf(&text, "format=" SAFE_RGB ",");
    av_bprintf(&text, "scale=w=%d:h=%d:flags=%s", form->width, form->height,
               conformer->scaler_flags ? conformer->scaler_flags : "bicubic");
    /* A change of matrix goes through RGB, where the fast rounding darkens the picture. */
    if (from && to && strcmp(from, to) != 0)
        av_bprintf(&text, "+accurate_rnd+full_chroma_int");
    if (is_yuv(frame->format))
        av_bprintf(&text, ":in_range=%s", av_color_range_name(range_of(frame)));
    if (is_yuv(form->format))
        av_bprintf(&text, ":out_range=%s", form->range == AVCOL_RANGE_JPEG ? "pc" : "tv");
    if (from)
        av_bprintf(&text, ":in_color_matrix=%s", from);
    if (to)
        av_bprintf(&text, ":out_color_matrix=%s", to);
    print_scale_siting(&text, frame->chroma_location, frame->format, form->format);
    av_bprintf(&text, ",format=%s", av_get_pix_fmt_name(form->format));
    const GraphSettings settings = {.text = text.str, .threads = conformer->threads};
    return graph_open(&conformer->graph, &settings, frame);
}

static int drop_alpha(Conformer *conformer, AVFrame *frame)
{
    int was_transparent;
    if (is_widening(frame->format, AV_PIX_FMT_GBRAPF32))
        TRY(widen_halves(frame, AV_PIX_FMT_GBRAPF32));
    TRY(blend_onto_white(frame, &was_transparent));
    conformer->has_blended |= was_transparent;
    return STATUS_OK;
}

int conform(Conformer *conformer, AVFrame *frame)
{
    if (conformer->blends_alpha && has_alpha(frame->format) && !has_alpha(conformer->form.format))
        TRY(drop_alpha(conformer, frame));
    if (is_widening(frame->format, conformer->form.format))
        TRY(widen_halves(frame, conformer->form.format));
    if (has_form(frame, &conformer->form))
        return STATUS_OK;
    if (!graph_fits(&conformer->graph, frame))
        TRY(open_converter(conformer, frame));
    int result = av_buffersrc_add_frame(conformer->graph.source, frame);
    if (result >= 0)
        result = av_buffersink_get_frame(conformer->graph.sink, frame);
    if (result < 0)
        return FAIL("cannot convert a frame to %s: %s", av_get_pix_fmt_name(conformer->form.format),
                    av_err2str(result));
    return STATUS_OK;
}
