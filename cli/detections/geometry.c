#include "detections/geometry.h"

#include <math.h>
#include <string.h>

#include <libavutil/avstring.h>
#include <libavutil/eval.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>

/* These resize the whole picture. */
static const char SCALERS[] = "scale,zscale,epx,hqx,xbr,super2xsai,field,separatefields,weave,"
                              "doubleweave,tinterlace,scale2ref";
static const char OTHER_FOLLOWED[] = "crop,pad,hflip,vflip,transpose";
/* These move it in ways that a box cannot follow, even where its size stays. Any other filter that
 * changes the size is treated as they are. */
static const char WARPS[] = "rotate,shear,scroll,perspective,lenscorrection,lensfun,v360,zoompan,"
                            "deshake,vidstabtransform,swaprect,shufflepixels,displace,remap,il,"
                            "tile,untile,stereo3d,framepack,hstack,vstack,xstack";

int filter_may_move(const char *name)
{
    return av_match_name(name, SCALERS) || av_match_name(name, OTHER_FOLLOWED) ||
           av_match_name(name, WARPS);
}

static int keeps_size(const AVFilterContext *filter)
{
    return filter->inputs[0]->w == filter->outputs[0]->w &&
           filter->inputs[0]->h == filter->outputs[0]->h;
}

int filter_moves(const AVFilterContext *filter)
{
    const char *name = filter->filter->name;
    return !keeps_size(filter) || av_match_name(name, "hflip,vflip,transpose") ||
           av_match_name(name, WARPS);
}

static int64_t integer_option(const AVFilterContext *filter, const char *name)
{
    int64_t value = 0;
    (void)av_opt_get_int(filter->priv, name, 0, &value);
    return value;
}

/* Of the x or y of crop and pad. NaN for one that depends on the time or on chance. */
static double evaluate(const AVFilterContext *filter, const char *option, double x, double y)
{
    static const char *const names[] = {"in_w",  "iw", "in_h", "ih",  "out_w", "ow",
                                        "out_h", "oh", "a",    "sar", "dar",   "hsub",
                                        "vsub",  "x",  "y",    NULL};
    const AVFilterLink *in = filter->inputs[0], *out = filter->outputs[0];
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(in->format);
    const double aspect = (double)in->w / in->h;
    const double sar = in->sample_aspect_ratio.num ? av_q2d(in->sample_aspect_ratio) : 1;
    const double values[] = {in->w,
                             in->w,
                             in->h,
                             in->h,
                             out->w,
                             out->w,
                             out->h,
                             out->h,
                             aspect,
                             sar,
                             aspect * sar,
                             1 << format->log2_chroma_w,
                             1 << format->log2_chroma_h,
                             x,
                             y};
    uint8_t *text = NULL;
    double value = NAN;
    if (av_opt_get(filter->priv, option, 0, &text) < 0 || strstr((char *)text, "random") ||
        strstr((char *)text, "ld(") ||
        av_expr_parse_and_eval(&value, (char *)text, names, values, NULL, NULL, NULL, NULL, NULL,
                               AV_LOG_TRACE, NULL) < 0)
        value = NAN;
    av_free(text);
    return value;
}

/* Where the smaller picture lies in the larger. */
static int find_offset(const AVFilterContext *filter, int is_crop, Move *move)
{
    const AVFilterLink *in = filter->inputs[0], *out = filter->outputs[0];
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(in->format);
    /* Each may refer to the other. */
    const double y = evaluate(filter, "y", evaluate(filter, "x", NAN, NAN), NAN);
    const double wanted[2] = {evaluate(filter, "x", NAN, y), y};
    const int room[2] = {abs(in->w - out->w), abs(in->h - out->h)};
    const int subsampling[2] = {format->log2_chroma_w, format->log2_chroma_h};
    for (int axis = 0; axis < 2; axis++) {
        if (!isfinite(wanted[axis]))
            return 0;
        const double whole = is_crop ? rint(wanted[axis]) : trunc(wanted[axis]);
        int offset = (int)av_clipd(whole, 0, room[axis]);
        if (!is_crop && (whole < 0 || whole > room[axis] + (1 << subsampling[axis]) - 1))
            offset = room[axis] / 2;
        if (!is_crop || !integer_option(filter, "exact"))
            offset = offset >> subsampling[axis] << subsampling[axis];
        move->shift[axis] = is_crop ? -offset : offset;
    }
    return 1;
}

static void mirror(Move *move, int axis, const AVFilterLink *out)
{
    move->scale[axis] = -1;
    move->shift[axis] = axis ? out->h : out->w;
}

static void find_turn(const AVFilterContext *filter, Move *move)
{
    const int64_t direction = integer_option(filter, "dir");
    if (keeps_size(filter) && (integer_option(filter, "passthrough") || direction & 4))
        return;
    move->swaps = 1;
    for (int axis = 0; axis < 2; axis++)
        if (direction >> axis & 1)
            mirror(move, axis, filter->outputs[0]);
}

int filter_find_move(const AVFilterContext *filter, Move *move)
{
    const AVFilterLink *in = filter->inputs[0], *out = filter->outputs[0];
    const char *name = filter->filter->name;
    *move = (Move){.scale = {1, 1}};
    if (filter->enable_str)
        return 0;
    if (av_match_name(name, "crop,pad"))
        return find_offset(filter, !strcmp(name, "crop"), move);
    if (av_match_name(name, "hflip,vflip"))
        mirror(move, name[0] == 'v', out);
    else if (!strcmp(name, "transpose"))
        find_turn(filter, move);
    else if (av_match_name(name, SCALERS))
        *move = (Move){.scale = {(double)out->w / in->w, (double)out->h / in->h}};
    else
        return 0;
    return 1;
}
