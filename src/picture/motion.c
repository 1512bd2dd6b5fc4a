#include "picture/motion.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "picture/motion_loops.h"

enum {
    BORDER = 32, /* repeated samples round each level, which spare the comparisons any checks */
    LEVELS = 4,  /* each of half the size of the one before */
    REACH = 3,   /* on the smallest level, every vector up to this long is tried */
    MAX_STEPS = 8,
    STRAY_COST = 24, /* for each pixel by which a vector leaves what the level above found */
};

typedef struct Vector {
    int x, y;
} Vector;

/* A vector with its fraction of a pixel. */
typedef struct Shift {
    float x, y;
} Shift;

/* Both frames at one size in 8 bits, and the motion of each block. */
typedef struct Level {
    int width, height, columns, rows;
    ptrdiff_t stride;
    uint8_t *middle, *neighbour; /* at the first sample inside the border */
    Vector *vectors;
} Level;

static int clamp(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

static float limit(float value, float most)
{
    return value < -most ? -most : value > most ? most : value;
}

static int blocks_in(int side)
{
    return (side + BLOCK - 1) / BLOCK;
}

/* Lays the levels out in `memory`, if there is any, and gives the bytes that they take. */
static size_t lay_out(Level levels[LEVELS], int width, int height, uint8_t *memory)
{
    size_t used = 0;
    for (Level *level = levels; level < levels + LEVELS; level++) {
        *level = (Level){width, height, blocks_in(width), blocks_in(height),
                         .stride = (width + 2 * BORDER + 15) & ~15};
        const size_t samples = (size_t)level->stride * (height + 2 * BORDER);
        if (memory) {
            level->middle = memory + used + BORDER * level->stride + BORDER;
            level->neighbour = level->middle + samples;
            level->vectors = (Vector *)(memory + used + 2 * samples);
        }
        used += 2 * samples + sizeof(Vector) * level->columns * level->rows;
        width = (width + 1) / 2;
        height = (height + 1) / 2;
    }
    return used;
}

static inline float sample_at(const Plane *plane, const uint8_t *at)
{
    if (plane->size == 1)
        return *at;
    if (plane->size == 2) {
        uint16_t word;
        memcpy(&word, at, sizeof word);
        return (float)(word >> plane->shift);
    }
    float value;
    memcpy(&value, at, sizeof value);
    return value;
}

/* The nearest code from 0 to `max`; 0 for NaN. */
static inline int to_code(float value, float max)
{
    const float raised = value > 0 ? value : 0;
    return (int)((raised < max ? raised : max) + 0.5f);
}

static inline void set_sample(const Plane *plane, uint8_t *at, float value)
{
    if (plane->size == 1)
        *at = (uint8_t)to_code(value, plane->max);
    else if (plane->size == 2)
        memcpy(at, &(uint16_t){(uint16_t)(to_code(value, plane->max) << plane->shift)}, 2);
    else
        memcpy(at, &value, sizeof value);
}

static void repeat_edges(const Level *level, uint8_t *samples)
{
    for (int y = 0; y < level->height; y++) {
        uint8_t *row = samples + y * level->stride;
        memset(row - BORDER, row[0], BORDER);
        memset(row + level->width, row[level->width - 1], BORDER);
    }
    uint8_t *top = samples - BORDER, *bottom = top + (level->height - 1) * level->stride;
    for (int y = 1; y <= BORDER; y++) {
        memcpy(top - y * level->stride, top, level->width + 2 * BORDER);
        memcpy(bottom + y * level->stride, bottom, level->width + 2 * BORDER);
    }
}

static void fill_first(const Level *level, uint8_t *samples, const Plane *plane)
{
    const float gain = 255 / plane->max;
    for (int y = 0; y < level->height; y++) {
        uint8_t *row = samples + y * level->stride;
        if (plane->step == 1)
            memcpy(row, plane_at(plane, 0, y), level->width);
        else
            for (int x = 0; x < level->width; x++)
                row[x] = (uint8_t)to_code(gain * sample_at(plane, plane_at(plane, x, y)), 255);
    }
    repeat_edges(level, samples);
}

static void fill_halved(const Level *level, uint8_t *samples, const uint8_t *larger)
{
    enum { RUN = BORDER / 2 };
    const int width = level->width;
    for (int y = 0; y < level->height; y++) {
        uint8_t *row = samples + y * level->stride;
        const uint8_t *a = larger + level[-1].stride * 2 * y, *b = a + level[-1].stride;
        /* Runs of a fixed length become vector code. The border takes what is too much. */
        for (int done = 0; done < width; done += RUN, row += RUN, a += 2L * RUN, b += 2L * RUN) {
            uint8_t run[RUN];
            for (ptrdiff_t x = 0; x < RUN; x++)
                run[x] = (uint8_t)((a[2 * x] + a[2 * x + 1] + b[2 * x] + b[2 * x + 1] + 2) >> 2);
            memcpy(row, run, RUN);
        }
    }
    repeat_edges(level, samples);
}

/* With its rows end to end, a window is compared in one loop, which becomes vector code. */
static inline void gather(uint8_t window[AREA], const uint8_t *corner, ptrdiff_t stride)
{
#pragma GCC unroll 16
    for (ptrdiff_t y = 0; y < WINDOW; y++)
        memcpy(window + y * WINDOW, corner + y * stride, WINDOW);
}

/* The search for one block. */
typedef struct MotionSearch {
    uint8_t middle[AREA];
    const uint8_t *neighbour; /* the window's corner, unmoved */
    ptrdiff_t stride;
    Vector low, high; /* keep the window, and a pixel round it, inside the border */
    Vector expected, best;
    int cost;
} MotionSearch;

static void search_init(MotionSearch *search, const Level *level, int column, int row)
{
    const int x = column * BLOCK - (WINDOW - BLOCK) / 2, y = row * BLOCK - (WINDOW - BLOCK) / 2;
    const int spare = BORDER - WINDOW - 1;
    gather(search->middle, level->middle + y * level->stride + x, level->stride);
    search->neighbour = level->neighbour + y * level->stride + x;
    search->stride = level->stride;
    search->low = (Vector){-spare - x, -spare - y};
    search->high = (Vector){level->width + spare - x, level->height + spare - y};
    search->expected = search->best = (Vector){0, 0};
    search->cost = INT32_MAX;
}

static int absolute_error(const MotionSearch *search, Vector vector)
{
    uint8_t moved[AREA];
    gather(moved, search->neighbour + vector.y * search->stride + vector.x, search->stride);
    int sum = 0;
#pragma GCC unroll 16
    for (int i = 0; i < AREA; i++)
        sum += abs(search->middle[i] - moved[i]);
    return sum;
}

/* As MotionLoops.survey. */
static void survey_portably(int errors[3][3], const uint8_t middle[AREA], const uint8_t *corner,
                            ptrdiff_t stride)
{
    for (int y = 0; y < 3; y++)
        for (int x = 0; x < 3; x++) {
            uint8_t moved[AREA];
            gather(moved, corner + y * stride + x, stride);
            int sum = 0;
            for (int i = 0; i < AREA; i++) {
                const int16_t difference = (int16_t)(middle[i] - moved[i]);
                sum += difference * difference;
            }
            errors[y][x] = sum;
        }
}

static bool same(Vector a, Vector b)
{
    return a.x == b.x && a.y == b.y;
}

static void try_vector(MotionSearch *search, int x, int y)
{
    const Vector vector = {clamp(x, search->low.x, search->high.x),
                           clamp(y, search->low.y, search->high.y)};
    if (search->cost != INT32_MAX && same(vector, search->best))
        return;
    const int stray = abs(vector.x - search->expected.x) + abs(vector.y - search->expected.y);
    const int cost = absolute_error(search, vector) + STRAY_COST * clamp(stray, 0, 8);
    if (cost < search->cost) {
        search->cost = cost;
        search->best = vector;
    }
}

static Vector vector_at(const Level *level, int column, int row)
{
    return level->vectors[clamp(row, 0, level->rows - 1) * level->columns +
                          clamp(column, 0, level->columns - 1)];
}

/* Starts from the best of the vectors found nearby, and walks downhill. */
static Vector find_vector(const Level *level, const Level *smaller, int column, int row)
{
    MotionSearch search;
    search_init(&search, level, column, row);
    if (smaller) {
        for (int i = 0; i < 4; i++) {
            const int dx = i & 1 ? column % 2 * 2 - 1 : 0, dy = i & 2 ? row % 2 * 2 - 1 : 0;
            const Vector half = vector_at(smaller, column / 2 + dx, row / 2 + dy);
            if (i == 0)
                search.expected = (Vector){2 * half.x, 2 * half.y};
            try_vector(&search, 2 * half.x, 2 * half.y);
        }
        try_vector(&search, 0, 0);
    } else {
        for (int y = -REACH; y <= REACH; y++)
            for (int x = -REACH; x <= REACH; x++)
                try_vector(&search, x, y);
    }
    const Vector *here = level->vectors + (ptrdiff_t)row * level->columns + column;
    if (column)
        try_vector(&search, here[-1].x, here[-1].y);
    if (row)
        try_vector(&search, here[-level->columns].x, here[-level->columns].y);

    for (int step = 0; step < MAX_STEPS; step++) {
        const Vector from = search.best;
        try_vector(&search, from.x - 1, from.y);
        try_vector(&search, from.x + 1, from.y);
        try_vector(&search, from.x, from.y - 1);
        try_vector(&search, from.x, from.y + 1);
        if (same(from, search.best))
            break;
    }
    return search.best;
}

/* Adds the fraction of a pixel: the bottom of a bowl fitted to the errors round the vector. The
 * worse the match, the steeper the bowl is taken to be, so that noise alone moves nothing. */
static Shift refine(const Level *level, int column, int row, const MotionLoops *fast)
{
    MotionSearch search;
    search_init(&search, level, column, row);
    search.best = vector_at(level, column, row);
    const Shift whole = {(float)search.best.x, (float)search.best.y};
    int errors[3][3];
    (fast ? fast->survey : survey_portably)(
        errors, search.middle,
        search.neighbour + (search.best.y - 1) * search.stride + search.best.x - 1, search.stride);
    if (!errors[1][1])
        return whole;
    const float centre = (float)errors[1][1];
    const float left = (float)errors[1][0], right = (float)errors[1][2];
    const float up = (float)errors[0][1], down = (float)errors[2][1];
    const float falling = (float)(errors[0][0] + errors[2][2]);
    const float rising = (float)(errors[2][0] + errors[0][2]);
    const float xx = (left + right > 2 * centre ? left + right - 2 * centre : 0) + centre / 4;
    const float yy = (up + down > 2 * centre ? up + down - 2 * centre : 0) + centre / 4;
    const float xy = limit((falling - rising) / 4, 0.9f * sqrtf(xx * yy));
    const float x = (left - right) / 2, y = (up - down) / 2, determinant = xx * yy - xy * xy;
    return (Shift){whole.x + limit((yy * x - xy * y) / determinant, 0.75f),
                   whole.y + limit((xx * y - xy * x) / determinant, 0.75f)};
}

/* The weights of a sharp bicubic filter at `position`, and the first sample that they weigh. */
static inline int cubic_taps(float weights[TAPS], float position)
{
    const int whole = (int)position - (position < (float)(int)position);
    const float t = position - (float)whole, s = 1 - t, a = -0.75f;
    weights[0] = a * t * s * s;
    weights[1] = ((a + 2) * t - (a + 3)) * t * t + 1;
    weights[3] = a * s * t * t;
    weights[2] = 1 - weights[0] - weights[1] - weights[3];
    return whole - 1;
}

static void move_portably(const Plane *to, const Plane *from, const BlockMove *move)
{
    const Rect block = move->block;
    float narrow[BLOCK + TAPS - 1][BLOCK];
    for (int y = 0; y < block.height + TAPS - 1; y++) {
        const int row = clamp(move->top + y, 0, from->height - 1);
        float line[BLOCK + TAPS - 1];
        for (int x = 0; x < BLOCK + TAPS - 1; x++)
            line[x] =
                sample_at(from, plane_at(from, clamp(move->left + x, 0, from->width - 1), row));
        for (int x = 0; x < BLOCK; x++)
            narrow[y][x] = move->across[0] * line[x] + move->across[1] * line[x + 1] +
                           move->across[2] * line[x + 2] + move->across[3] * line[x + 3];
    }
    for (int y = 0; y < block.height; y++)
        for (int x = 0; x < block.width; x++)
            set_sample(to, plane_at(to, block.x + x, block.y + y),
                       move->down[0] * narrow[y][x] + move->down[1] * narrow[y + 1][x] +
                           move->down[2] * narrow[y + 2][x] + move->down[3] * narrow[y + 3][x]);
}

static bool suits_loops(const Plane *plane)
{
    return plane->size <= 2 && plane_is_array(plane);
}

static bool is_inside(const BlockMove *move, const Plane *from)
{
    return move->left >= 0 && move->left + BLOCK + TAPS - 1 <= from->width && move->top >= 0 &&
           move->top + move->block.height + TAPS - 1 <= from->height &&
           (move->block.width == BLOCK || move->block.width == BLOCK / 2);
}

/* By how many halvings a component's side is shorter than the picture's. */
static int subsampling(int side, int full_side)
{
    int shift = 0;
    while (((full_side - 1) >> shift) + 1 > side)
        shift++;
    return shift;
}

static void move_plane(const Plane to, const Plane from, const Level *level, const Shift *shifts,
                       const MotionLoops *fast)
{
    const int sx = subsampling(to.width, level->width), sy = subsampling(to.height, level->height);
    const float across = 1 / (float)(1 << sx), down = 1 / (float)(1 << sy);
    const bool may_be_fast = fast && suits_loops(&to) && suits_loops(&from);
    for (int row = 0; row < level->rows; row++)
        for (int column = 0; column < level->columns; column++, shifts++) {
            BlockMove move;
            const int x = column * BLOCK >> sx, y = row * BLOCK >> sy;
            move.block = (Rect){x, y, clamp(to.width - x, 0, BLOCK >> sx),
                                clamp(to.height - y, 0, BLOCK >> sy)};
            move.left = x + cubic_taps(move.across, shifts->x * across);
            move.top = y + cubic_taps(move.down, shifts->y * down);
            (may_be_fast && is_inside(&move, &from) ? fast->move : move_portably)(&to, &from,
                                                                                  &move);
        }
}

static size_t shifts_size(int width, int height)
{
    return sizeof(Shift) * blocks_in(width) * blocks_in(height);
}

size_t motion_memory(int width, int height)
{
    Level levels[LEVELS];
    return shifts_size(width, height) + lay_out(levels, width, height, NULL);
}

bool motion_align(const Picture *aligned, const Picture *neighbour, const Picture *middle,
                  int guide)
{
    const Plane *plane = &middle->planes[guide];
    Shift *shifts = malloc(motion_memory(plane->width, plane->height));
    if (!shifts)
        return false;
    Level levels[LEVELS];
    lay_out(levels, plane->width, plane->height,
            (uint8_t *)shifts + shifts_size(plane->width, plane->height));
    fill_first(levels, levels->middle, plane);
    fill_first(levels, levels->neighbour, &neighbour->planes[guide]);
    for (Level *level = levels + 1; level < levels + LEVELS; level++) {
        fill_halved(level, level->middle, level[-1].middle);
        fill_halved(level, level->neighbour, level[-1].neighbour);
    }

    for (int i = LEVELS - 1; i >= 0; i--) {
        const Level *level = &levels[i], *smaller = i + 1 < LEVELS ? level + 1 : NULL;
        for (int row = 0; row < level->rows; row++)
            for (int column = 0; column < level->columns; column++)
                level->vectors[row * level->columns + column] =
                    find_vector(level, smaller, column, row);
    }

    const MotionLoops *fast = motion_loops();
    for (int row = 0; row < levels->rows; row++)
        for (int column = 0; column < levels->columns; column++)
            shifts[row * levels->columns + column] = refine(levels, column, row, fast);
    for (int c = 0; c < aligned->count; c++)
        move_plane(aligned->planes[c], neighbour->planes[c], levels, shifts, fast);
    free(shifts);
    return true;
}
