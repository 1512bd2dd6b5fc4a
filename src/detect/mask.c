/* Marching squares. The planes are summed only at a lattice of nodes: the centres of their samples
 * inside the box, and the box's edges. An outline crosses the line between two nodes where the sum,
 * taken as linear, is zero. That is the edge of the mask as its makers get it by enlarging the sum
 * bilinearly, without the work of enlarging it. */
#include "detect/mask.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <libavutil/common.h>
#include <libavutil/mem.h>

#include "base/error.h"
#include "base/numbers.h"

/* The nodes along x or y. The first and the last are there twice: the outer ones are never part of
 * the mask, which closes every outline along the box's edge. */
typedef struct Nodes {
    float *at; /* in pixels of the input */
    int count;
    float samples_per_pixel;
    int samples;
} Nodes;

typedef struct Lattice {
    Nodes x, y;
    float *sums;
    bool *crossed; /* an outline has passed between this node and the one on its right */
    VinferPoint *points;
    int point_count;
} Lattice;

static bool place_nodes(Nodes *nodes, float low, float high, int input_size, int samples)
{
    *nodes = (Nodes){av_malloc_array((size_t)samples + 4, sizeof *nodes->at), 2,
                     (float)samples / (float)input_size, samples};
    if (!nodes->at)
        return false;
    nodes->at[0] = nodes->at[1] = low;
    for (int i = 0; i < samples; i++) {
        const float centre = ((float)i + 0.5f) / nodes->samples_per_pixel;
        if (centre > low && centre < high)
            nodes->at[nodes->count++] = centre;
    }
    nodes->at[nodes->count++] = high;
    nodes->at[nodes->count++] = high;
    return true;
}

/* A node lies `share` of the way from one sample to the next. */
typedef struct Between {
    int first, second;
    float share;
} Between;

static Between locate(const Nodes *nodes, int node)
{
    const float place =
        av_clipf(nodes->at[node] * nodes->samples_per_pixel - 0.5f, 0, (float)nodes->samples - 1);
    const int first = (int)place;
    return (Between){first, min_int(first + 1, nodes->samples - 1), place - (float)first};
}

static float mix(float a, float b, float share)
{
    return a + (b - a) * share;
}

/* Sums the samples from (left, top) on into `sums`, which has `width` by `height` zeros. */
static void sum_planes(float *restrict sums, const Mask *mask, int left, int top, int width,
                       int height)
{
    const MaskPlanes *planes = &mask->planes;
    for (int p = 0; p < planes->count; p++) {
        const float weight = mask->weights[p * mask->weight_stride];
        for (int y = 0; y < height; y++) {
            const float *row =
                planes->values + ((ptrdiff_t)p * planes->height + top + y) * planes->width + left;
            for (int x = 0; x < width; x++)
                sums[(ptrdiff_t)y * width + x] += weight * row[x];
        }
    }
}

static bool fill_lattice(Lattice *lattice, const Mask *mask)
{
    const Nodes *xs = &lattice->x, *ys = &lattice->y;
    const int left = locate(xs, 0).first, width = locate(xs, xs->count - 1).second - left + 1;
    const int top = locate(ys, 0).first, height = locate(ys, ys->count - 1).second - top + 1;
    float *sums = av_calloc((size_t)width * height, sizeof *sums);
    if (!sums)
        return false;
    sum_planes(sums, mask, left, top, width, height);
    for (int row = 1; row < ys->count - 1; row++) {
        const Between y = locate(ys, row);
        const float *above = sums + (ptrdiff_t)(y.first - top) * width;
        const float *below = sums + (ptrdiff_t)(y.second - top) * width;
        for (int column = 1; column < xs->count - 1; column++) {
            const Between x = locate(xs, column);
            const int a = x.first - left, b = x.second - left;
            const float sum =
                mix(mix(above[a], above[b], x.share), mix(below[a], below[b], x.share), y.share);
            lattice->sums[(ptrdiff_t)row * xs->count + column] = isfinite(sum) ? sum : 0;
        }
    }
    av_free(sums);
    return true;
}

typedef struct OutlineNode {
    int x, y;
} OutlineNode;

static ptrdiff_t index_of(const Lattice *lattice, OutlineNode node)
{
    return (ptrdiff_t)node.y * lattice->x.count + node.x;
}

static bool is_inside(const Lattice *lattice, OutlineNode node)
{
    return lattice->sums[index_of(lattice, node)] > 0;
}

static float cross_product(VinferPoint origin, VinferPoint a, VinferPoint b)
{
    return (a.x - origin.x) * (b.y - origin.y) - (a.y - origin.y) * (b.x - origin.x);
}

