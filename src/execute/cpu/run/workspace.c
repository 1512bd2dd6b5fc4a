#include "execute/cpu/run/workspace.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "execute/cpu/kernels/kernels.h"

enum { ALIGNMENT = BUNDLE * sizeof(float), PAGE_BYTES = 2 << 20 };

static size_t whole_pages(size_t bytes)
{
    return (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
}

void *allocate_pages(size_t bytes)
{
    void *memory = aligned_alloc(PAGE_BYTES, whole_pages(bytes));
#ifdef MADV_HUGEPAGE
    /* Scattered small pages collide in the cache, which a strip nearly fills. */
    if (memory)
        (void)madvise(memory, whole_pages(bytes), MADV_HUGEPAGE);
#endif
    return memory;
}

void workspace_reset(Workspace *workspace, size_t bytes)
{
    void **block = workspace->blocks;
    if (block && !*block && bytes + ALIGNMENT <= workspace->total_bytes) {
        workspace->unused = (char *)block + ALIGNMENT;
        workspace->unused_bytes = workspace->total_bytes - ALIGNMENT;
        return;
    }
    /* Several blocks, or one that is too small, make way for one that holds it all. */
    const size_t held = block ? workspace->total_bytes - ALIGNMENT : 0;
    workspace_free(workspace);
    workspace->expected_bytes = bytes > held ? bytes : held;
}

void *workspace_take(Workspace *workspace, size_t bytes)
{
    bytes = (bytes / ALIGNMENT + 1) * ALIGNMENT;
    if (bytes > workspace->unused_bytes) {
        const size_t size = whole_pages(
            ALIGNMENT + (bytes > workspace->expected_bytes ? bytes : workspace->expected_bytes));
        void **block =
            workspace->total_bytes + size <= MAX_WORKSPACE_BYTES ? allocate_pages(size) : NULL;
        if (!block)
            return NULL;
        *block = workspace->blocks;
        *workspace = (Workspace){block, (char *)block + ALIGNMENT, size - ALIGNMENT,
                                 workspace->total_bytes + size, 0};
    }
    workspace->unused += bytes;
    workspace->unused_bytes -= bytes;
    return workspace->unused - bytes;
}

size_t workspace_bytes(size_t bytes)
{
    return whole_pages(ALIGNMENT + bytes);
}

void workspace_free(Workspace *workspace)
{
    for (void *block = workspace->blocks, *next; block; block = next) {
        next = *(void **)block;
        free(block);
    }
    *workspace = (Workspace){0};
}
