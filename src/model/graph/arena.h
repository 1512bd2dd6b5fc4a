/* Allocations that are freed together, under a cap: a small file must not claim much memory. */
#pragma once

#include <stddef.h>

#include "base/error.h"

typedef struct ArenaBlock ArenaBlock;

typedef struct Arena {
    ArenaBlock *last;
    size_t used, limit;
    VinferError *error;
    int status; /* of the last failure */
} Arena;

/* These return zeroed memory, or NULL after describing the failure and setting `status`. */
void *arena_alloc(Arena *arena, size_t count, size_t size);
char *arena_string(Arena *arena, const void *text, size_t length);

/* Makes room for one more item in an array, at first NULL, that only this call has grown. */
void *arena_grow(Arena *arena, void *items, int count, size_t size);

void arena_free(Arena *arena);

/* These return from the caller on failure, with a status that is plainly negative. */
#define ARENA_CHECK(arena, pointer)                                                       \
    do {                                                                                  \
        if (!(pointer))                                                                   \
            return (arena)->status == VINFER_ERROR_UNSUPPORTED ? VINFER_ERROR_UNSUPPORTED \
                                                               : VINFER_ERROR_MEMORY;     \
    } while (0)
#define ARENA_NEW(arena, pointer, count) \
    ARENA_CHECK(arena, (pointer) = arena_alloc(arena, count, sizeof *(pointer)))
#define ARENA_GROW(arena, items, count) \
    ARENA_CHECK(arena, (items) = arena_grow(arena, items, count, sizeof *(items)))
