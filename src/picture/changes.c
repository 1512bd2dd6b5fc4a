#include "picture/changes.h"

#include <string.h>

#include "base/numbers.h"

ChangeMap change_map_for(int width, int height)
{
    return (ChangeMap){NULL, divide_up(width, CHANGE_BLOCK), divide_up(height, CHANGE_BLOCK)};
}

/* Marks the blocks in which one row differs, from column `first`. */
static void compare_row(uint8_t *restrict blocks, int first, int columns, const uint8_t *row,
                        const uint8_t *previous, size_t block_bytes, size_t row_bytes)
{
    const int last = columns - 1;
    if (block_bytes == sizeof(uint64_t))
        for (ptrdiff_t i = first; i < last; i++)
            blocks[i] |= memcmp(row + i * 8, previous + i * 8, sizeof(uint64_t)) != 0;
    else
        for (int i = first; i < last; i++)
            blocks[i] = blocks[i] ||
                        memcmp(row + i * block_bytes, previous + i * block_bytes, block_bytes) != 0;
    const size_t rest = last * block_bytes;
    blocks[last] |= memcmp(row + rest, previous + rest, row_bytes - rest) != 0;
}

size_t changes_find(const ChangeMap *map, const Plane *plane, const Plane *previous)
{
    const size_t block_bytes = (size_t)CHANGE_BLOCK * plane->step;
    const size_t row_bytes = (size_t)(plane->width - 1) * plane->step + plane->size;
    memset(map->blocks, 0, change_map_size(map));
    for (int y = 0; y < plane->height; y++) {
        /* Only from the first block not yet marked, so most rows of moving video go unread. */
        uint8_t *blocks = map->blocks + (size_t)(y / CHANGE_BLOCK) * map->columns;
        const uint8_t *unmarked = memchr(blocks, 0, map->columns);
        if (!unmarked)
            continue;
        const int first = (int)(unmarked - blocks);
        const size_t skipped = first * block_bytes;
        const uint8_t *row = plane_at(plane, 0, y), *before = plane_at(previous, 0, y);
        if (memcmp(row + skipped, before + skipped, row_bytes - skipped) != 0)
            compare_row(blocks, first, map->columns, row, before, block_bytes, row_bytes);
    }
    size_t changed = 0;
    for (size_t i = 0; i < change_map_size(map); i++)
        changed += map->blocks[i];
    return changed;
}

static int block_of(int sample, int blocks)
{
    return clamp_int(sample / CHANGE_BLOCK, 0, blocks - 1);
}

bool changes_touch(const ChangeMap *map, Rect rect)
{
    const int left = block_of(rect.x, map->columns);
    const int right = block_of(rect.x + rect.width - 1, map->columns);
    const int bottom = block_of(rect.y + rect.height - 1, map->rows);
    for (int row = block_of(rect.y, map->rows); row <= bottom; row++)
        for (int column = left; column <= right; column++)
            if (map->blocks[(size_t)row * map->columns + column])
                return true;
    return false;
}
