#include "picture/colour.h"

#include <math.h>
#include <string.h>

#include <libavutil/pixdesc.h>

const Mix luma_of_rgb = {{0.299f, 0.587f, 0.114f}, 0, -INFINITY, INFINITY};

/* Rows give luma from 0 to 1, then two colour differences from -0.5 to 0.5. */
typedef struct Matrix {
    double m[3][3];
} Matrix;

static Matrix matrix_with(double red, double blue)
{
    const double green = 1 - red - blue, u = 0.5 / (1 - blue), v = 0.5 / (1 - red);
    return (Matrix){
        {{red, green, blue}, {-red * u, -green * u, 0.5}, {0.5, -green * v, -blue * v}}};
}

bool is_jpeg_format(const AVFrame *frame)
{
    return strncmp(av_get_pix_fmt_name(frame->format), "yuvj", 4) == 0;
}

static Matrix matrix_of(const AVFrame *frame)
{
    const Matrix bt601 = matrix_with(0.299, 0.114), bt709 = matrix_with(0.2126, 0.0722);
    switch (frame->colorspace) {
    case AVCOL_SPC_BT470BG:
    case AVCOL_SPC_SMPTE170M:
        return bt601;
    case AVCOL_SPC_BT709:
        return bt709;
    case AVCOL_SPC_BT2020_NCL:
    case AVCOL_SPC_BT2020_CL:
        return matrix_with(0.2627, 0.0593);
    case AVCOL_SPC_FCC:
        return matrix_with(0.30, 0.11);
    case AVCOL_SPC_SMPTE240M:
        return matrix_with(0.212, 0.087);
    case AVCOL_SPC_YCGCO:
        return (Matrix){{{0.25, 0.5, 0.25}, {-0.25, 0.5, -0.25}, {0.5, 0, -0.5}}};
    default: /* as players guess */
        return !is_jpeg_format(frame) && (frame->width >= 1280 || frame->height > 576) ? bt709
                                                                                       : bt601;
    }
}

static Matrix inverse_of(const Matrix *matrix)
{
    Matrix inverse;
    double determinant = 0;
    for (int i = 0; i < 3; i++) {
        const double *a = matrix->m[(i + 1) % 3], *b = matrix->m[(i + 2) % 3];
        for (int j = 0; j < 3; j++)
            inverse.m[j][i] = a[(j + 1) % 3] * b[(j + 2) % 3] - a[(j + 2) % 3] * b[(j + 1) % 3];
        determinant += matrix->m[i][0] * inverse.m[0][i];
    }
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            inverse.m[i][j] /= determinant;
    return inverse;
}

bool has_full_range(const AVFrame *frame)
{
    if (av_pix_fmt_desc_get(frame->format)->nb_components < 3)
        return frame->color_range != AVCOL_RANGE_MPEG;
    return frame->color_range == AVCOL_RANGE_JPEG || is_jpeg_format(frame);
}

static void set_yuv(Colour *colour, const AVFrame *frame, double max)
{
    const bool full = has_full_range(frame);
    const double unit = (max + 1) / 256, chroma = full ? max : 224 * unit;
    const double zero[3] = {full ? 0 : 16 * unit, 128 * unit, 128 * unit};
    const double extent[3] = {full ? max : 219 * unit, chroma, chroma};
    const Matrix forward = matrix_of(frame), backward = inverse_of(&forward);
    for (int i = 0; i < 3; i++) {
        double bias = 0;
        for (int j = 0; j < 3; j++) {
            colour->from_rgb[i].weights[j] = (float)(forward.m[i][j] * extent[i]);
            colour->to_rgb[i].weights[j] = (float)(backward.m[i][j] / extent[j]);
            bias -= backward.m[i][j] / extent[j] * zero[j];
        }
        colour->from_rgb[i].bias = (float)zero[i];
        colour->to_rgb[i].bias = (float)bias;
    }
}

static Family family_of(const AVPixFmtDescriptor *format)
{
    if (format->nb_components < 3)
        return FAMILY_GRAY;
    /* X'Y'Z' is three primaries too, if odd ones. */
    const bool primaries = format->flags & AV_PIX_FMT_FLAG_RGB || !strncmp(format->name, "xyz", 3);
    return primaries ? FAMILY_RGB : FAMILY_YUV;
}

Colour colour_of(const AVFrame *frame)
{
    const float max = picture_of(frame).planes[0].max;
    Colour colour = {.family = family_of(av_pix_fmt_desc_get(frame->format))};
    for (int i = 0; i < 3; i++)
        colour.to_rgb[i] = colour.from_rgb[i] = (Mix){.low = -INFINITY, .high = INFINITY};
    if (colour.family == FAMILY_YUV) {
        set_yuv(&colour, frame, max);
        return colour;
    }
    for (int i = 0; i < 3; i++) {
        const bool gray = colour.family == FAMILY_GRAY;
        colour.to_rgb[i].weights[gray ? 0 : i] = 1 / max;
        colour.from_rgb[gray ? 0 : i].weights[i] = gray ? luma_of_rgb.weights[i] * max : max;
    }
    return colour;
}

void grid_of(Grid grid[AXES], const AVFrame *frame, int component, Kernel kernel)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(frame->format);
    const bool chroma = format->nb_components >= 3 && (component == 1 || component == 2);
    const int across = chroma ? 1 << format->log2_chroma_w : 1;
    const int down = chroma ? 1 << format->log2_chroma_h : 1;

    /* Untagged chroma is centred, as libswscale takes it. */
    grid[AXIS_X] = (Grid){across, across / 2.0f};
    grid[AXIS_Y] = (Grid){down, down / 2.0f};
    if (kernel == KERNEL_BOX)
        return;
    const enum AVChromaLocation site = frame->chroma_location;
    if (site == AVCHROMA_LOC_LEFT || site == AVCHROMA_LOC_TOPLEFT ||
        site == AVCHROMA_LOC_BOTTOMLEFT)
        grid[AXIS_X].first = 0.5f;
    if (site == AVCHROMA_LOC_TOP || site == AVCHROMA_LOC_TOPLEFT)
        grid[AXIS_Y].first = 0.5f;
    if (site == AVCHROMA_LOC_BOTTOM || site == AVCHROMA_LOC_BOTTOMLEFT)
        grid[AXIS_Y].first = down - 0.5f;
}
