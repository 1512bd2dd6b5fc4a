#include "detect/box_index.h"

#include <math.h>
#include <stdlib.h>

#include <libavutil/common.h>
#include <libavutil/mem.h>

#include "base/error.h"

enum { X0, Y0, X1, Y1, EDGES };
enum { LEAF_SIZE = 8 };

typedef struct IndexEntry {
    float edges[EDGES];
    int class_id;
    int position;
    double order; /* what the entries of a node are sorted by, while the tree is built */
    bool removed;
} IndexEntry;

typedef struct IndexNode {
    float low[EDGES], high[EDGES];
    float least_area, most_area;
    int low_class, high_class;
    int remaining; /* entries that are not removed */
} IndexNode;

/* A node and its entries. The root is node 1, and the children of node n are 2n and 2n + 1. */
typedef struct Branch {
    size_t node;
    int first, count;
} Branch;

static Branch half_of(Branch branch, int which)
{
    const int half = branch.count / 2;
    return which ? (Branch){2 * branch.node + 1, branch.first + half, branch.count - half}
                 : (Branch){2 * branch.node, branch.first, half};
}

static float area(float x0, float y0, float x1, float y1)
{
    return FFMAX(x1 - x0, 0) * FFMAX(y1 - y0, 0);
}

static IndexNode summarise(const IndexEntry *entries, int count)
{
    IndexNode node = {.remaining = count};
    for (int i = 0; i < count; i++) {
        const float *edges = entries[i].edges;
        for (int e = 0; e < EDGES; e++) {
            node.low[e] = i ? FFMIN(node.low[e], edges[e]) : edges[e];
            node.high[e] = i ? FFMAX(node.high[e], edges[e]) : edges[e];
        }
        const float size = area(edges[X0], edges[Y0], edges[X1], edges[Y1]);
        node.least_area = i ? FFMIN(node.least_area, size) : size;
        node.most_area = FFMAX(node.most_area, size);
        node.low_class = i ? FFMIN(node.low_class, entries[i].class_id) : entries[i].class_id;
        node.high_class = FFMAX(node.high_class, entries[i].class_id);
    }
    return node;
}

static int compare_entries(const void *first, const void *second)
{
    const IndexEntry *a = first, *b = second;
    return a->order != b->order ? FFDIFFSIGN(a->order, b->order) : a->position - b->position;
}

/* Splits by class where that is searched by, and then along the edge that varies most. */
static void build(BoxIndex *index, Branch branch)
{
    IndexEntry *entries = index->entries + branch.first;
    const IndexNode node = index->nodes[branch.node] = summarise(entries, branch.count);
    if (branch.count <= LEAF_SIZE)
        return;
    int widest = 0;
    for (int e = 1; e < EDGES; e++)
        if (node.high[e] - node.low[e] > node.high[widest] - node.low[widest])
            widest = e;
    const bool by_class = index->by_class && node.low_class != node.high_class;
    for (int i = 0; i < branch.count; i++)
        entries[i].order = by_class ? (double)entries[i].class_id : entries[i].edges[widest];
    qsort(entries, branch.count, sizeof *entries, compare_entries);
    build(index, half_of(branch, 0));
    build(index, half_of(branch, 1));
}

int box_index_build(BoxIndex *index, const Box *boxes, int count, bool by_class, VinferError *error)
{
    size_t nodes = 2;
    for (int most = count; most > LEAF_SIZE; most -= most / 2)
        nodes *= 2;
    *index = (BoxIndex){
        .entries = av_malloc_array(count, sizeof *index->entries),
        .nodes = av_malloc_array(nodes, sizeof *index->nodes),
        .places = av_malloc_array(count, sizeof *index->places),
        .count = count,
        .by_class = by_class,
    };
    if (!index->entries || !index->nodes || !index->places)
        return OUT_OF_MEMORY(error);
    for (int i = 0; i < count; i++) {
        const Box *box = &boxes[i];
        index->entries[i] =
            (IndexEntry){{box->x0, box->y0, box->x1, box->y1}, box->class_id, .position = i};
    }
    build(index, (Branch){1, 0, count});
    for (int i = 0; i < count; i++)
        index->places[index->entries[i].position] = i;
    return VINFER_OK;
}

void box_index_free(BoxIndex *index)
{
    av_free(index->entries);
    av_free(index->nodes);
    av_free(index->places);
    *index = (BoxIndex){0};
}

bool box_index_holds(const BoxIndex *index, int position)
{
    return !index->entries[index->places[position]].removed;
}

void box_index_remove(BoxIndex *index, int position)
{
    if (!box_index_holds(index, position))
        return;
    const int place = index->places[position];
    index->entries[place].removed = true;
    for (Branch branch = {1, 0, index->count};;) {
        index->nodes[branch.node].remaining--;
        if (branch.count <= LEAF_SIZE)
            break;
        branch = half_of(branch, place >= half_of(branch, 1).first);
    }
}

static float shared_area(const Box *box, float x0, float y0, float x1, float y1)
{
    return area(FFMAX(box->x0, x0), FFMAX(box->y0, y0), FFMIN(box->x1, x1), FFMIN(box->y1, y1));
}

/* No box of the node overlaps the query more. Each lies inside the node's outermost edges, which
 * limits the intersection, and covers what is inside its innermost, which the union must hold. */
static float most_overlap(const BoxIndex *index, const IndexNode *node, const Box *query)
{
    if (!node->remaining || (index->by_class && (query->class_id < node->low_class ||
                                                 query->class_id > node->high_class)))
        return 0;
    const float *low = node->low, *high = node->high;
    const float shared =
        fminf(shared_area(query, low[X0], low[Y0], high[X1], high[Y1]), node->most_area);
    const float core_outside = area(high[X0], high[Y0], low[X1], low[Y1]) -
                               shared_area(query, high[X0], high[Y0], low[X1], low[Y1]);
    const float outside = fmaxf(core_outside, node->least_area - shared);
    return shared > 0 ? shared / (area(query->x0, query->y0, query->x1, query->y1) + outside) : 0;
}

static bool is_promising(const BoxSearch *search, float most)
{
    const float rounding = 1.0001f;
    return most > 0 && most * rounding >= search->least_overlap && search->least_overlap <= 1;
}

static void search_branch(const BoxIndex *index, Branch branch, BoxSearch *search)
{
    if (branch.count <= LEAF_SIZE) {
        for (int i = 0; i < branch.count; i++) {
            const IndexEntry *entry = &index->entries[branch.first + i];
            const Box box = {entry->edges[X0], entry->edges[Y0], entry->edges[X1],
                             .y1 = entry->edges[Y1]};
            if (!entry->removed &&
                (!index->by_class || entry->class_id == search->query.class_id) &&
                is_promising(search, box_overlap(&box, &search->query)))
                search->found(search, entry->position);
        }
        return;
    }
    float most[2];
    for (int i = 0; i < 2; i++)
        most[i] = most_overlap(index, &index->nodes[half_of(branch, i).node], &search->query);
    const int better = most[1] > most[0];
    if (is_promising(search, most[better]))
        search_branch(index, half_of(branch, better), search);
    if (is_promising(search, most[!better]))
        search_branch(index, half_of(branch, !better), search);
}

void box_index_search(const BoxIndex *index, BoxSearch *search)
{
    search_branch(index, (Branch){1, 0, index->count}, search);
}
