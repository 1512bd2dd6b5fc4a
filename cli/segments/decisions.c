#include "segments/decisions.h"

#include <string.h>

#include "base/message.h"

int decisions_init(Decisions *decisions, const char *folder)
{
    *decisions = (Decisions){.folder = folder, .own = json_object(), .finished = json_object()};
    pthread_mutex_init(&decisions->lock, NULL);
    return decisions->own && decisions->finished ? STATUS_OK : OUT_OF_MEMORY();
}

void decisions_free(Decisions *decisions)
{
    json_decref(decisions->own);
    json_decref(decisions->finished);
    pthread_mutex_destroy(&decisions->lock);
}

static const char *in_words(const char *text)
{
    return *text ? text : "the whole frame";
}

/* What the finished segments have in place of `text`, or NULL if they agree or do not say. */
static const char *contrary(const Decisions *decisions, const char *subject, const char *text)
{
    const char *earlier = json_string_value(json_object_get(decisions->finished, subject));
    return earlier && strcmp(earlier, text) != 0 ? earlier : NULL;
}

int decisions_note(void *opaque, const char *subject, const char *text)
{
    Decisions *decisions = opaque;
    pthread_mutex_lock(&decisions->lock);
    const char *earlier = contrary(decisions, subject, text);
    int status = STATUS_OK;
    if (earlier)
        status =
            FAIL("%s would now run on %s, but ran on %s for the segments in %s, and that "
                 "can change its pixels; give memory, and the other options of speed, the values "
                 "that they had, or delete that folder to start again",
                 subject, in_words(text), in_words(earlier), decisions->folder);
    else if (json_object_set_new(decisions->own, subject, json_string(text)) < 0)
        status = OUT_OF_MEMORY();
    pthread_mutex_unlock(&decisions->lock);
    return status;
}

int decisions_store(Decisions *decisions, RecordWriter *writer)
{
    pthread_mutex_lock(&decisions->lock);
    char *text = json_dumps(decisions->own, JSON_COMPACT);
    pthread_mutex_unlock(&decisions->lock);
    const int status =
        text ? records_add(writer, RECORD_DECISIONS, NULL, text, strlen(text)) : OUT_OF_MEMORY();
    free(text);
    return status;
}

static int merge(Decisions *decisions, json_t *stored, const RecordReader *reader)
{
    const char *subject;
    json_t *value;
    json_object_foreach(stored, subject, value)
    {
        const char *text = json_string_value(value);
        if (!text)
            return records_fail(reader);
        const char *earlier = contrary(decisions, subject, text);
        if (earlier)
            return FAIL(
                "%s ran on %s for %s, but on %s for earlier segments, and that can change its "
                "pixels; delete the segments of one kind, and run again with the memory "
                "option of the other",
                subject, in_words(text), reader->path.text, in_words(earlier));
    }
    return json_object_update(decisions->finished, stored) < 0 ? records_fail(reader) : STATUS_OK;
}

int decisions_load(Decisions *decisions, RecordReader *reader)
{
    AVBufferRef *text;
    TRY(records_read(reader, &text));
    json_t *stored = json_loadb((const char *)text->data, reader->size, 0, NULL);
    pthread_mutex_lock(&decisions->lock);
    const int status = merge(decisions, stored, reader);
    pthread_mutex_unlock(&decisions->lock);
    json_decref(stored);
    av_buffer_unref(&text);
    return status;
}

static int load_segment(Decisions *decisions, const Folder *folder, int index)
{
    RecordReader reader;
    int status = records_open(&reader, folder, index);
    while (status == STATUS_OK && (status = records_next(&reader)) == STATUS_OK &&
           reader.kind != RECORD_END)
        if (reader.kind == RECORD_DECISIONS)
            status = decisions_load(decisions, &reader);
    records_close_reader(&reader);
    return status;
}

int decisions_load_nearest(Decisions *decisions, const Folder *folder, const Manifest *manifest,
                           int index)
{
    const Cuts *cuts = &manifest->cuts;
    for (int step = 1; step < 2 * cuts->count; step++) {
        const int other = step % 2 ? index - (step + 1) / 2 : index + step / 2;
        int is_sound = 0;
        if (other >= 0 && other < cuts->count && !cuts->segments[other].is_wanted)
            TRY(records_verify(folder, manifest, other, &is_sound));
        if (is_sound)
            return load_segment(decisions, folder, other);
    }
    return STATUS_OK;
}
