/* A graph made ready to run on the CPU, at one size: rewritten, cut into stages, and with its
 * weights packed.
 *
 * A new program computes in f32. program_hasten may then move it to faster arithmetic, before it
 * first runs. After that it does not change, and any number of threads may run it at once. */
#pragma once

#include <stdbool.h>

#include "base/ports.h"
#include "base/rows.h"
#include "execute/cpu/kernels/kernels.h"
#include "execute/cpu/run/pool.h"
#include "model/graph/graph.h"

typedef struct Program Program;

/* What running a graph would take. */
typedef struct Demands {
    size_t frame_bytes;  /* each job's, for the pictures between stages; 0 with one stage */
    size_t thread_bytes; /* each thread's, for the rows in flight */
    bool is_slow;        /* a general runtime would be clearly faster */
} Demands;

/* Much quicker than program_create. */
int program_demands(Demands *demands, const Graph *graph, const Kernels *kernels,
                    VinferError *error);

int program_create(Program **program, const Graph *graph, const Kernels *kernels,
                   VinferError *error);
void program_free(Program **program);

/* These two take the levels of the inputs and outputs, and the bits in a sample of the video. */
bool program_can_hasten(const Program *program, const Ports *ports, int depth);

/* The trial of several stages runs whole pictures. To keep that short, pass the same network at a
 * small size as `stand_in`; otherwise NULL. */
int program_hasten(Program *program, Program *stand_in, const Ports *ports, int depth,
                   VinferError *error);

bool program_has_stages(const Program *program);
/* The narrowest that any layer uses: "int8", "int16" or "f32". */
const char *program_arithmetic(const Program *program);

/* Rows of up to this many bytes count as part of the process, so that one thread can run under any
 * `memory`. */
enum { SMALL_THREAD_BYTES = 16 << 20 };

/* Runs pictures of the graph's size, and waits. It uses as many of the pool's threads as `memory`
 * has room for, which changes no bit, and fails if that is none. */
int program_run(Program *program, ThreadPool *pool, const RowJob *jobs, int count, int64_t memory,
                VinferError *error);
