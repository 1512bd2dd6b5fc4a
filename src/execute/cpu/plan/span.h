/* Ranges of rows or of columns, and how those of a step depend on those of its inputs. The planner
 * works backwards through these, from a piece of the output to all that it needs. */
#pragma once

#include <stdbool.h>

#include "base/numbers.h"
#include "model/graph/graph.h"

typedef struct Span {
    int begin, end; /* half-open */
} Span;

/* How a step's rows, or its columns, relate to those of its inputs. */
typedef struct Mapping {
    int size;
    int up, down; /* size grows by `up` or shrinks by `down` */
    int before;   /* position i starts at the inputs' i - before... */
    int reach;    /* ...and takes this many more */
    int group;    /* positions are made this many at a time... */
    int anchor;   /* ...and one group starts here */
} Mapping;

static inline int span_length(Span span)
{
    return span.end - span.begin;
}

/* An empty span adds nothing. */
Span span_union(Span a, Span b);

/* Widens a span to whole groups, which may pass the edges. */
Span mapping_groups(const Mapping *mapping, Span span);

/* The inputs' positions that go into a span, padding included. */
Span mapping_inputs(const Mapping *mapping, Span span);

/* The position inside a picture of `size` that stands for `position`; -1 for a zero. */
int fold_position(int position, int size, PadMode mode);

/* The least span inside the picture that holds all that a span folds to. Never empty. */
Span fold_span(Span span, int size, PadMode mode);
