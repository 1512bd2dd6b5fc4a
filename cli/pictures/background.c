#include "pictures/background.h"

#include <libavutil/mem.h>
#include <math.h>

#include "base/message.h"
#include "draw/canvas.h"
#include "pictures/channels.h"

/* The blur is made on a grid of about this many cells along the longer side, so that it looks alike
 * at every size and costs little. Its standard deviation is then about 1/64 of that side. */
enum { GRID_CELLS = 128, SMOOTHINGS = 8 };

/* The subject counts this much in the blur. That is too little to leave a halo of its colours, and
 * enough to give the cells that it covers a value. */
#define SUBJECT_WEIGHT 1e-3f

typedef struct Sample {
    float sum, weight;
} Sample;

typedef struct TileGrid {
    Sample *cells;
    int width, height;
    int across, down; /* samples of the channel in a cell */
} TileGrid;

static void mix_row(const ChannelRows *rows, int y, const float *behind)
{
    for (int x = 0; x < rows->colour.width; x++) {
        const float opacity = rows->opacities[x];
        if (opacity < 1)
            channel_store(&rows->colour, x, y, behind[x] + (rows->values[x] - behind[x]) * opacity);
    }
}

static int fill_with_paint(av_unused const AVFrame *frame, int index, ChannelRows *rows)
{
    const Paint *paint = rows->opaque;
    for (int y = 0; y < rows->colour.height; y++) {
        channel_load_rows(rows, y);
        for (int x = 0; x < rows->colour.width; x++)
            rows->spare[x] = paint->values[index];
        mix_row(rows, y, rows->spare);
    }
    return STATUS_OK;
}

static void gather(const TileGrid *grid, ChannelRows *rows)
{
    const int width = rows->colour.width;
    for (int y = 0; y < rows->colour.height; y++) {
        channel_load_rows(rows, y);
        Sample *cell = grid->cells + (ptrdiff_t)(y / grid->down) * grid->width;
        for (int x = 0; x < width; cell++) {
            Sample total = *cell;
            for (const int end = FFMIN(x + grid->across, width); x < end; x++) {
                const float clear = 1 - rows->opacities[x], weight = clear * clear + SUBJECT_WEIGHT;
                total.sum += rows->values[x] * weight;
                total.weight += weight;
            }
            *cell = total;
        }
    }
}

/* By 1, 2, 1. Outside the line there is nothing, which the weights account for. */
static void smooth_line(Sample *cell, int count, ptrdiff_t step)
{
    Sample before = {0};
    for (int i = 0; i < count; i++, cell += step) {
        const Sample here = *cell, after = i + 1 < count ? cell[step] : (Sample){0};
        cell->sum = (before.sum + 2 * here.sum + after.sum) / 4;
        cell->weight = (before.weight + 2 * here.weight + after.weight) / 4;
        before = here;
    }
}

/* Leaves each cell's mean in its `sum`. */
static void smooth(const TileGrid *grid)
{
    for (int pass = 0; pass < SMOOTHINGS; pass++) {
        for (int y = 0; y < grid->height; y++)
            smooth_line(grid->cells + (ptrdiff_t)y * grid->width, grid->width, 1);
        for (int x = 0; x < grid->width; x++)
            smooth_line(grid->cells + x, grid->height, grid->width);
    }
    for (int i = 0; i < grid->width * grid->height; i++)
        grid->cells[i].sum /= grid->cells[i].weight;
}

/* One row of the channel, by linear interpolation between the cells' centres. */
static void enlarge_row(const TileGrid *grid, int y, float *row, int width)
{
    const float place =
        av_clipf(((float)y + 0.5f) / (float)grid->down - 0.5f, 0, (float)grid->height - 1);
    const Sample *upper = grid->cells + (ptrdiff_t)place * grid->width;
    const Sample *lower = grid->cells + (ptrdiff_t)ceilf(place) * grid->width;
    const float share = place - floorf(place), across = (float)grid->across;
    float left = upper->sum + (lower->sum - upper->sum) * share;
    for (int column = 0, x = 0; x < width; column++) {
        const int next = FFMIN(column, grid->width - 1);
        const float right = upper[next].sum + (lower[next].sum - upper[next].sum) * share;
        const float centre = ((float)column + 0.5f) * across - 0.5f,
                    slope = (right - left) / across;
        for (const int end = FFMIN((int)centre + 1, width); x < end; x++)
            row[x] = right + slope * ((float)x - centre);
        left = right;
    }
}

static int fill_with_blur(const AVFrame *frame, av_unused int index, ChannelRows *rows)
{
    const Channel *colour = &rows->colour;
    const int side = 2 * FFMAX((FFMAX(frame->width, frame->height) / GRID_CELLS + 1) / 2, 1);
    TileGrid grid = {.across = FFMAX(side >> colour->shift_x, 1),
                     .down = FFMAX(side >> colour->shift_y, 1)};
    grid.width = (colour->width + grid.across - 1) / grid.across;
    grid.height = (colour->height + grid.down - 1) / grid.down;
    if (!(grid.cells = av_calloc((size_t)grid.width * grid.height, sizeof *grid.cells)))
        return OUT_OF_MEMORY();
    gather(&grid, rows);
    smooth(&grid);
    for (int y = 0; y < colour->height; y++) {
        channel_load_rows(rows, y);
        enlarge_row(&grid, y, rows->spare, colour->width);
        mix_row(rows, y, rows->spare);
    }
    av_free(grid.cells);
    return STATUS_OK;
}

int background_put_behind(const Background *background, AVFrame *frame)
{
    const DrawSurface canvas = {frame, av_pix_fmt_desc_get(frame->format)};
    const Paint paint = canvas_paint(&canvas, background->rgb);
    int was_needed;
    return for_each_colour(frame, 1, background->is_blur ? fill_with_blur : fill_with_paint, &paint,
                           &was_needed);
}
