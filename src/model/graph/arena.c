#include "model/graph/arena.h"

#include <stdlib.h>
#include <string.h>

struct ArenaBlock {
    ArenaBlock *previous;
    max_align_t data[];
};

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) ||
        __builtin_add_overflow(bytes, sizeof(ArenaBlock), &bytes) ||
        bytes > arena->limit - arena->used) {
        arena->status = VINFER_FAIL(arena->error, VINFER_ERROR_UNSUPPORTED,
                                    "the model passes the limit of %zu MiB of working memory",
                                    arena->limit >> 20);
        return NULL;
    }
    ArenaBlock *block = calloc(1, bytes);
    if (!block) {
        arena->status = OUT_OF_MEMORY(arena->error);
        return NULL;
    }
    block->previous = arena->last;
    arena->last = block;
    arena->used += bytes;
    return block->data;
}

char *arena_string(Arena *arena, const void *text, size_t length)
{
    char *copy = arena_alloc(arena, length + 1, 1);
    if (copy && length)
        memcpy(copy, text, length);
    return copy;
}

void *arena_grow(Arena *arena, void *items, int count, size_t size)
{
    if (count & (count - 1)) /* capacities are powers of two */
        return items;
    void *grown = arena_alloc(arena, count ? (size_t)count * 2 : 1, size);
    if (grown && count)
        memcpy(grown, items, count * size);
    return grown;
}

void arena_free(Arena *arena)
{
    while (arena->last) {
        ArenaBlock *block = arena->last;
        arena->last = block->previous;
        free(block);
    }
    arena->used = 0;
}
