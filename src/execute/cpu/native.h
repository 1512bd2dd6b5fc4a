/* The native engine as a backend, and what it offers beyond the module interface. */
#pragma once

#include <stdbool.h>

#include "execute/executor.h"

extern const VinferBackend native_backend;
extern const Executor cpu_executor;

/* `model` is what native_backend.open gave. Safe from any thread. */
const char *native_isa(const void *model);
bool native_reuses(const void *model);
int native_measure(void *model, int width, int height, PictureShape *output, VinferError *error);
int native_run_rows(void *model, const RowJob *jobs, int count, bool exact, const char **precision,
                    VinferError *error);