/* Leaves out a point that lies on a straight stretch, as along the box's edge. */
static void add_crossing(Lattice *lattice, OutlineNode in, OutlineNode out)
{
    const float high = lattice->sums[index_of(lattice, in)];
    const float share = high / (high - lattice->sums[index_of(lattice, out)]);
    const VinferPoint point = {mix(lattice->x.at[in.x], lattice->x.at[out.x], share),
                               mix(lattice->y.at[in.y], lattice->y.at[out.y], share), 1};
    const VinferPoint *end = lattice->points + lattice->point_count;
    if (lattice->point_count >= 2 && cross_product(end[-2], end[-1], point) == 0)
        lattice->point_count--;
    lattice->points[lattice->point_count++] = point;
}

/* Walks clockwise on screen, between a node of the mask on its right and one outside it on its
 * left. Parts that touch at a corner are one part. */
static void walk(Lattice *lattice, OutlineNode start)
{
    OutlineNode out = start, in = {start.x + 1, start.y};
    lattice->point_count = 0;
    do {
        add_crossing(lattice, in, out);
        if (in.x > out.x)
            lattice->crossed[index_of(lattice, out)] = true;
        const int dx = in.y - out.y, dy = out.x - in.x;
        const OutlineNode left = {out.x + dx, out.y + dy}, right = {in.x + dx, in.y + dy};
        if (is_inside(lattice, left)) {
            in = left;
        } else if (is_inside(lattice, right)) {
            in = right;
            out = left;
        } else {
            out = right;
        }
    } while (out.x != start.x || out.y != start.y || in.x != start.x + 1);
}

/* Negative for a hole, which the walk goes round the other way. */
static float enclosed_area(const VinferPoint *points, int count)
{
    float area = 0;
    for (int i = 2; i < count; i++)
        area += cross_product(points[0], points[i - 1], points[i]) / 2;
    return area;
}

static bool add_outlines(Lattice *lattice, ShapeList *shapes)
{
    const float speck = 1; /* in pixels of the input */
    for (OutlineNode node = {0, 1}; node.y < lattice->y.count - 1; node.y++) {
        for (node.x = 0; node.x < lattice->x.count - 1; node.x++) {
            if (is_inside(lattice, node) ||
                !is_inside(lattice, (OutlineNode){node.x + 1, node.y}) ||
                lattice->crossed[index_of(lattice, node)])
                continue;
            walk(lattice, node);
            if (enclosed_area(lattice->points, lattice->point_count) < speck)
                continue;
            VinferPoint *points =
                shape_list_add(shapes, VINFER_SHAPE_OUTLINE, lattice->point_count);
            if (!points)
                return false;
            memcpy(points, lattice->points, lattice->point_count * sizeof *points);
        }
    }
    return true;
}

static int compare_areas(const void *first, const void *second)
{
    const VinferShape *a = first, *b = second;
    const float keys[][2] = {
        {enclosed_area(b->points, b->count), enclosed_area(a->points, a->count)},
        {a->points->y, b->points->y},
        {a->points->x, b->points->x}};
    for (int i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return FFDIFFSIGN(keys[i][0], keys[i][1]);
    return 0;
}

static bool trace(Lattice *lattice, const Mask *mask, const Box *box, ShapeList *shapes)
{
    if (!place_nodes(&lattice->x, box->x0, box->x1, mask->input_width, mask->planes.width) ||
        !place_nodes(&lattice->y, box->y0, box->y1, mask->input_height, mask->planes.height))
        return false;
    const size_t nodes = (size_t)lattice->x.count * lattice->y.count;
    lattice->sums = av_calloc(nodes, sizeof *lattice->sums);
    lattice->crossed = av_calloc(nodes, sizeof *lattice->crossed);
    lattice->points = av_malloc_array(2 * nodes, sizeof *lattice->points);
    return lattice->sums && lattice->crossed && lattice->points && fill_lattice(lattice, mask) &&
           add_outlines(lattice, shapes);
}

int mask_trace(const Mask *mask, const Box *box, ShapeList *shapes, VinferError *error)
{
    const int first = shapes->count;
    Lattice lattice = {0};
    const bool traced = trace(&lattice, mask, box, shapes);
    av_free(lattice.x.at);
    av_free(lattice.y.at);
    av_free(lattice.sums);
    av_free(lattice.crossed);
    av_free(lattice.points);
    if (shapes->count > first)
        qsort(shapes->items + first, shapes->count - first, sizeof *shapes->items, compare_areas);
    return traced ? VINFER_OK : OUT_OF_MEMORY(error);
}
