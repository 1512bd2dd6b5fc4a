/* How the entries of a chain with labels are joined, and the pieces that it runs in.
 *
 * libavfilter finds the joins: it parses the chain, with `null` standing in for each entry that it
 * cannot run. A piece is then either a row of those own entries, or as much of libavfilter's as can
 * share one graph. No frame leaves a piece and comes back to it. */
#pragma once

#include "graph/chain.h"
#include "media/filter_graph.h"

enum { OPEN_END = -1 };

/* From an output of one entry to an input of another. */
typedef struct GraphWire {
    int from, to; /* the entries' places in the chain, or OPEN_END */
    int from_pad, to_pad;
    enum AVMediaType type;
    char *label; /* of an open end, without brackets; or NULL */
} GraphWire;

/* Zeroed, it is empty. */
typedef struct Wiring {
    const Chain *chain;
    GraphWire
        *wires; /* the open inputs, then the open outputs, each in FFmpeg's order; then the rest */
    int wire_count, input_count, output_count;
    int *pieces; /* for each entry, the first entry of its piece */
} Wiring;

/* The chain outlives the wiring. */
int wiring_find(Wiring *wiring, const Chain *chain, const GraphSettings *settings);

/* The open input whose frames, with their tags, end up on a wire; or OPEN_END. */
int wiring_main_input(const Wiring *wiring, int index);

/* For each wire, whether frames on it lead to this one. Free with av_free; NULL without memory. */
uint8_t *wiring_find_upstream(const Wiring *wiring, int index);

/* Writes a piece of libavfilter's in its syntax. Each wire is labelled with its number. */
void wiring_print_piece(AVBPrint *text, const Wiring *wiring, int piece);

void wiring_free(Wiring *wiring);
