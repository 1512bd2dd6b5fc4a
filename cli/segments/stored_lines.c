#include "segments/stored_lines.h"

#include <libavutil/random_seed.h>
#include <string.h>

#include "base/message.h"

static int64_t lead_of(const LineStore *store)
{
    return store->self->course.track_lead;
}

/* A drawing can have the lasting numbers only where all earlier segments are there to be read. */
static int draws_lasting_numbers(const LineStore *store)
{
    const Job *job = store->self->job;
    return lead_of(store) && job->observer_count && job->step.kind == STEP_ALL;
}

static int store_line(RecordWriter *records, RecordKind kind, const json_t *line)
{
    char *text = detection_line_text(line);
    const int status =
        text ? records_add(records, kind, NULL, text, strlen(text)) : OUT_OF_MEMORY();
    free(text);
    return status;
}

int line_store_begin_segment(LineStore *store, RecordWriter *records)
{
    if (!lead_of(store))
        return STATUS_OK;
    if (!store->run)
        store->run = (int64_t)((uint64_t)av_get_random_seed() << 31 | av_get_random_seed() | 1);
    TRY(records_add_numbers(records, RECORD_RUN, (int64_t[]){store->run, lead_of(store)}, 2));
    TRY(track_links_begin(&store->links, store->run, lead_of(store)));
    for (size_t i = 0; i < json_array_size(store->lead); i++) {
        TRY(store_line(records, RECORD_LEAD_LINE, json_array_get(store->lead, i)));
        TRY(track_links_see_lead(&store->links, json_array_get(store->lead, i)));
    }
    return STATUS_OK;
}

static int replay(TrackLinks *links, RecordReader *reader)
{
    do {
        json_t *line;
        TRY(records_next(reader));
        TRY(track_links_read(links, reader, &line));
        json_decref(line);
    } while (reader->kind != RECORD_END);
    return STATUS_OK;
}

int line_store_skip_segment(LineStore *store, int segment)
{
    store->run = 0; /* the tracker may start again before the next segment that is wanted */
    if (!draws_lasting_numbers(store))
        return STATUS_OK;
    RecordReader reader;
    int status = records_open(&reader, &store->self->folder, segment);
    if (status == STATUS_OK)
        status = replay(&store->links, &reader);
    records_close_reader(&reader);
    return status;
}

/* Gives the frame the tracks of `line`, which was made from it. Without a line, it is a frame of
 * version 1, where each segment's tracker counts from 1 and gets blocks of ids of its own. */
static int set_tracks(const LineStore *store, AVFrame *frame, int segment, const json_t *line)
{
    enum { BLOCK = 1000 };
    const int segments = store->self->manifest.cuts.count;
    VinferDetections *detections;
    VinferError error;
    int result = vinfer_detections_read(&detections, frame, &error), has_tracks = 0;
    for (int i = 0; result >= 0 && i < detections->count; i++) {
        const json_t *object = json_array_get(json_object_get(line, "objects"), i);
        int64_t *id = &detections->objects[i].track;
        has_tracks |= *id != 0;
        if (*id)
            *id = line ? json_integer_value(json_object_get(object, "track"))
                       : (*id / BLOCK * segments + segment) * BLOCK + *id % BLOCK;
    }
    if (has_tracks)
        result = vinfer_detections_write_shapes(frame, detections,
                                                vinfer_detections_shapes(detections), &error);
    vinfer_detections_free(&detections);
    return result < 0 ? fail_with(NULL, result, &error) : STATUS_OK;
}

static int keep_for_lead(LineStore *store, json_t *line)
{
    if (!store->lead)
        store->lead = json_array();
    if (json_array_append(store->lead, line) != 0)
        return OUT_OF_MEMORY();
    if ((int64_t)json_array_size(store->lead) > lead_of(store))
        json_array_remove(store->lead, 0);
    return STATUS_OK;
}

static int add_line(LineStore *store, RecordWriter *records, int segment, AVFrame *frame,
                    json_t *line)
{
    TRY(keep_for_lead(store, line));
    if (!records)
        return STATUS_OK;
    TRY(store_line(records, RECORD_LINE, line));
    if (!draws_lasting_numbers(store))
        return STATUS_OK;
    json_t *lasting = json_deep_copy(line);
    int status = lasting ? track_links_renumber(&store->links, lasting) : OUT_OF_MEMORY();
    if (status == STATUS_OK)
        status = set_tracks(store, frame, segment, lasting);
    json_decref(lasting);
    return status;
}

int line_store_add(LineStore *store, RecordWriter *records, int segment, AVFrame *frame)
{
    const Job *job = store->self->job;
    if (records && job->finishes_old_folder)
        TRY(set_tracks(store, frame, segment, NULL));
    if (!lead_of(store) && !first_report_name(job))
        return STATUS_OK;
    json_t *line;
    TRY(detection_line_make(frame, &line));
    const int status = add_line(store, records, segment, frame, line);
    json_decref(line);
    return status;
}

void line_store_free(LineStore *store)
{
    json_decref(store->lead);
    track_links_free(&store->links);
}
