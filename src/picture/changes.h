/* Finds which parts of a plane differ from the frame before, as a map of small blocks. Reuse
 * asks the map whether anything that a piece of the result depends on has changed. */
#pragma once

#include "base/rows.h"
#include "picture/plane.h"

/* As RowJob.changed: a byte for each square of CHANGE_BLOCK samples. */
typedef struct ChangeMap {
    uint8_t *blocks;
    int columns, rows;
} ChangeMap;

/* Without its blocks, of which there are change_map_size. */
ChangeMap change_map_for(int width, int height);

static inline size_t change_map_size(const ChangeMap *map)
{
    return (size_t)map->columns * map->rows;
}

/* Fills the map, and gives the number of blocks that changed. In a packed format, a change to
 * another component of the pixel may count too. */
size_t changes_find(const ChangeMap *map, const Plane *plane, const Plane *previous);

/* Whether a rectangle may have changed. Past the plane, its edges count as repeated. */
bool changes_touch(const ChangeMap *map, Rect rect);
