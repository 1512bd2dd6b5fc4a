/* Each expectation waits in a heap with the best box that was free when it last looked. If that box
 * has been taken when its turn comes, it looks again. */
#include "detect/matching.h"

#include <math.h>

#include <libavutil/mem.h>

#include "base/error.h"
#include "detect/box_index.h"

/* Only a pile of nearly equal boxes reaches these limits, and there any pairing is as good as
 * another. A search then takes the best box so far, and an expectation stops waiting its turn. */
enum { MOST_BOXES_TRIED = 256, MOST_LOOKS = 16 };

typedef struct Claim {
    float overlap;
    int expectation, box;
    int looks;
} Claim;

typedef struct Matching {
    BoxSearch search; /* first, for its callback */
    BoxIndex index;
    const Box *boxes;
    Expectation *expected;
    float least_overlap;
    Claim *heap;
    int heap_size;

    /* Of the running search. */
    Claim best;
    float weight;
    int tried;
} Matching;

static void consider(BoxSearch *search, int position)
{
    Matching *self = (Matching *)search;
    Claim *best = &self->best;
    const float overlap = box_overlap(&search->query, &self->boxes[position]) * self->weight;
    if (overlap > best->overlap ||
        (overlap == best->overlap && (best->box < 0 || position < best->box))) {
        best->overlap = overlap;
        best->box = position;
    }
    search->least_overlap =
        ++self->tried < MOST_BOXES_TRIED ? best->overlap / self->weight : INFINITY;
}

static void search_near(Matching *self, const Box *query, float weight)
{
    self->search = (BoxSearch){*query, self->best.overlap / weight, consider};
    self->weight = weight;
    self->tried = 0;
    box_index_search(&self->index, &self->search);
}

/* The claim's `box` is -1 if no free box overlaps enough. */
static Claim look(Matching *self, int expectation, int earlier_looks)
{
    self->best = (Claim){self->least_overlap, expectation, -1, earlier_looks + 1};
    search_near(self, &self->expected[expectation].predicted, 1);
    search_near(self, &self->expected[expectation].last_seen, 0.5f);
    return self->best;
}

static bool goes_before(const Claim *a, const Claim *b)
{
    return a->overlap != b->overlap ? a->overlap > b->overlap : a->expectation < b->expectation;
}

/* Puts a claim in the heap's place `at`, or as far below it as it belongs. */
static void sink(Matching *self, int at, Claim claim)
{
    Claim *heap = self->heap;
    for (int child; (child = 2 * at + 1) < self->heap_size; at = child) {
        child += child + 1 < self->heap_size && goes_before(&heap[child + 1], &heap[child]);
        if (!goes_before(&heap[child], &claim))
            break;
        heap[at] = heap[child];
    }
    heap[at] = claim;
}

static void settle_claims(Matching *self)
{
    for (int i = self->heap_size / 2 - 1; i >= 0; i--)
        sink(self, i, self->heap[i]);
    while (self->heap_size) {
        Claim claim = self->heap[0];
        if (!box_index_holds(&self->index, claim.box)) {
            claim = look(self, claim.expectation, claim.looks);
            if (claim.box >= 0 && claim.looks < MOST_LOOKS) {
                sink(self, 0, claim);
                continue;
            }
        }
        self->expected[claim.expectation].match = claim.box;
        if (claim.box >= 0)
            box_index_remove(&self->index, claim.box);
        self->heap_size--;
        sink(self, 0, self->heap[self->heap_size]);
    }
}

int match_boxes(Expectation *expected, int expected_count, const Box *boxes, int box_count,
                bool by_class, float least_overlap, VinferError *error)
{
    for (int i = 0; i < expected_count; i++)
        expected[i].match = -1;
    if (!expected_count || !box_count)
        return VINFER_OK;
    Matching self = {.boxes = boxes, .expected = expected, .least_overlap = least_overlap};
    int status = box_index_build(&self.index, boxes, box_count, by_class, error);
    if (status >= 0 && !(self.heap = av_malloc_array(expected_count, sizeof *self.heap)))
        status = OUT_OF_MEMORY(error);
    for (int i = 0; status >= 0 && i < expected_count; i++) {
        const Claim claim = look(&self, i, 0);
        if (claim.box >= 0)
            self.heap[self.heap_size++] = claim;
    }
    if (status >= 0)
        settle_claims(&self);
    av_free(self.heap);
    box_index_free(&self.index);
    return status;
}
