/* Properties of resampling, tiling and change maps, on random sizes. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "picture/changes.h"
#include "picture/resample.h"
#include "picture/tiling.h"
#include "unit.h"

enum { SIDE = 96 };

static Grid random_grid(uint64_t *seed)
{
    const int spacing = 1 << random_int(seed, 0, 2);
    return (Grid){spacing, random_int(seed, 0, 1) ? 0.5f : spacing / 2.0f};
}

static Scaling random_scaling(uint64_t *seed)
{
    static const Scaling scalings[] = {{1, 1, 0}, {2, 1, 0}, {3, 1, 0}, {4, 1, 0},  {3, 2, 0},
                                       {1, 2, 0}, {1, 1, 4}, {2, 1, 3}, {1, 1, -2}, {32, 31, 0}};
    return scalings[random_int(seed, 0, COUNT_OF(scalings) - 1)];
}

/* Each sample holds its own position, so each result must hold the position it stands for. */
static void samples_keep_their_place(void **state)
{
    (void)state;
    uint64_t seed = 2;
    static float ramp[SIDE][SIDE];
    const Plane plane = {(uint8_t *)ramp, sizeof ramp[0], SIDE, SIDE, 4, 4, 0, 1};
    for (int round = 0; round < 300; round++) {
        const Grid from[AXES] = {random_grid(&seed), random_grid(&seed)};
        const Grid to[AXES] = {random_grid(&seed), random_grid(&seed)};
        const Scaling scaling[AXES] = {random_scaling(&seed), random_scaling(&seed)};
        const int axis = round % AXES;
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                ramp[y][x] = (axis == AXIS_X ? x : y) * from[axis].spacing + from[axis].first;
        Resampler resampler;
        resampler_init(&resampler, from, to, scaling, KERNEL_BICUBIC);

        const Scaling s = scaling[axis];
        const int at = SIDE / 2 * from[axis].spacing * s.num / s.den / to[axis].spacing + round % 3;
        float value;
        resample_row(&resampler, &plane, axis == AXIS_X ? at : 0, axis == AXIS_Y ? at : 0, 1,
                     &value);
        const float place =
            (at * to[axis].spacing + to[axis].first + s.shaved / 2.0f) * s.den / s.num;
        assert_true(fabsf(value - place) < 0.04f * from[axis].spacing);
    }
}

static void a_piece_equals_the_row_and_reads_only_its_footprint(void **state)
{
    (void)state;
    uint64_t seed = 3;
    static uint8_t samples[SIDE][SIDE];
    for (int round = 0; round < 300; round++) {
        const int width = random_int(&seed, 1, SIDE), height = random_int(&seed, 1, 12);
        const Plane plane = {samples[0], SIDE, width, height, 1, 1, 0, 255};
        const Grid from[AXES] = {random_grid(&seed), random_grid(&seed)};
        const Grid to[AXES] = {random_grid(&seed), random_grid(&seed)};
        const Scaling scaling[AXES] = {random_scaling(&seed), random_scaling(&seed)};
        Resampler resampler;
        resampler_init(&resampler, from, to, scaling, round % 5 ? KERNEL_BICUBIC : KERNEL_BOX);
        for (int i = 0; i < height * SIDE; i++)
            samples[i / SIDE][i % SIDE] = random_bits(&seed);

        const Rect piece = {random_int(&seed, 0, 200), random_int(&seed, 0, 12),
                            random_int(&seed, 1, 100), 1};
        float row[SPAN], part[SPAN];
        resample_row(&resampler, &plane, 0, piece.y, SPAN, row);
        const Rect read = resampler_footprint(&resampler, piece);
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++)
                if (x < min_int(read.x, width - 1) || x >= max_int(read.x + read.width, 1) ||
                    y < min_int(read.y, height - 1) || y >= max_int(read.y + read.height, 1))
                    samples[y][x] ^= 0x80;
        resample_row(&resampler, &plane, piece.x, piece.y, piece.width, part);
        assert_memory_equal(part, row + piece.x, piece.width * sizeof(float));
    }
}

static void check_tiling(const Tiling *tiling, int length, int margin, int period, int factor)
{
    const Scaling scaling = {factor, 1, 0};
    int covered = 0;
    for (int i = 0; i < tiling->count; i++) {
        const int start = tile_start(tiling, i), last = i == tiling->count - 1;
        const Interval share = tile_share(tiling, i, scaling, length * factor);
        assert_int_equal(start % period, 0);
        assert_int_equal(share.start, covered);
        if (share.end == share.start)
            continue;
        assert_true(share.start >= (start + (i ? margin : 0)) * factor);
        assert_true(share.end <= (start + tiling->size - (last ? 0 : margin)) * factor);
        covered = share.end;
    }
    assert_int_equal(covered, length * factor);
}

static void tiles_cover_the_picture_once_and_keep_their_margins(void **state)
{
    (void)state;
    uint64_t seed = 4;
    for (int round = 0; round < 5000; round++) {
        const int length = random_int(&seed, 1, 900), margin = random_int(&seed, 0, 40);
        const int period = 1 << random_int(&seed, 0, 5), factor = random_int(&seed, 1, 4);
        const int size = 2 * margin + period + random_int(&seed, 0, 200);
        const Tiling fixed = tiling_fixed(length, size, margin, period);
        assert_int_equal(fixed.size, size);
        check_tiling(&fixed, length, margin, period, factor);

        const int limit = random_int(&seed, 1, 300);
        const Tiling even = tiling_even(length, limit, margin, period);
        assert_int_equal(even.length, length);
        assert_true(even.size < max_int(limit, 3 * margin + period) + period);
        check_tiling(&even, length, margin, period, factor);
    }
}

static void a_change_marks_its_block_alone(void **state)
{
    (void)state;
    uint64_t seed = 5;
    static uint8_t now[SIDE][4 * SIDE], before[SIDE][4 * SIDE], blocks[SIDE * SIDE];
    for (int round = 0; round < 500; round++) {
        const int width = random_int(&seed, 1, SIDE), height = random_int(&seed, 1, SIDE);
        const int size = random_int(&seed, 1, 2), step = size * random_int(&seed, 1, 2);
        const Plane plane = {now[0], sizeof now[0], width, height, size, step, 0, 255};
        Plane previous = plane;
        previous.data = before[0];
        ChangeMap map = change_map_for(width, height);
        map.blocks = blocks;
        assert_int_equal(changes_find(&map, &plane, &previous), 0);

        const int x = random_int(&seed, 0, width - 1), y = random_int(&seed, 0, height - 1);
        now[y][x * step + size - 1] = 1;
        assert_int_equal(changes_find(&map, &plane, &previous), 1);
        assert_true(changes_touch(&map, (Rect){x, y, 1, 1}));
        now[y][x * step + size - 1] = 0;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_keep_their_place),
        cmocka_unit_test(a_piece_equals_the_row_and_reads_only_its_footprint),
        cmocka_unit_test(tiles_cover_the_picture_once_and_keep_their_margins),
        cmocka_unit_test(a_change_marks_its_block_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
