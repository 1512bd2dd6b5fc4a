/* Reads a model's file once, tells its format, and checks it with vinfer's own reader before any
 * runtime sees it. So a damaged file gets the same clear error on every backend. */
#pragma once

#include <stdbool.h>

#include "model/model.h"

typedef struct ModelFile {
    VinferModelConfig source; /* only path, in_memory, format, data, weights and external_data */
    Model *model;             /* NULL for a format that vinfer has no reader of */
    const char *advice;       /* as format_detect gives it */
} ModelFile;

/* Reads `path`, unless `data` is set; then the bytes are borrowed, and `path` only names them.
 * Close the file even after a failure. */
int model_file_open(ModelFile *file, const char *path, VinferBinary data, VinferBinary weights,
                    VinferError *error);
void model_file_close(ModelFile *file);

/* The error for a file of VINFER_FORMAT_OTHER that no backend takes. */
int model_file_refuse(const ModelFile *file, VinferError *error);
