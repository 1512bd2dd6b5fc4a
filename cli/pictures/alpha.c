#include "pictures/alpha.h"

#include <libavutil/intreadwrite.h>
#include <libavutil/mem.h>
#include <libavutil/pixdesc.h>
#include <math.h>

#include "message.h"

/* One component of a frame, read and written as rows of floats in the format's own units. */
typedef struct Channel {
    uint8_t *data;
    ptrdiff_t stride;
    int width, height, shift_x, shift_y;
    int step, depth, shift, is_big_endian;
    float full;
} Channel;

static int is_float(const AVFrame *frame)
{
    return (av_pix_fmt_desc_get(frame->format)->flags & AV_PIX_FMT_FLAG_FLOAT) != 0;
}

static int is_yuv_with_alpha(const AVPixFmtDescriptor *layout)
{
    return layout->nb_components == 4 && !(layout->flags & AV_PIX_FMT_FLAG_RGB);
}

static int has_usable_alpha(const AVFrame *frame)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    const int depth = layout->comp[layout->nb_components - 1].depth;
    return layout->flags & AV_PIX_FMT_FLAG_ALPHA && layout->nb_components % 2 == 0 &&
           !(layout->flags & (AV_PIX_FMT_FLAG_BITSTREAM | AV_PIX_FMT_FLAG_HWACCEL)) &&
           (is_float(frame) ? depth == 32 : depth >= 8 && depth <= 16);
}

static int colour_count(const AVFrame *frame)
{
    return av_pix_fmt_desc_get(frame->format)->nb_components - 1;
}

/* Alpha's index is colour_count. */
static Channel channel_of(const AVFrame *frame, int index)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    const AVComponentDescriptor *part = &layout->comp[index];
    const int is_chroma = is_yuv_with_alpha(layout) && (index == 1 || index == 2);
    const int shift_x = is_chroma ? layout->log2_chroma_w : 0;
    const int shift_y = is_chroma ? layout->log2_chroma_h : 0;
    return (Channel){
        .data = frame->data[part->plane] + part->offset,
        .stride = frame->linesize[part->plane],
        .width = AV_CEIL_RSHIFT(frame->width, shift_x),
        .height = AV_CEIL_RSHIFT(frame->height, shift_y),
        .shift_x = shift_x,
        .shift_y = shift_y,
        .step = part->step,
        .depth = part->depth,
        .shift = part->shift,
        .is_big_endian = (layout->flags & AV_PIX_FMT_FLAG_BE) != 0,
        .full = is_float(frame) ? 1 : (float)((1 << part->depth) - 1),
    };
}

static void load_row(const Channel *channel, int y, float *row)
{
    const uint8_t *at = channel->data + y * channel->stride;
    const int step = channel->step, width = channel->width, is_big = channel->is_big_endian;
    if (channel->depth == 8)
        for (int x = 0; x < width; x++, at += step)
            row[x] = *at;
    else if (channel->depth <= 16)
        for (int x = 0; x < width; x++, at += step)
            row[x] = (float)((is_big ? AV_RB16(at) : AV_RL16(at)) >> channel->shift);
    else
        for (int x = 0; x < width; x++, at += step)
            row[x] = av_int2float(is_big ? AV_RB32(at) : AV_RL32(at));
}

static void store(const Channel *channel, int x, int y, float value)
{
    uint8_t *at = channel->data + y * channel->stride + (ptrdiff_t)x * channel->step;
    if (channel->depth == 32 && channel->is_big_endian)
        AV_WB32(at, av_float2int(value));
    else if (channel->depth == 32)
        AV_WL32(at, av_float2int(value));
    else if (channel->depth == 8)
        *at = (uint8_t)(FFMIN(value, channel->full) + 0.5f);
    else if (channel->is_big_endian)
        AV_WB16(at, (int)(FFMIN(value, channel->full) + 0.5f) << channel->shift);
    else
        AV_WL16(at, (int)(FFMIN(value, channel->full) + 0.5f) << channel->shift);
}

/* A colour channel with its alpha, and room for rows of them. */
typedef struct Rows {
    Channel colour, alpha;
    float *values, *opacities, *spare;
} Rows;

