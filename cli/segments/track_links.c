#include "segments/track_links.h"

#include <inttypes.h>

#include <libavutil/common.h>

#include "base/message.h"

/* An id as the key of a JSON object, which serves as a hash table. */
typedef struct Key {
    char text[24];
} Key;

static Key key_of(int64_t id)
{
    Key key;
    snprintf(key.text, sizeof key.text, "%" PRId64, id);
    return key;
}

static int64_t look_up(const json_t *table, int64_t id)
{
    return json_integer_value(json_object_get(table, key_of(id).text));
}

static int enter(json_t *table, int64_t id, int64_t value)
{
    return json_object_set_new(table, key_of(id).text, json_integer(value)) ? OUT_OF_MEMORY()
                                                                            : STATUS_OK;
}

static int64_t track_of(const json_t *object)
{
    return json_integer_value(json_object_get(object, "track"));
}

int track_links_begin(TrackLinks *links, int64_t run, int64_t lead)
{
    if (!links->run) {
        links->numbers = json_object();
        links->claims = json_object();
        links->recent = json_array();
    }
    if ((links->is_linking = run != links->run)) {
        json_object_clear(links->numbers);
        json_object_clear(links->claims);
    }
    links->run = run;
    links->lead = lead;
    return links->numbers && links->claims && links->recent ? STATUS_OK : OUT_OF_MEMORY();
}

/* Intersection over union. */
static double overlap(const json_t *first, const json_t *second)
{
    const json_t *a = json_object_get(first, "box"), *b = json_object_get(second, "box");
    double shared = 1, areas[2] = {1, 1};
    for (size_t axis = 0; axis < 2; axis++) {
        const double low[2] = {json_number_value(json_array_get(a, axis)),
                               json_number_value(json_array_get(b, axis))};
        const double size[2] = {json_number_value(json_array_get(a, 2 + axis)),
                                json_number_value(json_array_get(b, 2 + axis))};
        shared *= FFMAX(FFMIN(low[0] + size[0], low[1] + size[1]) - FFMAX(low[0], low[1]), 0);
        areas[0] *= size[0];
        areas[1] *= size[1];
    }
    return shared > 0 ? shared / (areas[0] + areas[1] - shared) : 0;
}

/* Two runs list a frame's objects alike, but on different machines a score near the threshold or a
 * tie may shift them a little. 0 if none near this place is the object. */
static int64_t find_number(const json_t *objects, size_t place, const json_t *wanted)
{
    enum { REACH = 16 };
    const int64_t detector = track_of(wanted) / TRACK_BLOCK % TRACK_DETECTORS;
    double best = 0.5;
    int64_t number = 0;
    for (size_t step = 0; step <= 2 * REACH && best < 1; step++) {
        const json_t *object =
            json_array_get(objects, step % 2 ? place + (step + 1) / 2 : place - step / 2);
        if (object && track_of(object) / TRACK_BLOCK % TRACK_DETECTORS == detector &&
            json_equal(json_object_get(object, "class"), json_object_get(wanted, "class")) &&
            overlap(object, wanted) > best) {
            best = overlap(object, wanted);
            number = track_of(object);
        }
    }
    return number;
}

/* Later frames of the lead overrule earlier ones, and no two tracks keep the same number. */
static int link_track(TrackLinks *links, int64_t track, int64_t number)
{
    const int64_t rival = look_up(links->claims, number);
    if (look_up(links->numbers, rival) == number)
        json_object_del(links->numbers, key_of(rival).text);
    TRY(enter(links->claims, number, track));
    return enter(links->numbers, track, number);
}

int track_links_see_lead(TrackLinks *links, const json_t *line)
{
    const json_t *objects = json_object_get(line, "objects"), *same = NULL;
    for (size_t i = 0; links->is_linking && i < json_array_size(links->recent); i++) {
        const json_t *known = json_array_get(links->recent, i);
        if (json_equal(json_object_get(known, "time"), json_object_get(line, "time")))
            same = json_object_get(known, "objects");
    }
    for (size_t i = 0; same && i < json_array_size(objects); i++) {
        const json_t *object = json_array_get(objects, i);
        const int64_t number = track_of(object) > 0 ? find_number(same, i, object) : 0;
        if (number)
            TRY(link_track(links, track_of(object), number));
    }
    return STATUS_OK;
}

static int64_t next_number(TrackLinks *links, int64_t track)
{
    const int64_t detector = track / TRACK_BLOCK % TRACK_DETECTORS;
    const int64_t count = ++links->counts[detector];
    return (count / TRACK_BLOCK * TRACK_DETECTORS + detector) * TRACK_BLOCK + count % TRACK_BLOCK;
}

int track_links_renumber(TrackLinks *links, json_t *line)
{
    if (!links->run)
        return STATUS_OK;
    const json_t *objects = json_object_get(line, "objects");
    for (size_t i = 0; i < json_array_size(objects); i++) {
        const json_t *object = json_array_get(objects, i);
        const int64_t track = track_of(object);
        if (track <= 0)
            continue;
        if (!look_up(links->numbers, track))
            TRY(enter(links->numbers, track, next_number(links, track)));
        json_integer_set(json_object_get(object, "track"), look_up(links->numbers, track));
    }
    if (json_array_append(links->recent, line) != 0)
        return OUT_OF_MEMORY();
    if ((int64_t)json_array_size(links->recent) > links->lead)
        json_array_remove(links->recent, 0);
    return STATUS_OK;
}

int track_links_read(TrackLinks *links, RecordReader *reader, json_t **line)
{
    *line = NULL;
    if (reader->kind == RECORD_RUN) {
        int64_t numbers[2];
        TRY(records_read_numbers(reader, numbers, COUNT(numbers)));
        return numbers[0] ? track_links_begin(links, numbers[0], numbers[1]) : records_fail(reader);
    }
    if (reader->kind != RECORD_LINE && (reader->kind != RECORD_LEAD_LINE || !links->is_linking))
        return STATUS_OK;
    AVBufferRef *stored;
    TRY(records_read(reader, &stored));
    json_t *json = json_loads((const char *)stored->data, 0, NULL);
    av_buffer_unref(&stored);
    const int status = !json_is_integer(json_object_get(json, "frame")) ? records_fail(reader)
                       : reader->kind == RECORD_LINE ? track_links_renumber(links, json)
                                                     : track_links_see_lead(links, json);
    if (status == STATUS_OK && reader->kind == RECORD_LINE)
        *line = json;
    else
        json_decref(json);
    return status;
}

void track_links_free(TrackLinks *links)
{
    json_decref(links->numbers);
    json_decref(links->claims);
    json_decref(links->recent);
}
