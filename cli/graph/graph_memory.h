/* What libavfilter's filters remember of earlier frames, for those that can run in segments. */
#pragma once

#include <libavfilter/avfilter.h>

#include "graph/chain.h"
#include "graph/course.h"

/* A deinterlacer or fieldmatch looks at the frame before. The second field of that frame may belong
 * to the segment too, hence two. */
enum { FIELD_FILTER_LEAD = 2 };

/* Of one graph. Zeroed, it remembers nothing. */
typedef struct GraphMemory {
    int frames;       /* of lead, for the filters that work on fields */
    int rate_changes; /* how many fps filters there are */
    int64_t period;   /* the longest of theirs, once the graph has been open */
    int cycle;        /* of a decimate filter that is alone in the graph; else 0 */
    int needs_whole_stream;
} GraphMemory;

/* Whether this filter looks at other frames, in a way that is known here. */
int graph_memory_knows(const char *filter);

/* Of `count` entries, how many the first graph should hold so that decimate has one to itself. */
int graph_memory_limit(const ChainEntry *entries, int count);

int graph_memory_of(GraphMemory *memory, const ChainEntry *entries, int count);
void graph_memory_measure(GraphMemory *memory, const AVFilterGraph *graph);

/* Turns the lead of the graph's output into that of its input. */
void graph_memory_add_lead(const GraphMemory *memory, int input_is_even, Lead *lead);
