#include "graph/graph_memory.h"

#include <libavutil/avstring.h>
#include <libavutil/eval.h>
#include <string.h>

#include "base/message.h"
#include "graph/entry_options.h"
#include "media/timing.h"

#define FIELD_FILTERS "bwdif,yadif,w3fdif,estdif,fieldmatch"

int graph_memory_knows(const char *filter)
{
    return av_match_name(filter, FIELD_FILTERS ",fps,decimate,pullup");
}

int graph_memory_limit(const ChainEntry *entries, int count)
{
    for (int i = 0; i < count; i++)
        if (entries[i].inputs || entries[i].outputs)
            return count;
    /* A scaler takes its output's format from the filters after it, so those stay with it. */
    for (int i = 0; i < count && !av_match_name(entries[i].name, "scale,zscale"); i++)
        if (!strcmp(entries[i].name, "decimate"))
            return FFMAX(i, 1);
    return count;
}

/* Leaves it 0 for a decimate that drops a varying number of frames. */
static int read_cycle(const ChainEntry *entry, int *cycle)
{
    enum { DEFAULT_CYCLE = 5, LONGEST_CYCLE = 25 };
    AVDictionary *options;
    const int status = entry_options(entry, &options);
    const AVDictionaryEntry *given = av_dict_get(options, "cycle", NULL, 0);
    char *end = "";
    const double length = given ? av_strtod(given->value, &end) : DEFAULT_CYCLE;
    if (!*end && length >= 2 && length <= LONGEST_CYCLE && !av_dict_get(options, "mixed", NULL, 0))
        *cycle = (int)lrint(length);
    av_dict_free(&options);
    return status;
}

int graph_memory_of(GraphMemory *memory, const ChainEntry *entries, int count)
{
    for (int i = 0; i < count; i++) {
        const char *name = entries[i].name;
        memory->frames += av_match_name(name, FIELD_FILTERS) ? FIELD_FILTER_LEAD : 0;
        memory->rate_changes += !strcmp(name, "fps");
        if (!strcmp(name, "decimate") && count == 1)
            TRY(read_cycle(&entries[i], &memory->cycle));
        /* pullup keeps its phase through a still scene of any length. */
        memory->needs_whole_stream |= av_match_name(name, "pullup,decimate") && !memory->cycle;
    }
    return STATUS_OK;
}

void graph_memory_measure(GraphMemory *memory, const AVFilterGraph *graph)
{
    for (unsigned i = 0; i < graph->nb_filters; i++)
        if (!strcmp(graph->filters[i]->filter->name, "fps"))
            memory->period =
                FFMAX(memory->period, ticks_to_time(1, graph->filters[i]->outputs[0]->time_base));
}

void graph_memory_add_lead(const GraphMemory *memory, int input_is_even, Lead *lead)
{
    const int cycle = memory->cycle;
    lead->is_whole_stream |= memory->needs_whole_stream || (cycle && !input_is_even);
    lead->frames += memory->frames;
    /* Up to one cycle is skipped to get into step, the next lacks the frame before it, and the
     * frame that is wanted may be anywhere in a third. */
    if (cycle)
        lead->frames = (lead->frames + 1) * cycle / (cycle - 1) + 3 * (int64_t)cycle;
    /* Frames after fps are a span of time, and it rounds each frame's time by up to a period. */
    if (memory->rate_changes) {
        const int64_t periods = lead->frames + 2 * (int64_t)memory->rate_changes;
        lead->time = av_sat_add64(lead->time, av_rescale(periods, memory->period + 1, 1));
        lead->frames = memory->frames + 2;
    }
    /* decimate counts from the stream's first frame, which only a lead of some time asks for. */
    lead->time += cycle != 0;
}