/* Opacities run from 0 to 1. That of a chroma sample is the mean of the pixels under it. */
static void load_rows(Rows *rows, int y)
{
    const Channel *colour = &rows->colour, *alpha = &rows->alpha;
    const int across = 1 << colour->shift_x, down = 1 << colour->shift_y;
    load_row(colour, y, rows->values);
    load_row(alpha, y * down, rows->opacities);
    for (int i = 1; i < down; i++) {
        load_row(alpha, FFMIN(y * down + i, alpha->height - 1), rows->spare);
        for (int x = 0; x < alpha->width; x++)
            rows->opacities[x] += rows->spare[x];
    }
    const float full = alpha->full * (float)(across * down);
    for (int x = 0; x < colour->width; x++) {
        float sum = rows->opacities[x * across];
        for (int i = 1; i < across; i++)
            sum += rows->opacities[FFMIN(x * across + i, alpha->width - 1)];
        rows->opacities[x] = sum / full;
    }
}

typedef int (*ChannelWork)(const AVFrame *frame, int index, Rows *rows);

/* Does the work on each colour, if any pixel is less opaque than `limit`, and says whether it did.
 */
static int for_each_colour(AVFrame *frame, float limit, ChannelWork work, int *was_needed)
{
    *was_needed = 0;
    if (!has_usable_alpha(frame))
        return STATUS_OK;
    const size_t width = frame->width;
    float *memory = av_malloc_array(width, 3 * sizeof *memory);
    if (!memory)
        return OUT_OF_MEMORY();
    const Channel alpha = channel_of(frame, colour_count(frame));
    for (int y = 0; y < frame->height && !*was_needed; y++) {
        load_row(&alpha, y, memory);
        for (size_t x = 0; x < width; x++)
            *was_needed |= memory[x] < limit * alpha.full;
    }
    int status = *was_needed && av_frame_make_writable(frame) < 0 ? OUT_OF_MEMORY() : STATUS_OK;
    for (int i = 0; *was_needed && status == STATUS_OK && i < colour_count(frame); i++)
        status = work(frame, i,
                      &(Rows){channel_of(frame, i), channel_of(frame, colour_count(frame)), memory,
                              memory + width, memory + 2 * width});
    av_free(memory);
    return status;
}

/* ---- Hidden colour ----
 *
 * The visible colours are averaged into ever smaller pictures, down to one pixel. On the way back
 * up, each hole takes its colour from the smaller picture. So a hidden pixel gets the colour of the
 * nearest visible ones, and the filling is smooth. */

typedef struct Cell {
    float sum, weight; /* once it is filled, `sum` is its colour */
} Cell;

typedef struct Level {
    Cell *cells;
    int width, height;
} Level;

static Level level_above(int width, int height)
{
    Level level = {NULL, (width + 1) / 2, (height + 1) / 2};
    level.cells = av_calloc((size_t)level.width * level.height, sizeof *level.cells);
    return level;
}

static Cell *cell_at(const Level *level, int x, int y)
{
    return &level->cells[(size_t)y * level->width + x];
}

/* A filled level's colour, at a place in the picture that is twice as large. */
static float colour_under(const Level *level, int x, int y)
{
    const int other_x = av_clip(x / 2 + (x % 2 ? 1 : -1), 0, level->width - 1);
    const int other_y = av_clip(y / 2 + (y % 2 ? 1 : -1), 0, level->height - 1);
    return (9 * cell_at(level, x / 2, y / 2)->sum + 3 * cell_at(level, other_x, y / 2)->sum +
            3 * cell_at(level, x / 2, other_y)->sum + cell_at(level, other_x, other_y)->sum) /
           16;
}

/* `plain` is the colour where nothing at all is visible. */
static int fill_level(const Level *level, float plain)
{
    if (level->width == 1 && level->height == 1) {
        level->cells->sum = level->cells->weight ? level->cells->sum / level->cells->weight : plain;
        return STATUS_OK;
    }
    const Level above = level_above(level->width, level->height);
    if (!above.cells)
        return OUT_OF_MEMORY();
    for (int y = 0; y < level->height; y++) {
        for (int x = 0; x < level->width; x++) {
            cell_at(&above, x / 2, y / 2)->sum += cell_at(level, x, y)->sum;
            cell_at(&above, x / 2, y / 2)->weight += cell_at(level, x, y)->weight;
        }
    }
    const int status = fill_level(&above, plain);
    for (int y = 0; y < level->height; y++) {
        for (int x = 0; x < level->width; x++) {
            Cell *cell = cell_at(level, x, y);
            cell->sum = cell->weight ? cell->sum / cell->weight : colour_under(&above, x, y);
        }
    }
    av_free(above.cells);
    return status;
}

