/* The engine's threads, each with its own workspace. Callers share them, and are served in order.
 */
#pragma once

#include <vinfer/vinfer.h>

#include "execute/cpu/run/workspace.h"

typedef struct ThreadPool ThreadPool;

typedef int (*PoolFunction)(void *opaque, int item, Workspace *workspace, VinferError *error);

/* Threads start when there is work for them. */
int pool_create(ThreadPool **pool, int threads, VinferError *error);
void pool_free(ThreadPool **pool);

/* Threads that would have nothing to do if no more work came. Only a hint. */
int pool_idle_threads(ThreadPool *pool);

/* Calls `function` for each item, and waits. Gives the first failure. Only the first `threads` of
 * the pool take part, so that the workspaces of the others do not grow. */
int pool_run(ThreadPool *pool, PoolFunction function, void *opaque, int count, int threads,
             VinferError *error);
