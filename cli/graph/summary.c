#include "graph/summary.h"

#include <jansson.h>
#include <libavutil/avstring.h>
#include <libavutil/avutil.h>
#include <libavutil/mem.h>
#include <libavutil/time.h>
#include <string.h>

#include "base/message.h"

struct FilterReport {
    FilterReport *next;
    char name[32], backend[32], device[128], precision[32], isa[32];
    int64_t requests;
    double reused;
};

void summary_init(Summary *summary)
{
    *summary = (Summary){.start = av_gettime_relative()};
    pthread_mutex_init(&summary->lock, NULL);
}

void summary_free(Summary *summary)
{
    while (summary->filters) {
        FilterReport *report = summary->filters;
        summary->filters = report->next;
        av_free(report);
    }
    pthread_mutex_destroy(&summary->lock);
}

double summary_seconds(const Summary *summary)
{
    return (double)(av_gettime_relative() - summary->start) / AV_TIME_BASE;
}

#define COPY_TEXT(field) \
    av_strlcpy(report->field, stats->field ? stats->field : "", sizeof report->field)

int summary_update(Summary *summary, FilterReport **slot, const VinferStats *stats)
{
    if (!*slot && !(*slot = av_mallocz(sizeof **slot)))
        return OUT_OF_MEMORY();
    FilterReport *report = *slot, **link = &summary->filters;
    pthread_mutex_lock(&summary->lock);
    while (*link && *link != report)
        link = &(*link)->next;
    *link = report;
    COPY_TEXT(name);
    COPY_TEXT(backend);
    COPY_TEXT(device);
    COPY_TEXT(precision);
    COPY_TEXT(isa);
    report->requests = stats->requests;
    report->reused = stats->reused;
    pthread_mutex_unlock(&summary->lock);
    return STATUS_OK;
}

static json_t *describe_filters(Summary *summary)
{
    json_t *filters = json_array();
    pthread_mutex_lock(&summary->lock);
    for (const FilterReport *report = summary->filters; filters && report; report = report->next) {
        json_t *filter =
            json_pack("{ss ss ss ss ss? sI sf}", "name", report->name, "backend", report->backend,
                      "device", report->device, "precision", report->precision, "isa",
                      *report->isa ? report->isa : NULL, "requests", (json_int_t)report->requests,
                      "reused", report->reused);
        if (json_array_append_new(filters, filter) < 0) {
            json_decref(filters);
            filters = NULL;
        }
    }
    pthread_mutex_unlock(&summary->lock);
    return filters;
}

int summary_write(Summary *summary, Destination *destination)
{
    json_t *root = json_pack("{sI sI sI sf so}", "frames_in", (json_int_t)summary->frames_in,
                             "frames_out", (json_int_t)summary->frames_out, "frames_dropped",
                             (json_int_t)summary->frames_dropped, "seconds",
                             summary_seconds(summary), "filters", describe_filters(summary));
    const FileCounts *files = &summary->files;
    if (files->count)
        json_object_set_new(root, "files",
                            json_pack("{si si si}", "done", (int)files->done, "skipped",
                                      (int)files->skipped, "failed", (int)files->failed));
    char *text = root ? json_dumps(root, JSON_REAL_PRECISION(6)) : NULL;
    json_decref(root);
    if (!text)
        return OUT_OF_MEMORY();
    avio_print(destination->io, text, "\n");
    free(text);
    return destination_commit(destination);
}
