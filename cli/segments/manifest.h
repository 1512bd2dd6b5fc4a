/* manifest.json: which job a folder belongs to, and how it is cut. It never changes once written.
 */
#pragma once

#include <jansson.h>

#include "graph/cuts.h"
#include "segments/digest.h"

enum { FOLDER_VERSION = 2, MAX_SEGMENTS = 100000, MAX_MANIFEST_BYTES = 32 << 20 };

/* Zeroed, it is empty. */
typedef struct Manifest {
    int version;
    json_t *identity; /* an object of strings: see identity.h */
    Cuts cuts;
    Digest checksum; /* of the rest. Each segment's own checksum starts from it */
} Manifest;

/* Takes any bytes. `name` is for messages. */
int manifest_parse(Manifest *manifest, const char *text, size_t size, const char *name);

/* The version that the file at `path` states, or 0. Prints nothing. */
int manifest_version_of(const char *path);

/* Sets the checksum too. Free *text with free. */
int manifest_print(Manifest *manifest, char **text);

void manifest_free(Manifest *manifest);
