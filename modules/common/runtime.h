/* What the project's modules share: loading a runtime on first need, and wording its failures. */
#pragma once

#include <stdbool.h>

#include <vinfer/module.h>

#define OUT_OF_MEMORY(error) VINFER_FAIL(error, VINFER_ERROR_MEMORY, "out of memory")

/* Returns the status of a failed call. Only where nothing needs freeing. */
#define TRY(call)                        \
    do {                                 \
        const int tried_status = (call); \
        if (tried_status < 0)            \
            return tried_status;         \
    } while (0)

typedef struct Symbol {
    const char *name; /* NULL ends a list */
    void *address;    /* of the function pointer to set */
} Symbol;

typedef struct Runtime {
    const char *title, *package; /* for the advice on installing it */
    const char *stem;            /* how its library's file name starts, in any version */
    const char *built_path;      /* where the build found it; may be empty */
    const Symbol *symbols;
} Runtime;

/* Takes the copy that the process already has, else the one that the build found, else the one on
 * the loader's path, by its plain or its versioned name. It is never unloaded. Gives the library's
 * handle, or NULL and the reason. */
void *runtime_load(const Runtime *runtime, VinferError *error);

/* The path of a loaded library whose file name starts with `stem`, or NULL. */
const char *loaded_library(const char *stem);

enum { TYPE_COUNT = VINFER_TYPE_STRING + 1 };

/* `codes` holds a runtime's number for each type, or 0. */
VinferType type_with_code(const int codes[TYPE_COUNT], int code);

/* These describe the failure, and give its status. */
int fail_on_name(const char *role, const char *name, VinferError *error);
int fail_on_rank(const char *name, VinferError *error);

/* A runtime's message on one line, without the places in its source code. */
int fail_with_message(int status, const char *message, VinferError *error);

/* The status of a run that failed with `message`. Runtimes give one code for most failures, so the
 * words of their allocators and device drivers are what tells those from a refused shape. Gives
 * `otherwise` for any other message. */
int status_of_failed_run(const char *message, int otherwise);
