#include "verbs/upscale/target.h"

#include <libavutil/avstring.h>
#include <libavutil/imgutils.h>
#include <libavutil/parseutils.h>
#include <math.h>
#include <stdlib.h>

#include "base/message.h"
#include "base/values.h"
#include "media/colours.h"
#include "media/compat.h"

enum { MAX_SCALE = 16, MAX_SIDE = 16384 };

static const struct {
    const char *names;
    int width, height;
} named_sizes[] = {
    {"720p", 1280, 720},
    {"1080p", 1920, 1080},
    {"1440p", 2560, 1440},
    {"4k,2160p", 3840, 2160},
};

/* ---- Reading the options ---- */

static int parse_scale(SizeTarget *target, const char *text)
{
    AVRational scale;
    message_mute(1);
    const int is_number = av_parse_ratio(&scale, text, 1 << 20, 0, NULL) >= 0;
    message_mute(0);
    target->scale = is_number ? av_q2d(scale) : 0;
    if (!(target->scale >= 1 && target->scale <= MAX_SCALE))
        return USAGE("--scale: '%s' is not a number from 1 to %d, such as 2, 1.5 or 4/3", text,
                     MAX_SCALE);
    return STATUS_OK;
}

/* -2x1080 or 1920x-2; FFmpeg's scale filter has a colon for the x. */
static int parse_one_side(SizeTarget *target, const char *text)
{
    char *end;
    const long width = strtol(text, &end, 10);
    const long height = *end == 'x' || *end == ':' ? strtol(end + 1, &end, 10) : 0;
    const long side = width == -2 ? height : height == -2 ? width : 0;
    if (*end || side < 2 || side > MAX_SIDE || side % 2)
        return USAGE("--size: in '%s', one side must be -2 and the other an even number up to %d, "
                     "as in -2x1080",
                     text, MAX_SIDE);
    *target =
        (SizeTarget){TARGET_FIT, .width = (int)FFMAX(width, 0), .height = (int)FFMAX(height, 0)};
    return STATUS_OK;
}

static int parse_any_size(SizeTarget *target, const char *text, int knows_names)
{
    for (int i = 0; knows_names && i < COUNT(named_sizes); i++)
        if (av_match_name(text, named_sizes[i].names)) {
            *target = (SizeTarget){TARGET_FIT, .width = named_sizes[i].width,
                                   .height = named_sizes[i].height, .turns = 1};
            return STATUS_OK;
        }
    if (strstr(text, "-2"))
        return parse_one_side(target, text);
    target->kind = TARGET_EXACT;
    if (av_parse_video_size(&target->width, &target->height, text) < 0)
        return USAGE("--size: '%s' is not a size; write it as 1920x1080, as -2x1080, or as 720p, "
                     "1080p, 1440p or 4k",
                     text);
    return parse_size("--size", text, &target->width, &target->height);
}

static int even(double size)
{
    return (int)FFMIN(FFMAX(round(size / 2), 1) * 2, INT_MAX - 1);
}

int target_parse(SizeTarget *target, const char *size, const char *scale, int pads, int knows_names)
{
    *target = (SizeTarget){0};
    if (size && scale)
        return USAGE("--scale and --size both set the size; give one of them");
    if (pads && !size)
        return USAGE("--pad fills a frame, so it needs a size, such as --size 1080p");
    if (!size)
        return parse_scale(target, scale);
    TRY(parse_any_size(target, size, knows_names));
    if (!pads)
        return STATUS_OK;
    if (target->width % 2 || target->height % 2)
        return USAGE("--pad needs a frame with even sides, and --size is %s", size);
    *target =
        (SizeTarget){TARGET_FIT, .pads = 1,
                     .width = target->width ? target->width : even(target->height * 16. / 9),
                     .height = target->height ? target->height : even(target->width * 9. / 16)};
    return STATUS_OK;
}

void target_print(const SizeTarget *target, char *text, size_t size)
{
    if (target->kind == TARGET_SCALE)
        snprintf(text, size, "--scale %.9g", target->scale);
    else if (target->turns)
        snprintf(text, size, "--size %dp", target->height);
    else
        snprintf(text, size, "--size %dx%d%s", target->width ? target->width : -2,
                 target->height ? target->height : -2, target->pads ? " --pad" : "");
}

