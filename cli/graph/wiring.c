#include "graph/wiring.h"

#include <libavutil/avstring.h>
#include <libavutil/mem.h>

#include "base/message.h"
#include "graph/check.h"

/* ---- The wires ---- */

static int print_with_stand_ins(AVBPrint *text, const Chain *chain)
{
    for (int i = 0; i < chain->count; i++) {
        ChainEntry entry = chain->entries[i];
        if (entry_is_own(&entry))
            entry = (ChainEntry){"null", .inputs = entry.inputs, .outputs = entry.outputs};
        TRY(check_entry(&entry));
        chain_print(text, &entry, 1);
        if (i + 1 < chain->count)
            av_bprint_chars(text, chain->entries[i].separator, 1);
    }
    return av_bprint_is_complete(text) ? STATUS_OK : OUT_OF_MEMORY();
}

/* libavfilter makes its filters in the order of the text. */
static int place_of(const AVFilterContext *filter)
{
    int place = 0;
    while (filter->graph->filters[place] != filter)
        place++;
    return place;
}

static int add_wire(Wiring *wiring, GraphWire wire, const char *label)
{
    GraphWire *added = av_dynarray2_add((void **)&wiring->wires, &wiring->wire_count, sizeof wire,
                                        (const uint8_t *)&wire);
    return added && (!label || (added->label = av_strdup(label))) ? STATUS_OK : OUT_OF_MEMORY();
}

static int add_open_ends(Wiring *wiring, const GraphEnds *ends)
{
    for (const AVFilterInOut *end = ends->inputs; end; end = end->next, wiring->input_count++) {
        const GraphWire wire = {
            OPEN_END, place_of(end->filter_ctx), .to_pad = end->pad_idx,
            .type = avfilter_pad_get_type(end->filter_ctx->input_pads, end->pad_idx)};
        TRY(add_wire(wiring, wire, end->name));
    }
    for (const AVFilterInOut *end = ends->outputs; end; end = end->next, wiring->output_count++) {
        const GraphWire wire = {
            place_of(end->filter_ctx), OPEN_END, .from_pad = end->pad_idx,
            .type = avfilter_pad_get_type(end->filter_ctx->output_pads, end->pad_idx)};
        TRY(add_wire(wiring, wire, end->name));
    }
    return STATUS_OK;
}

static int add_links(Wiring *wiring, const AVFilterGraph *graph)
{
    for (int from = 0; from < (int)graph->nb_filters; from++) {
        for (int pad = 0; pad < (int)graph->filters[from]->nb_outputs; pad++) {
            const AVFilterLink *link = graph->filters[from]->outputs[pad];
            if (!link)
                continue;
            GraphWire wire = {from, place_of(link->dst), .from_pad = pad, .type = link->type};
            while (link->dst->inputs[wire.to_pad] != link)
                wire.to_pad++;
            TRY(add_wire(wiring, wire, NULL));
        }
    }
    return STATUS_OK;
}

static int find_wires(Wiring *wiring, GraphSettings settings)
{
    AVBPrint text, shown;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_bprint_init(&shown, 0, AV_BPRINT_SIZE_AUTOMATIC);
    chain_print(&shown, wiring->chain->entries, wiring->chain->count);
    AVFilterGraph *graph = NULL;
    GraphEnds ends = {0};
    int status = print_with_stand_ins(&text, wiring->chain);
    settings.text = text.str;
    settings.threads = 1;
    if (status == STATUS_OK)
        status = graph_make(&graph, &settings, shown.str, &ends);
    if (status == STATUS_OK)
        status = add_open_ends(wiring, &ends);
    if (status == STATUS_OK)
        status = add_links(wiring, graph);
    graph_ends_free(&ends);
    avfilter_graph_free(&graph);
    av_bprint_finalize(&text, NULL);
    return status;
}

/* NULL if the entry has no such pad. */
static const GraphWire *wire_into(const Wiring *wiring, int entry, int pad)
{
    for (const GraphWire *wire = wiring->wires; wire < wiring->wires + wiring->wire_count; wire++)
        if (wire->to == entry && wire->to_pad == pad)
            return wire;
    return NULL;
}

static const GraphWire *wire_out_of(const Wiring *wiring, int entry, int pad)
{
    for (const GraphWire *wire = wiring->wires; wire < wiring->wires + wiring->wire_count; wire++)
        if (wire->from == entry && wire->from_pad == pad)
            return wire;
    return NULL;
}

int wiring_main_input(const Wiring *wiring, int index)
{
    const GraphWire *wire = &wiring->wires[index];
    for (int steps = 0; wire && wire->from != OPEN_END && steps < wiring->wire_count; steps++)
        wire = wire_into(wiring, wire->from, 0);
    return wire && wire->from == OPEN_END ? (int)(wire - wiring->wires) : OPEN_END;
}

