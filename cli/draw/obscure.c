#include "draw/obscure.h"

#include <math.h>

#include <libavutil/common.h>
#include <libavutil/mem.h>

#include "base/message.h"

/* Rounding the averages keeps many frames of a moving face from adding up to a sharper one. */
enum { MOST_CELLS = 3, SMALLEST_CELL = 16, LEVELS = 32 };

typedef struct Mosaic {
    int columns, rows;
    float values[MOST_CELLS][MOST_CELLS];
} Mosaic;

/* `samples` is the area, counted in the component's samples; `line` has room for a row of it. */
static void take_averages(Mosaic *mosaic, const DrawSurface *canvas, int component, Area samples,
                          float *line)
{
    double sums[MOST_CELLS][MOST_CELLS] = {{0}}, counts[MOST_CELLS][MOST_CELLS] = {{0}};
    for (int y = 0; y < samples.height; y++) {
        const int row = y * mosaic->rows / samples.height;
        canvas_read(canvas, component, samples.x, samples.y + y, samples.width, line);
        for (int column = 0, x = 0; column < mosaic->columns; column++) {
            const int end = (column + 1) * samples.width / mosaic->columns;
            counts[row][column] += end - x;
            for (; x < end; x++)
                sums[row][column] += line[x];
        }
    }
    /* With these steps, black, neutral chroma and full opacity all stay as they are. */
    const double highest = canvas_highest(canvas, component);
    const double step = (highest > 1 ? highest + 1 : 1) / LEVELS;
    for (int row = 0; row < mosaic->rows; row++)
        for (int column = 0; column < mosaic->columns; column++)
            mosaic->values[row][column] =
                (float)(round(sums[row][column] / counts[row][column] / step) * step);
}

/* Passes smoothly from the middle of one cell to the next. */
static float interpolate(const float *values, int cells, int position, int length)
{
    const float place = av_clipf(((float)position + 0.5f) * (float)cells / (float)length - 0.5f, 0,
                                 (float)cells - 1);
    const int cell = (int)place;
    const float part = place - (float)cell, share = part * part * (3 - 2 * part);
    return values[cell] + (values[FFMIN(cell + 1, cells - 1)] - values[cell]) * share;
}

/* `lines` has room for a row of the area, and one more for each row of cells. */
static void repaint(const Mosaic *mosaic, const DrawSurface *canvas, int component, Area samples,
                    float *lines)
{
    const ptrdiff_t width = samples.width;
    float *rows = lines + width;
    for (int row = 0; row < mosaic->rows; row++)
        for (int x = 0; x < width; x++)
            rows[row * width + x] =
                interpolate(mosaic->values[row], mosaic->columns, x, samples.width);
    for (int y = 0; y < samples.height; y++) {
        const float place =
            interpolate((const float[MOST_CELLS]){0, 1, 2}, mosaic->rows, y, samples.height);
        const int row = (int)place;
        const float *above = rows + row * width;
        const float *below = rows + FFMIN(row + 1, mosaic->rows - 1) * width;
        for (int x = 0; x < width; x++)
            lines[x] = above[x] + (below[x] - above[x]) * (place - (float)row);
        canvas_write(canvas, component, samples.x, samples.y + y, samples.width, lines);
    }
}

int obscure(const DrawSurface *canvas, Area area)
{
    float *lines = av_malloc_array(area.width, (1 + MOST_CELLS) * sizeof *lines);
    if (!lines)
        return OUT_OF_MEMORY();
    Mosaic mosaic = {
        .columns = av_clip(area.width / SMALLEST_CELL, 1, MOST_CELLS),
        .rows = av_clip(area.height / SMALLEST_CELL, 1, MOST_CELLS),
    };
    for (int c = 0; c < canvas->format->nb_components; c++) {
        const Area samples = canvas_samples(canvas, c, area);
        take_averages(&mosaic, canvas, c, samples, lines);
        repaint(&mosaic, canvas, c, samples, lines);
    }
    av_free(lines);
    return STATUS_OK;
}
