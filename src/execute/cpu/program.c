#include "execute/cpu/program.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/error.h"
#include "execute/cpu/precision/search.h"
#include "execute/cpu/rewrite/rewrite.h"
#include "execute/cpu/run/pieces.h"

/* The share of `memory` that threads may take. The rest is for the frames in flight. */
#define THREADS_SHARE 0.75

struct Program {
    Stages stages;
    Bands *bands; /* by stage */
    size_t thread_bytes;
    bool can_reuse;

    pthread_mutex_t lock;
    void *spare_frames; /* a list, linked through their first bytes */
    int frame_sets;     /* spare or in use */
};

static int plan(Stages *stages, size_t *thread_bytes, const Graph *graph, const Kernels *kernels,
                VinferError *error)
{
    Graph *own;
    TRY(rewrite_for_cpu(&own, graph, error));
    TRY(stages_plan(stages, own, kernels, error));
    for (StagePlan *stage = stages->plans; stage < stages->plans + stages->count; stage++) {
        TRY(stream_measure(stage, error));
        *thread_bytes = stage->thread_bytes > *thread_bytes ? stage->thread_bytes : *thread_bytes;
    }
    return VINFER_OK;
}

/* A runtime keeps channels in its lanes, so it does not mind narrow pictures or depthwise layers,
 * on which the engine's lanes of pixels stand empty. It is taken to need one instruction for each
 * bundle of multiply-adds, and a few for each bundle of samples. Loading it is worth while only for
 * a clear gain. */
static bool is_slow(const Stages *stages, const Graph *graph)
{
    enum { SAMPLE_COST = 8, LEAST_GAIN = 5000000 };
    double work = graph_cost(graph) * graph->nodes->height * graph->nodes->width;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        work += (double)SAMPLE_COST * node->channels * node->height * node->width;
    return stages_cost(stages) > 1.5 * work / BUNDLE + LEAST_GAIN;
}

int program_demands(Demands *demands, const Graph *graph, const Kernels *kernels,
                    VinferError *error)
{
    Stages stages = {0};
    *demands = (Demands){0};
    const int status = plan(&stages, &demands->thread_bytes, graph, kernels, error);
    if (status >= 0) {
        demands->frame_bytes = stages.frame_bytes;
        demands->is_slow = is_slow(&stages, graph);
    }
    stages_free(&stages);
    return status;
}

/* RowJob.changed tells of one input, which must be all that the output's rows come from. */
static bool can_reuse(const Stages *stages)
{
    const StagePlan *only = stages->plans;
    bool can = stages->count == 1 && only->steps[0].kind == STEP_READ;
    for (int s = 1; can && s < only->step_count; s++)
        can = only->steps[s].kind != STEP_READ;
    return can;
}

static int prepare(Program *program, const Graph *graph, const Kernels *kernels, VinferError *error)
{
    Stages *stages = &program->stages;
    TRY(plan(stages, &program->thread_bytes, graph, kernels, error));
    program->can_reuse = can_reuse(stages);
    if (!(program->bands = calloc(stages->count, sizeof *program->bands)))
        return OUT_OF_MEMORY(error);
    for (int i = 0; i < stages->count; i++) {
        TRY(plan_weights(&stages->plans[i], error));
        TRY(bands_measure(&program->bands[i], &stages->plans[i], error));
    }
    return VINFER_OK;
}

int program_create(Program **program, const Graph *graph, const Kernels *kernels,
                   VinferError *error)
{
    if (!(*program = calloc(1, sizeof **program)))
        return OUT_OF_MEMORY(error);
    pthread_mutex_init(&(*program)->lock, NULL);
    const int status = prepare(*program, graph, kernels, error);
    if (status < 0)
        program_free(program);
    return status;
}

void program_free(Program **program)
{
    Program *ended = *program;
    if (!ended)
        return;
    for (void *frames = ended->spare_frames, *next; frames; frames = next) {
        next = *(void **)frames;
        free(frames);
    }
    for (int i = 0; ended->bands && i < ended->stages.count; i++)
        free(ended->bands[i].inputs);
    free(ended->bands);
    stages_free(&ended->stages);
    pthread_mutex_destroy(&ended->lock);
    free(ended);
    *program = NULL;
}

bool program_can_hasten(const Program *program, const Ports *ports, int depth)
{
    return precision_can_lower(&program->stages, ports, depth);
}