uint8_t *wiring_find_upstream(const Wiring *wiring, int index)
{
    uint8_t *leads = av_mallocz(wiring->wire_count), *reached = av_mallocz(wiring->chain->count);
    for (int has_changed = leads && reached; has_changed;) {
        has_changed = 0;
        for (int i = wiring->wire_count - 1; i >= 0; i--) {
            const GraphWire *wire = &wiring->wires[i];
            if (leads[i] || (i != index && (wire->to == OPEN_END || !reached[wire->to])))
                continue;
            leads[i] = has_changed = 1;
            if (wire->from != OPEN_END)
                reached[wire->from] = 1;
        }
    }
    if (!reached)
        av_freep(&leads);
    av_free(reached);
    return leads;
}

/* ---- The pieces ---- */

static int is_in_row(const Wiring *wiring, int entry)
{
    return entry_is_own(&wiring->chain->entries[wiring->pieces[entry]]);
}

/* Whether an entry takes the frames of the one before it and no others, and gives one video. */
static int follows_on(const Wiring *wiring, int entry)
{
    const GraphWire *in = wire_into(wiring, entry, 0), *out = wire_out_of(wiring, entry, 0);
    return entry && in && in->from == entry - 1 && out && out->type == AVMEDIA_TYPE_VIDEO &&
           !wire_into(wiring, entry, 1) && !wire_out_of(wiring, entry, 1);
}

/* A row also takes the plain filters after a detector, where boxes can follow the picture. */
static void find_rows(Wiring *wiring)
{
    int has_boxes = 0;
    for (int i = 0; i < wiring->chain->count; i++) {
        const ChainEntry *entry = &wiring->chain->entries[i];
        const int joins = i && is_in_row(wiring, i - 1) && (has_boxes || entry_is_own(entry)) &&
                          follows_on(wiring, i);
        wiring->pieces[i] = joins ? wiring->pieces[i - 1] : i;
        has_boxes = (joins && has_boxes) || av_match_name(entry->name, "dnn_detect,dnn_classify");
    }
}

static int is_inner(const GraphWire *wire)
{
    return wire->from != OPEN_END && wire->to != OPEN_END;
}

/* An entry's depth is the most entries of rows that its frames may yet pass through. */
static int find_depths(const Wiring *wiring, int *depths)
{
    for (int has_changed = 1; has_changed;) {
        has_changed = 0;
        for (int i = wiring->wire_count - 1; i >= 0; i--) {
            const GraphWire *wire = &wiring->wires[i];
            const int depth = is_inner(wire) ? depths[wire->to] + is_in_row(wiring, wire->to) : 0;
            if (depth > wiring->chain->count)
                return USAGE("the graph has a loop through one of vinfer's filters; frames cannot "
                             "come back to a filter before a model");
            if (depth && depth > depths[wire->from]) {
                depths[wire->from] = depth;
                has_changed = 1;
            }
        }
    }
    return STATUS_OK;
}

/* Joined filters of one depth share a graph, so that they agree on formats as in FFmpeg. */
static void join_pieces(Wiring *wiring, const int *depths)
{
    int *pieces = wiring->pieces;
    for (const GraphWire *wire = wiring->wires; wire < wiring->wires + wiring->wire_count; wire++) {
        if (!is_inner(wire) || is_in_row(wiring, wire->from) || is_in_row(wiring, wire->to) ||
            depths[wire->from] != depths[wire->to])
            continue;
        const int kept = FFMIN(pieces[wire->from], pieces[wire->to]);
        const int gone = FFMAX(pieces[wire->from], pieces[wire->to]);
        for (int i = gone; i < wiring->chain->count; i++)
            pieces[i] = pieces[i] == gone ? kept : pieces[i];
    }
}

int wiring_find(Wiring *wiring, const Chain *chain, const GraphSettings *settings)
{
    wiring->chain = chain;
    TRY(find_wires(wiring, *settings));
    if (!(wiring->pieces = av_calloc(chain->count, sizeof *wiring->pieces)))
        return OUT_OF_MEMORY();
    find_rows(wiring);
    int *depths = av_calloc(chain->count, sizeof *depths);
    const int status = depths ? find_depths(wiring, depths) : OUT_OF_MEMORY();
    if (status == STATUS_OK)
        join_pieces(wiring, depths);
    av_free(depths);
    return status;
}

void wiring_print_piece(AVBPrint *text, const Wiring *wiring, int piece)
{
    for (int i = piece; i < wiring->chain->count; i++) {
        if (wiring->pieces[i] != piece)
            continue;
        ChainEntry entry = wiring->chain->entries[i];
        entry.inputs = entry.outputs = NULL;
        if (i != piece)
            av_bprint_chars(text, ';', 1);
        const GraphWire *wire;
        for (int pad = 0; (wire = wire_into(wiring, i, pad)); pad++)
            av_bprintf(text, "[%td]", wire - wiring->wires);
        chain_print(text, &entry, 1);
        for (int pad = 0; (wire = wire_out_of(wiring, i, pad)); pad++)
            av_bprintf(text, "[%td]", wire - wiring->wires);
    }
}

void wiring_free(Wiring *wiring)
{
    for (int i = 0; i < wiring->wire_count; i++)
        av_free(wiring->wires[i].label);
    av_free(wiring->wires);
    av_free(wiring->pieces);
    *wiring = (Wiring){0};
}
