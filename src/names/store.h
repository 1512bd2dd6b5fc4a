/* The catalogue's models in the user's cache. A model is checked against its SHA-256 each time it
 * is read, and its bytes are used from memory, so nothing that happens to the file can reach a
 * filter. Any number of threads and processes may ask at once: one downloads, and the rest wait. */
#pragma once

#include <stdbool.h>

#include "base/log.h"

/* Whether the cache has the model, whole and right. */
bool store_has(const VinferNamedModel *model);

/* Gives the model, downloaded if the cache lacks it. The caller frees content->data with free, even
 * after a failure. A cache that cannot be written is a failure only if `must_keep`. */
int store_get(VinferBinary *content, const VinferNamedModel *model, bool must_keep, const Log *log,
              VinferError *error);
