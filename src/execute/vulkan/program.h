/* A graph made ready to run on a device, at one size and on one path: its weights are there, and
 * its commands are recorded.
 *
 * All requests share its buffers, since a GPU computes one after another anyway. So `nireq` and
 * `batch_size` cost only the memory of their frames. */
#pragma once

#include "base/ports.h"
#include "execute/vulkan/encode.h"
#include "execute/vulkan/pipelines.h"
#include "model/model.h"

/* As many dispatches as one submission may hold. */
typedef struct Passage {
    Commands commands;
    double cost;
} Passage;

typedef struct GpuProgram {
    /* No channels: the network does not read it, or it is not wanted. */
    Quads inputs[MAX_PORTS], outputs[MAX_PORTS];
    Passage *passages;
    int passage_count;
    GpuPath path;         /* the one that it takes, which is never f16 for a quantised network */
    pthread_mutex_t turn; /* held while one request's commands are submitted */

    GpuBuffer *buffers, constants, tables;
    int buffer_count;

    /* For the cache. */
    Ports ports;
    GpuPath wanted_path;
    int users;
    struct GpuProgram *next;
} GpuProgram;

/* The programs of one model. Set the first two, and initialise the lock. */
typedef struct GpuPrograms {
    const Model *model;
    Pipelines *pipelines;
    pthread_mutex_t lock;
    GpuProgram *list; /* the newest first */
} GpuPrograms;

/* The ports have their names. The program stays until it is released. Safe from any thread. */
int programs_acquire(GpuPrograms *programs, const Ports *ports, GpuPath path, GpuProgram **program,
                     VinferError *error);
void programs_release(GpuPrograms *programs, GpuProgram *program);

void programs_free(GpuPrograms *programs);
