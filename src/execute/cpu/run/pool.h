/* The engine's threads. Callers share them, and are served in order. */
#pragma once

#include <vinfer/vinfer.h>

typedef struct Pool Pool;

/* `thread` counts from 0, and no two calls with the same one overlap. */
typedef int (*PoolFunction)(void *opaque, int item, int thread, VinferError *error);

/* Threads start when there is work for them. */
int pool_create(Pool **pool, int threads, VinferError *error);
void pool_free(Pool **pool);

int pool_threads(const Pool *pool);

/* Threads that would have nothing to do if no more work came. Only a hint. */
int pool_idle_threads(Pool *pool);

/* Calls `function` for each item, and waits. Gives the first failure. */
int pool_run(Pool *pool, PoolFunction function, void *opaque, int count, VinferError *error);