int program_hasten(Program *program, Program *stand_in, const Ports *ports, int depth,
                   VinferError *error)
{
    Program *tried = stand_in ? stand_in : program;
    if (!program_can_hasten(tried, ports, depth) ||
        (stand_in && !precision_can_copy(&program->stages, &tried->stages)))
        return VINFER_OK;
    TRY(precision_lower(&tried->stages, ports, depth, error));
    return stand_in ? precision_copy(&program->stages, &stand_in->stages, error) : VINFER_OK;
}

bool program_has_stages(const Program *program)
{
    return program->stages.count > 1;
}

const char *program_arithmetic(const Program *program)
{
    const Stages *stages = &program->stages;
    for (const StagePlan *plan = stages->plans; plan < stages->plans + stages->count; plan++)
        for (int s = 0; s < plan->step_count; s++)
            if (plan->steps[s].kind == STEP_MAKE_BYTES)
                return "int8";
    return precision_uses_int16(stages) ? "int16" : "f32";
}

/* ---- Running ---- */

/* One call of program_run, at one stage. */
typedef struct StageRun {
    ThreadPool *pool;
    int threads;
    const StagePlan *plan;
    Pieces pieces;
} StageRun;

static int run_piece(void *opaque, int item, Workspace *workspace, VinferError *error)
{
    const StageRun *run = opaque;
    return stream_run(run->plan, &run->pieces.items[item], workspace, error);
}

static int run_stage(StageRun *run, const Program *program, int stage, const RowJob *jobs,
                     int count, float *frames, VinferError *error)
{
    const Bands *bands = &program->bands[stage];
    run->plan = &program->stages.plans[stage];
    run->pieces.count = 0;
    for (int i = 0; i < count; i++)
        TRY(program->can_reuse && jobs[i].changed
                ? pieces_add_job(&run->pieces, run->plan, bands, &jobs[i], error)
                : pieces_add_stage(&run->pieces, run->plan, &jobs[i], frames, error));
    TRY(pieces_spread(&run->pieces, bands, min_int(pool_idle_threads(run->pool), run->threads),
                      error));
    return pool_run(run->pool, run_piece, run, run->pieces.count, run->threads, error);
}

/* Gives how many sets of frames exist. Leaves *frames NULL when memory runs out. */
static int take_frames(Program *program, void **frames)
{
    pthread_mutex_lock(&program->lock);
    if ((*frames = program->spare_frames))
        program->spare_frames = *(void **)*frames;
    else if ((*frames = allocate_pages(program->stages.frame_bytes + sizeof(void *))))
        program->frame_sets++;
    const int sets = program->frame_sets;
    pthread_mutex_unlock(&program->lock);
    return sets;
}

static void return_frames(Program *program, void *frames)
{
    pthread_mutex_lock(&program->lock);
    *(void **)frames = program->spare_frames;
    program->spare_frames = frames;
    pthread_mutex_unlock(&program->lock);
}

static int threads_within(const Program *program, int64_t memory, int frame_sets)
{
    const double frames = (double)frame_sets * (double)program->stages.frame_bytes;
    const double room = fmax((double)memory - frames, (double)memory / 8) * THREADS_SHARE;
    return (int)fmin(
        fmax(fmax(room, SMALL_THREAD_BYTES) / (double)workspace_bytes(program->thread_bytes), 1),
        INT16_MAX);
}

/* Each job goes through all the stages before the next begins, so they share one set of frames. */
static int run_in_stages(StageRun *run, Program *program, const RowJob *jobs, int count,
                         int64_t memory, VinferError *error)
{
    void *frames;
    run->threads = threads_within(program, memory, take_frames(program, &frames));
    if (!frames)
        return OUT_OF_MEMORY(error);
    int status = VINFER_OK;
    for (int i = 0; i < count; i++)
        for (int stage = 0; stage < program->stages.count && status >= 0; stage++)
            status = run_stage(run, program, stage, &jobs[i], 1, frames, error);
    return_frames(program, frames);
    return status;
}

int program_run(Program *program, ThreadPool *pool, const RowJob *jobs, int count, int64_t memory,
                VinferError *error)
{
    if (program->thread_bytes > SMALL_THREAD_BYTES && program->thread_bytes > (size_t)memory)
        return VINFER_FAIL(
            error, VINFER_ERROR_MEMORY,
            "the rows that this network keeps in flight do not fit in memory=%.0fMi, even on one "
            "thread; set memory=%zuMi, or a smaller tile",
            (double)memory / 0x1p20, (program->thread_bytes >> 20) + 1);
    StageRun run = {.pool = pool, .threads = threads_within(program, memory, 0)};
    const int status = program_has_stages(program)
                           ? run_in_stages(&run, program, jobs, count, memory, error)
                           : run_stage(&run, program, 0, jobs, count, NULL, error);
    free(run.pieces.items);
    return status;
}
