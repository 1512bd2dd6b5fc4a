#include "stream/cuts.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"

enum {
    SMALLEST_CELL = 4, /* pixels on the side of a thumbnail's sample */
    PAIRS_READ = 3,    /* of rows, in each cell */
    BLOCK = 6,         /* samples on the side of a block that moves as one */
    SEARCH = 6,        /* samples that it may move */
    /* Contrast, in 8-bit codes, that every picture is taken to have beyond its own. It keeps a
     * faint change in a flat picture from counting as a cut. */
    CONTRAST_FLOOR = 16,
};

/* A fade or a flicker shifts every sample alike, which counts for this much of other changes. */
static const float shift_weight = 0.15f;

static float mean_of_row(const Plane *plane, int left, int y, int width)
{
    float values[SPAN], sum = 0;
    plane_read(plane, left, y, width, values, (Affine){255 / plane->max, 0});
    for (int i = 0; i < width; i++)
        sum += values[i];
    return sum / (float)width;
}

/* Fills a row of samples, and gives the sum of their noise. A cell's even and odd rows show nearly
 * the same thing, so half their difference is about the noise in their mean. */
static float reduce_row(uint8_t *samples, int count, const Plane *plane, int top, int bottom)
{
    const int pairs = clamp_int((bottom - top) / 2, 1, PAIRS_READ);
    float noise = 0;
    for (int cell = 0; cell < count; cell++) {
        const int left = cell * plane->width / count;
        const int width = clamp_int((cell + 1) * plane->width / count - left, 1, SPAN);
        float halves[2] = {0};
        for (int pair = 0; pair < pairs; pair++)
            for (int half = 0; half < 2; half++) {
                const int y = min_int(top + pair * (bottom - top) / pairs + half, bottom - 1);
                halves[half] += mean_of_row(plane, left, y, width) / (float)(2 * pairs);
            }
        samples[cell] = (uint8_t)(fminf(fmaxf(halves[0] + halves[1], 0), 255) + 0.5f);
        noise += fabsf(halves[0] - halves[1]);
    }
    return noise;
}

static void reduce(Thumbnail *thumbnail, const Picture *picture)
{
    thumbnail->width = clamp_int(picture->planes[0].width / SMALLEST_CELL, 1, THUMBNAIL_WIDTH);
    thumbnail->height = clamp_int(picture->planes[0].height / SMALLEST_CELL, 1, THUMBNAIL_HEIGHT);
    thumbnail->components = picture->count < THUMBNAIL_COMPONENTS ? 1 : THUMBNAIL_COMPONENTS;
    float noise = 0;
    for (int c = 0; c < thumbnail->components; c++) {
        const Plane *plane = &picture->planes[c];
        for (int row = 0; row < thumbnail->height; row++) {
            const int top = row * plane->height / thumbnail->height;
            noise += reduce_row(thumbnail->samples[c][row], thumbnail->width, plane, top,
                                max_int((row + 1) * plane->height / thumbnail->height, top + 1));
        }
    }
    thumbnail->noise = noise / (float)(thumbnail->width * thumbnail->height);
}

/* A component's mean, and its samples' mean distance from that. */
static float contrast_of(const Thumbnail *thumbnail, int component, int *mean)
{
    const int count = thumbnail->width * thumbnail->height;
    int sum = count / 2, distance = 0;
    for (int y = 0; y < thumbnail->height; y++)
        for (int x = 0; x < thumbnail->width; x++)
            sum += thumbnail->samples[component][y][x];
    *mean = sum / count;
    for (int y = 0; y < thumbnail->height; y++)
        for (int x = 0; x < thumbnail->width; x++)
            distance += abs(thumbnail->samples[component][y][x] - *mean);
    return (float)distance / (float)count;
}

typedef struct ThumbnailPair {
    const Thumbnail *now, *before;
    int shifts[THUMBNAIL_COMPONENTS]; /* of the mean, from before to now */
} ThumbnailPair;

/* Gives up once it is past `limit`. */
static int block_difference(const ThumbnailPair *comparison, Rect block, int right, int down,
                            int limit)
{
    int sum = 0;
    for (int c = 0; c < comparison->now->components && sum < limit; c++)
        for (int y = block.y; y < block.y + block.height; y++) {
            const uint8_t *now = &comparison->now->samples[c][y][block.x];
            const uint8_t *before = &comparison->before->samples[c][y + down][block.x + right];
            for (int x = 0; x < block.width; x++)
                sum += abs(now[x] - before[x] - comparison->shifts[c]);
        }
    return sum;
}

/* The mean difference that is left when each block may move by up to `search` samples. */
static float unexplained(const ThumbnailPair *comparison, int search)
{
    const int width = comparison->now->width, height = comparison->now->height;
    int total = 0;
    for (int y = 0; y < height; y += BLOCK)
        for (int x = 0; x < width; x += BLOCK) {
            const Rect block = {x, y, min_int(BLOCK, width - x), min_int(BLOCK, height - y)};
            int best = block_difference(comparison, block, 0, 0, INT32_MAX);
            for (int down = -min_int(search, y); down <= min_int(search, height - y - block.height);
                 down++)
                for (int right = -min_int(search, x);
                     right <= min_int(search, width - x - block.width); right++)
                    best = min_int(best, block_difference(comparison, block, right, down, best));
            total += best;
        }
    return (float)total / (float)(width * height);
}

static bool differ(const Thumbnail *now, const Thumbnail *before, float threshold)
{
    ThumbnailPair comparison = {now, before, {0}};
    float contrast = CONTRAST_FLOOR, shift = 0;
    for (int c = 0; c < now->components; c++) {
        int mean, earlier_mean;
        contrast += (contrast_of(now, c, &mean) + contrast_of(before, c, &earlier_mean)) / 2;
        comparison.shifts[c] = mean - earlier_mean;
        shift += shift_weight * (float)abs(mean - earlier_mean);
    }
    /* Most frames are settled without the search, which can only lower the difference. */
    const float allowed = threshold * contrast + hypotf(now->noise, before->noise) - shift;
    return unexplained(&comparison, 0) > allowed &&
           unexplained(&comparison, max_int(SEARCH * now->width / THUMBNAIL_WIDTH, 2)) > allowed;
}

bool cut_finder_next(CutFinder *finder, const Picture *picture, float threshold)
{
    if (threshold <= 0) {
        const bool is_first = !finder->last.width;
        finder->last.width = 1;
        return is_first;
    }
    const Thumbnail before = finder->last, *now = &finder->last;
    reduce(&finder->last, picture);
    return now->width != before.width || now->height != before.height ||
           now->components != before.components || differ(now, &before, threshold);
}
