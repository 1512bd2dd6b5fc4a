/* The names of a model's classes, always in valid UTF-8. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/log.h"

enum { MAX_LABEL_FILE_SIZE = 16 << 20, MAX_LABEL_SIZE = 64 << 10, MAX_LABELS = 1 << 20 };

/* Starts zeroed, which means no labels. */
typedef struct Labels {
    char *text;
    const char **names; /* into the text; NULL for a class that has none */
    int count, capacity;
} Labels;

typedef struct LabelFile {
    const uint8_t *data;
    size_t size;
    bool is_plain;    /* each line is a label as it stands, whatever it looks like */
    const char *path; /* for messages */
    const Log *log;
} LabelFile;

/* One label a line, numbered or not; YAML with a key `names`; or what labels_parse_names takes. */
int labels_parse_file(Labels *labels, const LabelFile *file, VinferError *error);

/* A Python dict or list, as YOLO exporters write it. VINFER_ERROR_INVALID if it is neither. */
int labels_parse_names(Labels *labels, const char *literal, VinferError *error);

/* NULL for a class that has no label. */
const char *labels_get(const Labels *labels, int class_id);

/* A file that is numbered from 1 to a model's number of classes means class 0 by its first. */
void labels_suit_classes(Labels *labels, int class_count);

void labels_free(Labels *labels);

/* For the parsers: names a class. The name must lie in labels->text. */
int labels_set(Labels *labels, int class_id, const char *name, VinferError *error);
/* For labels_parse_file: replaces labels->text, which holds the YAML. */
int labels_parse_yaml(Labels *labels, VinferError *error);
