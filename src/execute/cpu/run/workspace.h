/* One thread's memory for the rows in flight. It is handed out afresh for each piece of work, and
 * kept in between, so that a thread allocates only while it grows to what its largest piece needs.
 */
#pragma once

#include <stddef.h>

/* Stated in docs/native-operators.md. */
#define MAX_WORKSPACE_BYTES ((size_t)1 << 30)

/* A zeroed one is empty. */
typedef struct Workspace {
    void *blocks; /* a list, linked through their first bytes */
    char *unused; /* the rest of the newest block */
    size_t unused_bytes, total_bytes;
    size_t expected_bytes;
} Workspace;

/* Takes back all that was handed out. About `bytes` will be asked for next. */
void workspace_reset(Workspace *workspace, size_t bytes);

/* Memory that is aligned for the kernels, and not cleared. NULL when there is no more. */
void *workspace_take(Workspace *workspace, size_t bytes);

/* What a workspace holds once `bytes` have been asked of it. */
size_t workspace_bytes(size_t bytes);

void workspace_free(Workspace *workspace);

/* As malloc, aligned for the kernels, and in huge pages where the system has them. */
void *allocate_pages(size_t bytes);
