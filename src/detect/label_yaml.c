/* Ultralytics' data.yaml and metadata.yaml, in which `names` is a list of labels, or maps class
 * numbers to them. */
#include <stdlib.h>
#include <string.h>

#include <libavutil/common.h>
#include <libavutil/mem.h>
#include <yaml.h>

#include "base/error.h"
#include "detect/labels.h"

/* The parser slows down with depth. */
enum { MAX_DEPTH = 32 };

typedef struct YamlReader {
    yaml_parser_t parser;
    yaml_event_t event;
    int depth; /* of collections, after the event */
    char *to;  /* where the next label goes */
    VinferError *error;
} YamlReader;

static int fail_at(const YamlReader *reader, yaml_mark_t mark, const char *problem)
{
    return VINFER_FAIL(reader->error, VINFER_ERROR_INVALID, "line %zu of its YAML: %s",
                       mark.line + 1, problem);
}

static int advance(YamlReader *reader)
{
    yaml_event_delete(&reader->event);
    if (!yaml_parser_parse(&reader->parser, &reader->event))
        return reader->parser.error == YAML_MEMORY_ERROR
                   ? OUT_OF_MEMORY(reader->error)
                   : fail_at(reader, reader->parser.problem_mark, reader->parser.problem);
    const yaml_event_type_t type = reader->event.type;
    reader->depth += type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
    reader->depth -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
    if (type == YAML_STREAM_END_EVENT)
        return fail_at(reader, reader->event.start_mark, "the file ends without a key `names`");
    return reader->depth > MAX_DEPTH
               ? fail_at(reader, reader->event.start_mark, "nested too deeply")
               : VINFER_OK;
}

/* NULL if the event is something else. */
static const char *scalar(const YamlReader *reader)
{
    return reader->event.type == YAML_SCALAR_EVENT ? (const char *)reader->event.data.scalar.value
                                                   : NULL;
}

/* Stops at the start of the value of the outermost key `names`. */
static int find_names(YamlReader *reader)
{
    for (;;) {
        TRY(advance(reader));
        const char *word = scalar(reader);
        if (word && !strcmp(word, "names") && reader->depth == 1 &&
            reader->event.start_mark.column == 0)
            return advance(reader);
    }
}

static int read_names(Labels *labels, YamlReader *reader)
{
    TRY(find_names(reader));
    const bool numbered = reader->event.type == YAML_MAPPING_START_EVENT;
    if (reader->depth != 2)
        return fail_at(reader, reader->event.start_mark, "`names` must be a list of the labels");
    for (int class_id = 0;; class_id++) {
        TRY(advance(reader));
        if (reader->depth < 2)
            return class_id ? VINFER_OK : fail_at(reader, reader->event.start_mark, "no names");
        const char *key = scalar(reader);
        int number = class_id;
        if (numbered) {
            if (!key || !*key || key[strspn(key, "0123456789")])
                return fail_at(reader, reader->event.start_mark, "expected a class's number");
            number = (int)FFMIN(strtoll(key, NULL, 10), MAX_LABELS);
            TRY(advance(reader));
        }
        const char *name = scalar(reader), *copy = reader->to;
        if (!name)
            return fail_at(reader, reader->event.start_mark, "expected a label");
        reader->to = stpcpy(reader->to, name) + 1;
        TRY(labels_set(labels, number, copy, reader->error));
    }
}

int labels_parse_yaml(Labels *labels, VinferError *error)
{
    char *source = labels->text;
    const size_t size = strlen(source);
    /* An escape such as \L grows from two bytes to three. */
    YamlReader reader = {.to = labels->text = av_malloc(2 * size + 1), .error = error};
    int status = VINFER_OK;
    if (reader.to && yaml_parser_initialize(&reader.parser)) {
        yaml_parser_set_input_string(&reader.parser, (const unsigned char *)source, size);
        status = read_names(labels, &reader);
        yaml_event_delete(&reader.event);
        yaml_parser_delete(&reader.parser);
    } else {
        status = OUT_OF_MEMORY(error);
    }
    av_free(source);
    return status;
}
