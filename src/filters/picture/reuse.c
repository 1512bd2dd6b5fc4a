#include "filters/picture/reuse.h"

#include <stdlib.h>

#include <libavutil/mem.h>

#include "base/numbers.h"

/* The pieces in which a component that bypasses the network is either scaled or kept. */
enum { CELL_WIDTH = 128, CELL_HEIGHT = 16 };

static bool allocate_maps(Reuse *reuse, const Picture *source, const int padded[AXES])
{
    reuse->network = change_map_for(padded[AXIS_X], padded[AXIS_Y]);
    size_t size = change_map_size(&reuse->network);
    for (int c = 0; c < source->count; c++) {
        reuse->components[c] = change_map_for(source->planes[c].width, source->planes[c].height);
        size += change_map_size(&reuse->components[c]);
    }
    uint8_t *blocks = reuse->blocks = malloc(size);
    if (!blocks)
        return false;
    for (int c = 0; c < source->count; c++) {
        reuse->components[c].blocks = blocks;
        blocks += change_map_size(&reuse->components[c]);
    }
    reuse->network.blocks = blocks;
    return true;
}

/* Whether the pixels in a block of the network's input, or the result there, read changed samples.
 */
static bool block_changed(const Reuse *reuse, const PixelMapping *mapping, Rect block)
{
    const int margin = mapping_result_margin(mapping);
    for (int c = 0; c < mapping->read_count; c++) {
        const Rect read = resampler_footprint(&mapping->to_network[c], block);
        if (changes_touch(&reuse->components[c],
                          (Rect){read.x - margin, read.y - margin, read.width + 2 * margin,
                                 read.height + 2 * margin}))
            return true;
    }
    return false;
}

static void map_network_input(Reuse *reuse, const PixelMapping *mapping, const int size[AXES])
{
    const ChangeMap *luma = &reuse->components[0];
    ChangeMap *map = &reuse->network;
    if (mapping->read_count == 1 && resampler_copies(&mapping->to_network[0]) &&
        !mapping_result_margin(mapping) && luma->columns == map->columns &&
        luma->rows == map->rows) {
        map->blocks = luma->blocks;
        return;
    }
    for (int row = 0; row < map->rows; row++)
        for (int column = 0; column < map->columns; column++) {
            /* Padding repeats the last pixel. */
            const Rect block = {min_int(column * CHANGE_BLOCK, size[AXIS_X] - 1),
                                min_int(row * CHANGE_BLOCK, size[AXIS_Y] - 1), CHANGE_BLOCK,
                                CHANGE_BLOCK};
            map->blocks[(size_t)row * map->columns + column] = block_changed(reuse, mapping, block);
        }
}

bool reuse_compare(Reuse *reuse, const PixelMapping *mapping, const Picture *source,
                   const Picture *previous, const int size[AXES], const int padded[AXES])
{
    if (!allocate_maps(reuse, source, padded))
        return false;
    size_t changed = 0;
    for (int c = 0; c < source->count; c++) {
        const ChangeMap *map = &reuse->components[c];
        const size_t found = changes_find(map, &source->planes[c], &previous->planes[c]);
        if (c == 0 && found > change_map_size(map) * 7 / 8)
            return true;
        changed += found;
    }
    reuse->likeness = changed ? LIKENESS_SOME : LIKENESS_SAME;
    if (changed)
        map_network_input(reuse, mapping, size);
    return true;
}

void reuse_keep(Reuse *reuse, int component, Rect rect)
{
    /* Long rows copy faster. */
    KeptRect *last = reuse->kept_count ? &reuse->kept[reuse->kept_count - 1] : NULL;
    if (last && last->component == component && last->rect.y == rect.y &&
        last->rect.height == rect.height && last->rect.x + last->rect.width == rect.x) {
        last->rect.width += rect.width;
        return;
    }
    KeptRect *kept =
        av_fast_realloc(reuse->kept, &reuse->kept_bytes, (reuse->kept_count + 1) * sizeof *kept);
    if (!kept) {
        reuse->out_of_memory = true;
        return;
    }
    reuse->kept = kept;
    kept[reuse->kept_count++] = (KeptRect){rect, component};
}

void reuse_resample(Reuse *reuse, const PixelMapping *mapping, const Picture *source,
                    const Picture *canvas, int component)
{
    /* Gray that is given colour has its alpha at a lower index. */
    const int origin = component - (canvas->count - source->count);
    const Plane *from = &source->planes[origin], *to = &canvas->planes[component];
    const Resampler *resampler = &mapping->to_result[origin];
    const Rect whole = {0, 0, to->width, to->height};
    if (reuse->likeness == LIKENESS_NONE || resampler_copies(resampler)) {
        resample_rect(resampler, to, from, whole);
        return;
    }
    for (int y = 0; y < to->height; y += CELL_HEIGHT) {
        Rect run = {0, y, 0, min_int(CELL_HEIGHT, to->height - y)}; /* of changed cells */
        for (int x = 0; x < to->width; x += CELL_WIDTH) {
            const Rect cell = rect_intersection((Rect){x, y, CELL_WIDTH, CELL_HEIGHT}, whole);
            if (changes_touch(&reuse->components[origin], resampler_footprint(resampler, cell))) {
                run.width += cell.width;
                continue;
            }
            resample_rect(resampler, to, from, run);
            reuse_keep(reuse, component, cell);
            run.x = x + cell.width;
            run.width = 0;
        }
        resample_rect(resampler, to, from, run);
    }
}

void reuse_copy_kept(const Reuse *reuse, const PixelMapping *mapping, const Picture *canvas,
                     const Picture *previous)
{
    for (int i = 0; i < reuse->kept_count; i++) {
        const KeptRect *kept = &reuse->kept[i];
        for (int c = 0; c < canvas->count; c++)
            if (kept->component == (c < mapping->written_count ? KEPT_BY_NETWORK : c))
                plane_copy(&canvas->planes[c], &previous->planes[c], kept->rect);
    }
}

void reuse_free(Reuse *reuse)
{
    free(reuse->blocks);
    av_free(reuse->kept);
}
