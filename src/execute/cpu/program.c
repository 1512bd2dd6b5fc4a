#include "execute/cpu/program.h"

#include <stdlib.h>

#include "base/error.h"
#include "execute/cpu/run/pieces.h"
#include "execute/cpu/run/precision.h"

struct Program {
    Plan plan;
    Bands bands;
    Pool *pool;
    Stream *streams[]; /* by thread; each is made when first needed */
};

static int prepare(Program *program, Arithmetic arithmetic, VinferError *error)
{
    Plan *plan = &program->plan;
    TRY(plan_steps(plan, error));
    TRY(plan_strips(plan, error));
    TRY(plan_weights(plan, error));
    TRY(bands_measure(&program->bands, plan, error));
    return arithmetic.exact ? VINFER_OK
                            : precision_lower(plan, arithmetic.black, arithmetic.white, error);
}

int program_create(Program **program, Graph *graph, const Kernels *kernels, Arithmetic arithmetic,
                   Pool *pool, VinferError *error)
{
    *program = calloc(1, sizeof **program + pool_threads(pool) * sizeof(Stream *));
    if (!*program) {
        graph_free(&graph);
        return OUT_OF_MEMORY(error);
    }
    (*program)->plan = (Plan){.graph = graph, .kernels = kernels};
    (*program)->pool = pool;
    const int status = prepare(*program, arithmetic, error);
    if (status < 0)
        program_free(program);
    return status;
}

void program_free(Program **program)
{
    Program *ended = *program;
    if (!ended)
        return;
    for (int thread = 0; thread < pool_threads(ended->pool); thread++)
        stream_free(&ended->streams[thread]);
    free(ended->bands.inputs);
    plan_free(&ended->plan);
    free(ended);
    *program = NULL;
}

bool program_uses_int16(const Program *program)
{
    return program->plan.uses_int16;
}

typedef struct Request {
    Program *program;
    Pieces pieces;
} Request;

static int run_piece(void *opaque, int item, int thread, VinferError *error)
{
    const Request *request = opaque;
    Stream **stream = &request->program->streams[thread];
    if (!*stream)
        TRY(stream_create(stream, &request->program->plan, error));
    return stream_run(*stream, &request->pieces.items[item], error);
}

static int run_request(Request *request, const RowJob *jobs, int count, VinferError *error)
{
    const Program *program = request->program;
    for (int i = 0; i < count; i++)
        TRY(pieces_add_job(&request->pieces, &program->plan, &program->bands, &jobs[i], error));
    TRY(pieces_spread(&request->pieces, &program->bands, pool_idle_threads(program->pool), error));
    return pool_run(program->pool, run_piece, request, request->pieces.count, error);
}

int program_run(Program *program, const RowJob *jobs, int count, VinferError *error)
{
    Request request = {.program = program};
    const int status = run_request(&request, jobs, count, error);
    free(request.pieces.items);
    return status;
}
