/* The programs of one open model: one for each set of shapes and each arithmetic, made when first
 * asked for. The last few are kept while idle, for a stream that changes size and comes back. */
#pragma once

#include <pthread.h>

#include "execute/cpu/program.h"
#include "model/model.h"

/* All that a program depends on. The ports have their names. */
typedef struct ProgramKey {
    Ports ports; /* an output of LAYOUT_UNKNOWN is not computed */
    int depth;   /* bits in a sample of the video; 0 for exact arithmetic */
} ProgramKey;

typedef struct CachedProgram CachedProgram;

/* Set the first two, and initialise the lock. */
typedef struct ProgramCache {
    const Model *model;
    const Kernels *kernels;
    pthread_mutex_t lock;
    CachedProgram *programs; /* last used first */
} ProgramCache;

/* The program stays until it is released. Safe from any thread. */
int cache_acquire(ProgramCache *cache, const ProgramKey *key, Program **program,
                  VinferError *error);
void cache_release(ProgramCache *cache, const Program *program);

void cache_free(ProgramCache *cache);
