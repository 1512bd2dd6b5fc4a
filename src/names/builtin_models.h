/* The models of train/models, which the build embeds. builtin_models.cmake lists them. */
#pragma once

#include <stdbool.h>

#include <vinfer/vinfer.h>

/* One name may have a model for each of several factors. */
typedef struct BuiltinModel {
    const char *filter, *name; /* NULL ends the list */
    int factor;
    VinferBinary file;
} BuiltinModel;

extern const BuiltinModel builtin_models[];

/* A `name` of NULL is the filter's default, which is listed first. Empty if there is no such model,
 * or if a file has that name: only `standard` and `fast` win over a file, as they always have. */
VinferBinary builtin_model(const char *filter, const char *name, int factor);

/* For any filter: the model of this name that has the least factor. Empty if there is none. */
VinferBinary builtin_model_named(const char *name);

/* Whether a file, and not a folder, has this name. */
bool file_has_name(const char *name);

/* The factor of a built-in model, by its content's address; 0 for any other model. */
int builtin_factor(VinferBinary model);
