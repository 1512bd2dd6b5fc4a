#include "execute/cpu/plan/stages.h"

#include <stdlib.h>

#include "base/error.h"

/* Beside a stage's number, which is that of its result or, for an output, above those of all nodes.
 */
enum { NO_STAGE = -1, SEVERAL_STAGES = -2 };

/* A load reads whole bundles, and so may pass the end of a picture. */
enum { SLACK = 2 * BUNDLE_COLUMNS };

/* Making it again in each stage that needs it costs no more than loading it would. */
static bool is_cheap(const Node *node)
{
    return node->op == OP_SELECT || node->op == OP_PAD || node->op == OP_BROADCAST ||
           (node->op == OP_ACTIVATION && node->activation.function == FUNCTION_NONE);
}

static void add_reader(int *stage, int reader)
{
    *stage = *stage == NO_STAGE || *stage == reader ? reader : SEVERAL_STAGES;
}

/* `stage_of` is scratch, by node. */
static void choose_stored(const Graph *graph, Storage *storage, int *stage_of)
{
    for (int n = 0; n < graph->node_count; n++)
        stage_of[n] = NO_STAGE;
    for (int i = 0; i < graph->output_count; i++)
        add_reader(&stage_of[graph->outputs[i].node], graph->node_count + i);
    for (int n = graph->node_count - 1; n >= 0; n--) {
        const Node *node = &graph->nodes[n];
        storage[n].is_stored |=
            node->op == OP_CONSTANT || (stage_of[n] == SEVERAL_STAGES && !is_cheap(node));
        for (int i = 0; i < node->input_count; i++) {
            storage[node->inputs[i]].is_stored |= node_samples(node);
            add_reader(&stage_of[node->inputs[i]], storage[n].is_stored ? n : stage_of[n]);
        }
    }
}

static bool is_channel_range(const Node *node)
{
    bool is_range = node->op == OP_SELECT && node->input_count == 1;
    for (int c = 1; is_range && c < node->channels; c++)
        is_range = node->sources[c].channel == node->sources[0].channel + c;
    return is_range;
}

/* Neighbouring channels of a stored picture are stored already. Offsets count from the owner's
 * start for now. */
static void find_owners(const Graph *graph, Storage *storage)
{
    for (int n = 0; n < graph->node_count; n++) {
        const Node *node = &graph->nodes[n];
        if (is_channel_range(node) && storage[node->inputs[0]].is_stored) {
            storage[n] = storage[node->inputs[0]];
            storage[n].offset += (size_t)node->sources[0].channel * node->width;
        } else {
            storage[n].owner = n;
            storage[n].row_stride = (ptrdiff_t)node->channels * node->width;
        }
    }
}

static int add_stage(Stages *stages, const Kernels *kernels, int result, int port,
                     VinferError *error)
{
    StagePlan *plan = &stages->plans[stages->count++];
    *plan = (StagePlan){stages->graph, stages->storage, result, port, .kernels = kernels};
    TRY(plan_steps(plan, error));
    return plan_strips(plan, error);
}

/* Fills, by node, the last stage that reads its memory. */
static void find_last_readers(const Stages *stages, int *last)
{
    const Storage *storage = stages->storage;
    for (int stage = 0; stage < stages->count; stage++) {
        const StagePlan *plan = &stages->plans[stage];
        for (const RowStep *step = plan->steps; step < plan->steps + plan->step_count; step++) {
            if (step->kind == STEP_LOAD)
                last[storage[step->node - stages->graph->nodes].owner] = stage;
            if (step->kind == STEP_MODULATE)
                last[storage[step->pixel].owner] = stage;
            for (int i = 0; step->kind == STEP_SAMPLE && i < step->node->input_count; i++)
                last[storage[step->node->inputs[i]].owner] = stage;
        }
    }
}

static size_t stored_floats(const Node *node)
{
    return ((size_t)node->channels * node->height * node->width / BUNDLE + 1) * BUNDLE + SLACK;
}