/* ---- The goal ---- */

/* A fraction is rounded to whole chroma samples, which most encoders need. */
static int rounding_step(double scale, int chroma_shift)
{
    return scale == floor(scale) ? 1 : 1 << chroma_shift;
}

static int scaled(int size, double scale, int chroma_shift)
{
    const int step = rounding_step(scale, chroma_shift);
    return (int)FFMIN(FFMAX(round(size * scale / step), 1) * step, INT_MAX);
}

/* The picture keeps its shape on screen, unless only rounding has changed it. */
static AVRational exact_aspect(const SizeTarget *target, const AVFrame *source)
{
    const AVRational square = {1, 1}, given = source->sample_aspect_ratio;
    const AVRational stretch = av_div_q(av_make_q(source->width, source->height),
                                        av_make_q(target->width, target->height));
    if (fabs(av_q2d(stretch) - 1) < 0.01)
        return given.num ? given : av_make_q(0, 1);
    const AVRational aspect = av_mul_q(given.num ? given : square, stretch);
    return fabs(av_q2d(aspect) - 1) < 0.01 ? square : aspect;
}

static double room(int side)
{
    return side ? side : INT_MAX;
}

static void fit(const SizeTarget *target, const AVFrame *source, Goal *goal)
{
    const AVRational pixel = source->sample_aspect_ratio;
    const double shape = (pixel.num > 0 ? av_q2d(pixel) : 1) * source->width / source->height;
    double width = room(target->width), height = room(target->height);
    if (target->turns && shape < 1)
        FFSWAP(double, width, height);
    goal->width = even(FFMIN(width, height * shape));
    goal->height = even(FFMIN(height, width / shape));
    goal->aspect = av_make_q(1, 1);
}

/* The matrix of ordinary video, which is guessed as players do where no tag names it; 0 for RGB,
 * for HDR and for wide gamuts, which BT.709 could not hold. */
static enum AVColorSpace ordinary_matrix(const AVFrame *source)
{
    const char *primaries = av_color_primaries_name(source->color_primaries);
    const char *transfer = av_color_transfer_name(source->color_trc);
    if (!is_yuv(source->format) || !primaries || !transfer ||
        !av_match_name(primaries, "unknown,reserved,bt709,bt470m,bt470bg,smpte170m,smpte240m") ||
        av_match_name(transfer, "smpte2084,arib-std-b67,linear"))
        return 0;
    if (source->colorspace == AVCOL_SPC_UNSPECIFIED)
        return usual_matrix(source->width, source->height);
    const int is_known = source->colorspace == AVCOL_SPC_BT709 ||
                         same_matrix(source->colorspace, AVCOL_SPC_SMPTE170M);
    return is_known ? source->colorspace : 0;
}

int target_goal(const SizeTarget *target, const AVFrame *source, Goal *goal)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(source->format);
    const AVRational given = source->sample_aspect_ratio;
    *goal = (Goal){target->width, target->height, .source_width = source->width};
    if (target->kind == TARGET_SCALE) {
        goal->width = scaled(source->width, target->scale, layout->log2_chroma_w);
        goal->height = scaled(source->height, target->scale, layout->log2_chroma_h);
        goal->aspect = given.num ? given : av_make_q(0, 1);
    } else if (target->kind == TARGET_EXACT) {
        goal->aspect = exact_aspect(target, source);
    } else {
        fit(target, source, goal);
        goal->matrix = ordinary_matrix(source);
    }
    if (av_image_check_size(goal->width, goal->height, 0, NULL) < 0)
        return FAIL("%dx%d would be too large a frame; lower %s", goal->width, goal->height,
                    target->kind == TARGET_SCALE ? "--scale" : "--size");
    return STATUS_OK;
}

/* ---- The filters ---- */

