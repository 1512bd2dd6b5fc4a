#include "picture/tiling.h"

#include "base/numbers.h"

Tiling tiling_whole(int size)
{
    return (Tiling){.length = size, .size = size, .step = size, .count = 1};
}

Tiling tiling_fixed(int length, int size, int margin, int period)
{
    if (length <= size)
        return tiling_whole(size);
    const int last = round_up(length - size, period), step = round_down(size - 2 * margin, period);
    return (Tiling){last + size, size, step, divide_up(last, step) + 1};
}

Tiling tiling_even(int length, int limit, int margin, int period)
{
    if (length <= max_int(limit, 2 * margin))
        return tiling_whole(length);
    /* However small the limit, a third of each tile is of use. */
    const int longest_step =
        max_int(round_down(limit - 2 * margin, period), round_up(margin, period));
    const int count = divide_up(length - 2 * margin, max_int(longest_step, period));
    const int least = round_up(divide_up(length - 2 * margin, count), period) + 2 * margin;
    const int size = length - round_down(max_int(length - least, 0), period);
    return tiling_fixed(length, size, margin, period);
}

int tile_start(const Tiling *tiling, int index)
{
    return min_int(index * tiling->step, tiling->length - tiling->size);
}

/* Where the share of a tile begins: the middle of its overlap with the one before. */
static int cut(const Tiling *tiling, int index, Scaling scaling, int length)
{
    if (index == 0 || index == tiling->count)
        return index ? length : 0;
    const int start = scaled_position(scaling, tile_start(tiling, index));
    const int previous_end = scaled_position(scaling, tile_start(tiling, index - 1)) +
                             scaled_size(scaling, tiling->size);
    return min_int((start + previous_end) / 2, length);
}

Interval tile_share(const Tiling *tiling, int index, Scaling scaling, int length)
{
    return (Interval){cut(tiling, index, scaling, length), cut(tiling, index + 1, scaling, length)};
}