/* Gives each stage's result the lowest offset that is free while it lives. `living` is scratch, by
 * node. */
static void lay_out_frames(Stages *stages, const int *last, int *living)
{
    const Node *nodes = stages->graph->nodes;
    Storage *storage = stages->storage;
    size_t total = 0;
    for (int stage = 0, count = 0; stage < stages->count && stages->plans[stage].port < 0;
         stage++) {
        int kept = 0, at = 0; /* the list is in the order of the offsets */
        for (int i = 0; i < count; i++)
            if (last[living[i]] >= stage)
                living[kept++] = living[i];
        const int result = stages->plans[stage].result;
        const size_t size = stored_floats(&nodes[result]);
        size_t offset = 0;
        for (; at < kept && offset + size > storage[living[at]].offset; at++)
            offset = storage[living[at]].offset + stored_floats(&nodes[living[at]]);
        for (int i = kept; i > at; i--)
            living[i] = living[i - 1];
        living[at] = result;
        count = kept + 1;
        storage[result].offset = offset;
        total = offset + size > total ? offset + size : total;
    }
    for (int n = 0; n < stages->graph->node_count; n++)
        if (storage[n].owner != n)
            storage[n].offset += storage[storage[n].owner].offset;
    stages->frame_bytes = total * sizeof(float);
}

/* `scratch` has two ints for each node. */
static int cut(Stages *stages, const Kernels *kernels, int *scratch, VinferError *error)
{
    const Graph *graph = stages->graph;
    choose_stored(graph, stages->storage, scratch);
    find_owners(graph, stages->storage);
    for (int n = 0; n < graph->node_count; n++)
        if (stages->storage[n].is_stored && stages->storage[n].owner == n &&
            graph->nodes[n].op != OP_CONSTANT)
            TRY(add_stage(stages, kernels, n, -1, error));
    for (int i = 0; i < graph->output_count; i++)
        TRY(add_stage(stages, kernels, graph->outputs[i].node, graph->outputs[i].port, error));
    find_last_readers(stages, scratch + graph->node_count);
    lay_out_frames(stages, scratch + graph->node_count, scratch);
    return VINFER_OK;
}

int stages_plan(Stages *stages, Graph *graph, const Kernels *kernels, VinferError *error)
{
    *stages =
        (Stages){.graph = graph,
                 .storage = calloc(graph->node_count, sizeof *stages->storage),
                 .plans = calloc(graph->node_count + graph->output_count, sizeof *stages->plans)};
    int *scratch = calloc(graph->node_count, 2 * sizeof *scratch);
    const int status = stages->storage && stages->plans && scratch
                           ? cut(stages, kernels, scratch, error)
                           : OUT_OF_MEMORY(error);
    free(scratch);
    return status;
}

void stages_free(Stages *stages)
{
    for (int i = 0; i < stages->count; i++)
        plan_free(&stages->plans[i]);
    free(stages->plans);
    free(stages->storage);
    graph_free(&stages->graph);
    *stages = (Stages){0};
}

static double row_cost(const StagePlan *plan, const RowStep *step, const Slice *slice)
{
    enum { CALL_COST = 100 }; /* of a kernel, which a convolution pays for each of its groups */
    const int calls = step->kind == STEP_DIRECT ? step->node->conv.groups : 1;
    return PHASES * (step_cost(plan, step) * bundles_of(slice->made) + CALL_COST * calls);
}

double stages_cost(const Stages *stages)
{
    double cost = 0;
    for (const StagePlan *plan = stages->plans; plan < stages->plans + stages->count; plan++)
        for (int strip = 0; strip < plan->strip_count; strip++)
            for (int s = 0; s < plan->step_count; s++)
                cost += row_cost(plan, &plan->steps[s], &plan_strip(plan, strip)[s]) *
                        plan->steps[s].rows.size;
    return cost;
}