/* What `scaled` and `fit` compute, as expressions for the scale filter. */
static void print_own_size(AVBPrint *text, const SizeTarget *target, const Goal *goal,
                           const AVFrame *frame)
{
    if (target->kind == TARGET_SCALE) {
        const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
        const int across = rounding_step(target->scale, layout->log2_chroma_w);
        const int down = rounding_step(target->scale, layout->log2_chroma_h);
        const double rest = target->scale * goal->source_width / frame->width;
        av_bprintf(text, "w='%d*max(round(iw*%.17g/%d),1)':h='%d*max(round(ih*%.17g/%d),1)'",
                   across, rest, across, down, rest, down);
        return;
    }
    const double wide = room(target->width), high = room(target->height);
    char width[64], height[64];
    snprintf(width, sizeof width, "if(lt(dar,%d),%.0f,%.0f)", target->turns, high, wide);
    snprintf(height, sizeof height, "if(lt(dar,%d),%.0f,%.0f)", target->turns, wide, high);
    av_bprintf(text, "w='2*max(round(min(%s,%s*dar)/2),1)':h='2*max(round(min(%s,%s/dar)/2),1)'",
               width, height, height, width);
}

/* The colorspace filter changes the matrix in a few multiplications a pixel, where libswscale goes
 * through RGB; but it takes only these formats. */
static int changes_matrix_directly(enum AVPixelFormat format)
{
    return av_match_name(av_get_pix_fmt_name(format),
                         "yuv420p,yuv422p,yuv444p,yuv420p10le,yuv422p10le,yuv444p10le,yuv420p12le,"
                         "yuv422p12le,yuv444p12le");
}

/* Only the matrix is converted. The primaries of SD are so near to those of HD that masters and
 * screens treat them as the same. */
static void print_bt709(AVBPrint *text, enum AVColorSpace matrix, const AVFrame *frame)
{
    const int is_full = frame->color_range == AVCOL_RANGE_JPEG || implies_full_range(frame->format);
    const char *range = is_full ? "pc" : "tv";
    if (matrix != AVCOL_SPC_BT709 && changes_matrix_directly(frame->format)) {
        av_bprintf(text, ",colorspace=iall=bt709:ispace=smpte170m:all=bt709:irange=%s:range=%s",
                   range, range);
    } else if (matrix != AVCOL_SPC_BT709) {
        av_bprintf(text,
                   ",scale=flags=bicubic+accurate_rnd+full_chroma_int:in_color_matrix=bt601:"
                   "out_color_matrix=bt709:in_range=%s:out_range=%s",
                   range, range);
        print_scale_siting(text, frame->chroma_location, frame->format, frame->format);
    }
    av_bprintf(text, ",setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709:range=%s",
               range);
}

int target_add_filters(const SizeTarget *target, const Goal *goal, const AVFrame *frame,
                       int follows_sizes, Chain *chain)
{
    const int has_size = frame->width == goal->width && frame->height == goal->height;
    if (has_size && target->kind != TARGET_FIT)
        return STATUS_OK;
    if (!has_size && av_pix_fmt_desc_get(frame->format)->flags & AV_PIX_FMT_FLAG_FLOAT)
        notice("the last resample clips floats to 0-1; a whole power of the model's factor, such "
               "as --scale 2 or 4, needs none");

    AVBPrint text;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_AUTOMATIC);
    av_bprintf(&text, "scale=");
    /* With bars, video may change its shape in mid-stream too. */
    if ((follows_sizes && target->kind != TARGET_EXACT) || target->pads)
        print_own_size(&text, target, goal, frame);
    else
        av_bprintf(&text, "w=%d:h=%d", goal->width, goal->height);
    av_bprintf(&text, ":flags=lanczos+accurate_rnd+full_chroma_int+full_chroma_inp");
    print_scale_siting(&text, frame->chroma_location, frame->format, frame->format);
    av_bprintf(&text, ",setsar=sar=%d/%d:max=65535", goal->aspect.num, goal->aspect.den);
    if (goal->matrix)
        print_bt709(&text, goal->matrix, frame);
    if (target->pads)
        av_bprintf(&text, ",pad=w=%d:h=%d:x=-1:y=-1", target->width, target->height);
    return chain_parse(chain, text.str);
}