static int fill_channel(av_unused const AVFrame *frame, av_unused int index, Rows *rows)
{
    const Channel *colour = &rows->colour;
    const Level above = level_above(colour->width, colour->height);
    if (!above.cells)
        return OUT_OF_MEMORY();
    for (int y = 0; y < colour->height; y++) {
        load_rows(rows, y);
        for (int x = 0; x < colour->width; x++) {
            cell_at(&above, x / 2, y / 2)->sum += rows->values[x] * rows->opacities[x];
            cell_at(&above, x / 2, y / 2)->weight += rows->opacities[x];
        }
    }
    const int status = fill_level(&above, colour->full / 2);
    for (int y = 0; y < colour->height; y++) {
        load_rows(rows, y);
        for (int x = 0; x < colour->width; x++)
            if (!rows->opacities[x])
                store(colour, x, y, colour_under(&above, x, y));
    }
    av_free(above.cells);
    return status;
}

/* Does nothing unless the frame shows an entry of its palette that is not opaque. */
static int expand_palette(AVFrame *frame)
{
    if (frame->format != AV_PIX_FMT_PAL8)
        return STATUS_OK;
    const uint32_t *palette = (const uint32_t *)frame->data[1];
    uint32_t common = UINT32_MAX;
    for (ptrdiff_t y = 0; y < frame->height; y++)
        for (int x = 0; x < frame->width; x++)
            common &= palette[frame->data[0][y * frame->linesize[0] + x]];
    if (common >> 24 == UINT8_MAX)
        return STATUS_OK;

    AVFrame *plain = av_frame_alloc();
    if (!plain)
        return OUT_OF_MEMORY();
    plain->width = frame->width;
    plain->height = frame->height;
    plain->format = AV_PIX_FMT_RGBA;
    const int has_room =
        av_frame_get_buffer(plain, 0) >= 0 && av_frame_copy_props(plain, frame) >= 0;
    for (ptrdiff_t y = 0; has_room && y < frame->height; y++) {
        for (ptrdiff_t x = 0; x < frame->width; x++) {
            const uint32_t argb = palette[frame->data[0][y * frame->linesize[0] + x]];
            AV_WB32(plain->data[0] + y * plain->linesize[0] + 4 * x, argb << 8 | argb >> 24);
        }
    }
    if (has_room) {
        av_frame_unref(frame);
        av_frame_move_ref(frame, plain);
    }
    av_frame_free(&plain);
    return has_room ? STATUS_OK : OUT_OF_MEMORY();
}

int fill_hidden_colour(AVFrame *frame)
{
    const float least_visible = 0.5f / UINT16_MAX;
    int was_needed;
    TRY(expand_palette(frame));
    return is_float(frame) ? STATUS_OK
                           : for_each_colour(frame, least_visible, fill_channel, &was_needed);
}

/* ---- Mixing ---- */

static float white_of(const AVFrame *frame, int index, const Channel *channel)
{
    if (!is_yuv_with_alpha(av_pix_fmt_desc_get(frame->format)))
        return channel->full;
    if (index)
        return (channel->full + 1) / 2;
    return frame->color_range == AVCOL_RANGE_JPEG ? channel->full : 235 * (channel->full + 1) / 256;
}

static int blend_channel(const AVFrame *frame, int index, Rows *rows)
{
    const float white = white_of(frame, index, &rows->colour);
    const int is_premultiplied = is_float(frame);
    for (int y = 0; y < rows->colour.height; y++) {
        load_rows(rows, y);
        for (int x = 0; x < rows->colour.width; x++) {
            const float opacity = rows->opacities[x];
            if (opacity < 1)
                store(&rows->colour, x, y,
                      rows->values[x] * (is_premultiplied ? 1 : opacity) + white * (1 - opacity));
        }
    }
    return STATUS_OK;
}

int blend_onto_white(AVFrame *frame, int *was_transparent)
{
    TRY(expand_palette(frame));
    return for_each_colour(frame, 1, blend_channel, was_transparent);
}

static int unpremultiply_channel(av_unused const AVFrame *frame, av_unused int index, Rows *rows)
{
    for (int y = 0; y < rows->colour.height; y++) {
        load_rows(rows, y);
        for (int x = 0; x < rows->colour.width; x++)
            if (rows->opacities[x] > 0 && rows->opacities[x] < 1)
                store(&rows->colour, x, y, rows->values[x] / rows->opacities[x]);
    }
    return STATUS_OK;
}

int unpremultiply(AVFrame *frame)
{
    int was_needed;
    return is_float(frame) ? STATUS_OK
                           : for_each_colour(frame, 1, unpremultiply_channel, &was_needed);
}
