#include "pictures/alpha.h"

#include <libavutil/intreadwrite.h>
#include <libavutil/mem.h>
#include <libavutil/pixdesc.h>
#include <math.h>

#include "base/message.h"
#include "pictures/channels.h"

/* ---- Hidden colour ----
 *
 * The visible colours are averaged into ever smaller pictures, down to one pixel. On the way back
 * up, each hole takes its colour from the smaller picture. So a hidden pixel gets the colour of the
 * nearest visible ones, and the filling is smooth. */

typedef struct Cell {
    float sum, weight; /* once it is filled, `sum` is its colour */
} Cell;

typedef struct FillLevel {
    Cell *cells;
    int width, height;
} FillLevel;

static FillLevel level_above(int width, int height)
{
    FillLevel level = {NULL, (width + 1) / 2, (height + 1) / 2};
    level.cells = av_calloc((size_t)level.width * level.height, sizeof *level.cells);
    return level;
}

static Cell *cell_at(const FillLevel *level, int x, int y)
{
    return &level->cells[(size_t)y * level->width + x];
}

/* A filled level's colour, at a place in the picture that is twice as large. */
static float colour_under(const FillLevel *level, int x, int y)
{
    const int other_x = av_clip(x / 2 + (x % 2 ? 1 : -1), 0, level->width - 1);
    const int other_y = av_clip(y / 2 + (y % 2 ? 1 : -1), 0, level->height - 1);
    return (9 * cell_at(level, x / 2, y / 2)->sum + 3 * cell_at(level, other_x, y / 2)->sum +
            3 * cell_at(level, x / 2, other_y)->sum + cell_at(level, other_x, other_y)->sum) /
           16;
}

/* `plain` is the colour where nothing at all is visible. */
static int fill_level(const FillLevel *level, float plain)
{
    if (level->width == 1 && level->height == 1) {
        level->cells->sum = level->cells->weight ? level->cells->sum / level->cells->weight : plain;
        return STATUS_OK;
    }
    const FillLevel above = level_above(level->width, level->height);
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

static int fill_channel(av_unused const AVFrame *frame, av_unused int index, ChannelRows *rows)
{
    const Channel *colour = &rows->colour;
    const FillLevel above = level_above(colour->width, colour->height);
    if (!above.cells)
        return OUT_OF_MEMORY();
    for (int y = 0; y < colour->height; y++) {
        channel_load_rows(rows, y);
        for (int x = 0; x < colour->width; x++) {
            cell_at(&above, x / 2, y / 2)->sum += rows->values[x] * rows->opacities[x];
            cell_at(&above, x / 2, y / 2)->weight += rows->opacities[x];
        }
    }
    const int status = fill_level(&above, colour->full / 2);
    for (int y = 0; y < colour->height; y++) {
        channel_load_rows(rows, y);
        for (int x = 0; x < colour->width; x++)
            if (!rows->opacities[x])
                channel_store(colour, x, y, colour_under(&above, x, y));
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
    return has_float_samples(frame)
               ? STATUS_OK
               : for_each_colour(frame, least_visible, fill_channel, NULL, &was_needed);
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

static int blend_channel(const AVFrame *frame, int index, ChannelRows *rows)
{
    const float white = white_of(frame, index, &rows->colour);
    const int is_premultiplied = has_float_samples(frame);
    for (int y = 0; y < rows->colour.height; y++) {
        channel_load_rows(rows, y);
        for (int x = 0; x < rows->colour.width; x++) {
            const float opacity = rows->opacities[x];
            if (opacity < 1)
                channel_store(&rows->colour, x, y,
                              rows->values[x] * (is_premultiplied ? 1 : opacity) +
                                  white * (1 - opacity));
        }
    }
    return STATUS_OK;
}

int blend_onto_white(AVFrame *frame, int *was_transparent)
{
    TRY(expand_palette(frame));
    return for_each_colour(frame, 1, blend_channel, NULL, was_transparent);
}

static int unpremultiply_channel(av_unused const AVFrame *frame, av_unused int index,
                                 ChannelRows *rows)
{
    for (int y = 0; y < rows->colour.height; y++) {
        channel_load_rows(rows, y);
        for (int x = 0; x < rows->colour.width; x++)
            if (rows->opacities[x] > 0 && rows->opacities[x] < 1)
                channel_store(&rows->colour, x, y, rows->values[x] / rows->opacities[x]);
    }
    return STATUS_OK;
}

int unpremultiply(AVFrame *frame)
{
    int was_needed;
    return has_float_samples(frame)
               ? STATUS_OK
               : for_each_colour(frame, 1, unpremultiply_channel, NULL, &was_needed);
}
