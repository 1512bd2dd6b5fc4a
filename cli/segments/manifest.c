#include "segments/manifest.h"

#include <libavutil/mem.h>
#include <string.h>
#include <sys/stat.h>

#include "base/message.h"

static json_t *segments_json(const Cuts *cuts)
{
    json_t *list = json_array();
    for (const Segment *segment = cuts->segments; segment < cuts->segments + cuts->count;
         segment++) {
        json_t *item = json_pack(
            "{sI sI sI sI sI}", "start", (json_int_t)segment->start, "frames",
            (json_int_t)segment->frames, "key_time", (json_int_t)segment->key_time, "key_size",
            (json_int_t)segment->key_size, "key_lead", (json_int_t)segment->key_lead);
        if (json_array_append_new(list, item) < 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

/* Of the values, and not of their spelling, which is the JSON library's to change. */
static int compute_checksum(const Manifest *manifest, Digest *checksum)
{
    const Cuts *cuts = &manifest->cuts;
    Hasher *hasher;
    TRY(hasher_create(&hasher));
    const char *name;
    json_t *value;
    json_object_foreach(manifest->identity, name, value)
    {
        hasher_add_text(hasher, name);
        hasher_add_text(hasher, json_string_value(value));
    }
    hasher_add_number(hasher, cuts->time_base.num);
    hasher_add_number(hasher, cuts->time_base.den);
    hasher_add_number(hasher, cuts->last_is_counted);
    for (int i = 0; i < cuts->count; i++) {
        const Segment *segment = &cuts->segments[i];
        hasher_add_number(hasher, segment->start);
        hasher_add_number(hasher, segment->frames);
        hasher_add_number(hasher, segment->key_time);
        hasher_add_number(hasher, segment->key_size);
    }
    if (manifest->version > 1) {
        hasher_add_number(hasher, manifest->version);
        hasher_add_number(hasher, cuts->is_even);
        for (int i = 0; i < cuts->count; i++)
            hasher_add_number(hasher, cuts->segments[i].key_lead);
    }
    *checksum = hasher_finish(hasher);
    av_free(hasher);
    return STATUS_OK;
}

int manifest_print(Manifest *manifest, char **text)
{
    const Cuts *cuts = &manifest->cuts;
    TRY(compute_checksum(manifest, &manifest->checksum));
    json_t *root =
        json_pack("{si sO s[ii] sb sb so ss}", "version", manifest->version, "job",
                  manifest->identity, "time_base", cuts->time_base.num, cuts->time_base.den,
                  "last_is_counted", cuts->last_is_counted, "is_even", cuts->is_even, "segments",
                  segments_json(cuts), "checksum", manifest->checksum.text);
    *text = root ? json_dumps(root, JSON_INDENT(1)) : NULL;
    json_decref(root);
    return *text ? STATUS_OK : OUT_OF_MEMORY();
}

static int fail_as_damaged(const char *name, const char *fault)
{
    return FAIL("%s is damaged (%s); delete that file and run again, which keeps the segments "
                "that still fit",
                name, fault);
}

static int is_identity(json_t *identity)
{
    const char *name;
    json_t *value;
    json_object_foreach(identity, name, value) if (!json_is_string(value)) return 0;
    return json_is_object(identity);
}

static int read_segments(Cuts *cuts, json_t *list, const char *name)
{
    const size_t count = json_array_size(list);
    if (count < 1 || count > MAX_SEGMENTS)
        return fail_as_damaged(name, "no segments, or too many");
    if (!(cuts->segments = av_calloc(count, sizeof *cuts->segments)))
        return OUT_OF_MEMORY();
    for (; cuts->count < (int)count; cuts->count++) {
        json_int_t start, frames, key_time, key_size, key_lead = 0;
        if (json_unpack(json_array_get(list, cuts->count), "{sI sI sI sI s?I}", "start", &start,
                        "frames", &frames, "key_time", &key_time, "key_size", &key_size, "key_lead",
                        &key_lead) < 0 ||
            frames < 0 || frames > INT_MAX || key_size < 0 || key_size > INT_MAX || key_lead < 0 ||
            key_lead > INT_MAX || (key_size && key_time > start) ||
            (cuts->count && start <= cuts->segments[cuts->count - 1].start))
            return fail_as_damaged(name, "a segment is out of order or out of range");
        cuts->segments[cuts->count] = (Segment){start, frames, key_time, key_size, key_lead, 0};
    }
    return STATUS_OK;
}

static int read_root(Manifest *manifest, json_t *root, const char *name)
{
    Cuts *cuts = &manifest->cuts;
    json_int_t version, numerator, denominator;
    json_t *identity, *segments;
    const char *checksum;
    json_error_t error;
    if (json_unpack(root, "{sI}", "version", &version) < 0 || version < 1)
        return fail_as_damaged(name, "it has no version");
    if (version > FOLDER_VERSION)
        return FAIL("%s is of version %lld, and this vinfer reads up to %d; finish the job with "
                    "the vinfer that began it",
                    name, (long long)version, FOLDER_VERSION);
    if (json_unpack_ex(root, &error, 0, "{so s[II] sb s?b so ss}", "job", &identity, "time_base",
                       &numerator, &denominator, "last_is_counted", &cuts->last_is_counted,
                       "is_even", &cuts->is_even, "segments", &segments, "checksum", &checksum) < 0)
        return fail_as_damaged(name, error.text);
    if (!is_identity(identity) || FFMIN(numerator, denominator) < 1 ||
        FFMAX(numerator, denominator) > INT_MAX)
        return fail_as_damaged(name, "its job or time base is not valid");
    manifest->version = (int)version;
    manifest->identity = json_incref(identity);
    cuts->time_base = av_make_q((int)numerator, (int)denominator);
    TRY(read_segments(cuts, segments, name));
    TRY(compute_checksum(manifest, &manifest->checksum));
    return strcmp(checksum, manifest->checksum.text) ? fail_as_damaged(name, "wrong checksum")
                                                     : STATUS_OK;
}

int manifest_parse(Manifest *manifest, const char *text, size_t size, const char *name)
{
    if (size > MAX_MANIFEST_BYTES)
        return fail_as_damaged(name, "it is too large");
    json_error_t error;
    json_t *root = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error);
    const int status = root ? read_root(manifest, root, name) : fail_as_damaged(name, error.text);
    json_decref(root);
    return status;
}

int manifest_version_of(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_size > MAX_MANIFEST_BYTES)
        return 0;
    json_t *root = json_load_file(path, 0, NULL);
    const json_int_t version = json_integer_value(json_object_get(root, "version"));
    json_decref(root);
    return (int)av_clip64(version, 0, INT_MAX);
}

void manifest_free(Manifest *manifest)
{
    json_decref(manifest->identity);
    av_free(manifest->cuts.segments);
    *manifest = (Manifest){0};
}
