/* The names of a model's classes, always in valid UTF-8. */
#pragma once

#include <stddef.h>

#include "base/log.h"

enum { MAX_LABEL_FILE_SIZE = 16 << 20, MAX_LABEL_SIZE = 64 << 10, MAX_LABELS = 1 << 20 };

/* Starts zeroed, which means no labels. */
typedef struct Labels {
    char *text;
    const char **names; /* into the text; NULL for a class that has none */
    int count, capacity;
} Labels;

/* One label a line. `path` names the data in messages. */
int labels_parse_file(Labels *labels, const uint8_t *data, size_t size, const char *path,
                      const Log *log, VinferError *error);

/* A Python dict or list, as YOLO exporters write it. VINFER_ERROR_INVALID if it is neither. */
int labels_parse_names(Labels *labels, const char *literal, VinferError *error);

/* NULL for a class that has no label. */
const char *labels_get(const Labels *labels, int class_id);

void labels_free(Labels *labels);

/* For the parsers: names a class. The name must lie in labels->text. */
int labels_set(Labels *labels, int class_id, const char *name, VinferError *error);
