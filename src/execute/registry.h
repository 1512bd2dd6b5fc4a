/* The backends that are installed: the executors that are built in, then each module that is found
 * beside the library or on VINFER_MODULE_PATH. Safe from any thread. */
#pragma once

#include "execute/executor.h"

/* The values of dnn_backend that have numbers. */
enum { BACKEND_AUTO = -1 };
extern const VinferNamedValue backend_numbers[];

/* By index from 0; NULL past the last. Modules are loaded on first need and never unloaded. */
const VinferBackend *backend_at(int index);

/* The first of those, which need no module; NULL past the last. */
const Executor *built_in_executor(int index);
bool is_built_in(const char *name);

/* What a backend can do. A module has only the calls of vinfer/module.h. */
Executor executor_of(const VinferBackend *backend);

/* Fails with how to install the backend, or with the names that exist. */
int backend_find(const VinferBackend **backend, const char *name, VinferError *error);

/* The project's own modules, the fastest first, whether installed or not. */
typedef struct KnownModule {
    const char *name; /* NULL ends the list */
    unsigned formats;
    const char *runtime, *package;
    /* Formats in which it finds an operator missing only at the first run, and for which a later
     * module would do. */
    unsigned refuses_late;
} KnownModule;

extern const KnownModule known_modules[];

/* NULL for any other backend. */
const KnownModule *known_module(const char *name);

/* The calls that may load a module's runtime, made one at a time: two runtimes that cannot share a
 * process look for each other before they load. */
int backend_list_devices(const VinferBackend *backend, VinferDevice *devices, VinferError *error);
int backend_probe(const VinferBackend *backend, VinferRuntimeInfo *info, VinferError *error);
int backend_open(const VinferBackend *backend, void **model, const VinferModelConfig *config,
                 VinferModelInfo *info, VinferError *error);
