#include "execute/cpu/cache.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum { KEPT_PROGRAMS = 3 };

struct CachedProgram {
    ProgramKey key;
    Program *program;
    int users;
    CachedProgram *next;
};

static void free_idle(ProgramCache *cache, int kept)
{
    for (CachedProgram **link = &cache->programs; *link;) {
        CachedProgram *cached = *link;
        if (kept-- > 0 || cached->users) {
            link = &cached->next;
            continue;
        }
        *link = cached->next;
        program_free(&cached->program);
        free(cached);
    }
}

static bool same_levels(const Port *a, const Port *b)
{
    return a->black == b->black && a->white == b->white;
}

static bool same_key(const ProgramKey *a, const ProgramKey *b)
{
    bool same = a->depth == b->depth;
    for (int i = 0; same && i < a->ports.input_count; i++) {
        const Port *x = &a->ports.inputs[i], *y = &b->ports.inputs[i];
        same =
            x->layout == y->layout && x->tensor.rank == y->tensor.rank &&
            !memcmp(x->tensor.shape, y->tensor.shape, x->tensor.rank * sizeof *x->tensor.shape) &&
            x->is_constant == y->is_constant && (!x->is_constant || x->value == y->value) &&
            (!a->depth || same_levels(x, y));
    }
    for (int i = 0; same && i < a->ports.output_count; i++) {
        const Port *x = &a->ports.outputs[i], *y = &b->ports.outputs[i];
        same = !x->layout == !y->layout && (!a->depth || same_levels(x, y));
    }
    return same;
}

static int create(const ProgramCache *cache, Ports ports, Program **program, VinferError *error)
{
    uint32_t wanted = 0;
    for (int i = 0; i < ports.output_count; i++)
        wanted |= (uint32_t)(ports.outputs[i].layout != LAYOUT_UNKNOWN) << i;
    Graph *graph;
    TRY(model_lower_ports(&graph, cache->model, &ports, wanted, error));
    const int status = program_create(program, graph, cache->kernels, error);
    graph_free(&graph);
    return status;
}

/* Brings each picture's sides down to `least`, or a little more: they keep their remainder by
 * `multiple`, on which a network with strides may insist. */
static void shrink_inputs(Ports *ports, int least, int multiple)
{
    for (Port *port = ports->inputs; port < ports->inputs + ports->input_count; port++) {
        const int rows = port->tensor.rank - (port->layout == LAYOUT_NHWC ? 3 : 2);
        for (int axis = rows; rows >= 0 && axis < rows + 2; axis++) {
            int64_t *side = &port->tensor.shape[axis];
            *side = *side > least ? least + (*side - least) % multiple : *side;
        }
    }
}

/* A network of several stages is tried at a small size, and stays in f32 if it takes none. */
static int hasten(const ProgramCache *cache, const ProgramKey *key, Program *program,
                  VinferError *error)
{
    if (!key->depth || !program_can_hasten(program, &key->ports, key->depth))
        return VINFER_OK;
    if (!program_has_stages(program))
        return program_hasten(program, NULL, &key->ports, key->depth, error);
    for (int least = 48, multiple = 16; least <= 192; least *= 2, multiple *= 2) {
        Ports small = key->ports;
        Program *stand_in;
        shrink_inputs(&small, least, multiple);
        int status = create(cache, small, &stand_in, error);
        if (status == VINFER_ERROR_INVALID || status == VINFER_ERROR_UNSUPPORTED)
            continue;
        TRY(status);
        status = program_hasten(program, stand_in, &small, key->depth, error);
        program_free(&stand_in);
        return status;
    }
    return VINFER_OK;
}

/* Leaves the wanted program first in the list. */
static int bring_forward(ProgramCache *cache, const ProgramKey *key, VinferError *error)
{
    CachedProgram **link = &cache->programs;
    while (*link && !same_key(&(*link)->key, key))
        link = &(*link)->next;
    CachedProgram *cached = *link;
    if (cached) {
        *link = cached->next;
    } else {
        free_idle(cache, KEPT_PROGRAMS - 1);
        if (!(cached = calloc(1, sizeof *cached)))
            return OUT_OF_MEMORY(error);
        cached->key = *key;
        int status = create(cache, key->ports, &cached->program, error);
        if (status >= 0)
            status = hasten(cache, key, cached->program, error);
        if (status < 0) {
            program_free(&cached->program);
            free(cached);
            return status;
        }
    }
    cached->next = cache->programs;
    cache->programs = cached;
    return VINFER_OK;
}

int cache_acquire(ProgramCache *cache, const ProgramKey *key, Program **program, VinferError *error)
{
    pthread_mutex_lock(&cache->lock);
    const int status = bring_forward(cache, key, error);
    if (status >= 0) {
        cache->programs->users++;
        *program = cache->programs->program;
    }
    pthread_mutex_unlock(&cache->lock);
    return status;
}

void cache_release(ProgramCache *cache, const Program *program)
{
    pthread_mutex_lock(&cache->lock);
    for (CachedProgram *cached = cache->programs; cached; cached = cached->next)
        cached->users -= cached->program == program;
    pthread_mutex_unlock(&cache->lock);
}

void cache_free(ProgramCache *cache)
{
    free_idle(cache, 0);
    pthread_mutex_destroy(&cache->lock);
}
