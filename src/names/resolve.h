/* Turns what stands where a model's file may into the model that has this name: a built-in one, or
 * one of the catalogue, which is fetched on first use. A file that exists always wins. */
#pragma once

#include "base/log.h"

/* Starts zeroed, which stands for a file. */
typedef struct ResolvedModel {
    VinferBinary content;
    const VinferNamedModel *entry; /* NULL for a built-in model */
    VinferModelList *catalogue;    /* holds `entry` */
} ResolvedModel;

/* `text` may be NULL. Free the result even after a failure. */
int name_resolve(ResolvedModel *resolved, const char *text, const Log *log, VinferError *error);
void resolved_model_free(ResolvedModel *resolved);
