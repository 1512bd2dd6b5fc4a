#include "execute/cpu/precision/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "execute/cpu/kernels/winograd.h"
#include "execute/cpu/precision/trial.h"
#include "model/graph/builder.h"

/* Enough to single out one fragile layer. More would only delay a network in which all are. */
enum { MAX_SPLITS = 5 };

/* Where each half of some layers is off by this many tolerances, no one of them is to blame. */
#define HOPELESS_EXCESS 4

/* One step of any stage. Those of a stage follow each other, in its order. */
typedef struct SearchedStep {
    const StagePlan *plan;
    RowStep *step;
    Matrices *spare; /* the form of its matrices that is not in use */
} SearchedStep;

typedef struct PrecisionSearch {
    SearchedStep *layers;
    int count;
    PrecisionTrial *trial;
    int splits;
    VinferError *error;
} PrecisionSearch;

static bool int16_pays(const Kernels *kernels, const RowStep *step)
{
    if (!step->matrices || !kernels->multiply[FORM_INT16])
        return false;
    /* Rounding costs some three instructions for each input and each output. */
    const double depth = step->matrices->depth, outputs = step->matrices->outputs;
    return kernels->int16_cost * round_up(step->matrices->depth, 2) * outputs +
               3 * (depth + outputs) + 40 <
           depth * outputs;
}

static bool can_be_rough(const RowStep *step)
{
    return step->activation && function_has_rough_form(step->activation->function);
}

static bool may_make_nan(const Node *node)
{
    return (node->op == OP_BINARY && node->binary == BINARY_DIVIDE) ||
           (node->op == OP_ACTIVATION && node->activation.function == FUNCTION_SQRT);
}

/* What would pack a step's rows; 0 if they cannot be. Their range must be known, whatever the
 * picture. */
static float packing_for(const StagePlan *plan, const RowStep *step)
{
    if (!plan->kernels->multiply_tiles[FORM_PACKED] || plan->kernels->int16_cost >= 1 ||
        step->group_count != 1 || step->channels % 2 || step->channels > MAX_PACKED_DEPTH)
        return 0;
    for (int r = 0; r < step->reader_count; r++) {
        const RowStep *reader = &plan->steps[step->readers[r]];
        if (reader->kind != STEP_WINOGRAD || reader->group_count != 1)
            return 0;
    }
    /* An int16 cannot pass on a NaN that some other picture may cause. */
    for (const Node *node = plan->graph->nodes; node < step->node; node++)
        if (may_make_nan(node))
            return 0;
    if (activation_is_plain(step->activation, FUNCTION_TANH))
        return PACKED_LEVELS;
    const float bound = step->clip ? fmaxf(fabsf(step->clip->low), fabsf(step->clip->high)) : 0;
    return isnormal(bound) && isnormal(PACKED_LEVELS / bound) ? PACKED_LEVELS / bound : 0;
}

static void swap_spare(SearchedStep *layer)
{
    Matrices *other = layer->spare;
    layer->spare = layer->step->matrices;
    layer->step->matrices = other;
}

/* Switches a step between two ways of working, and gives whether it has two. */
typedef bool Toggle(SearchedStep *layer);

static bool toggle_packing(SearchedStep *layer)
{
    RowStep *step = layer->step;
    const float packing = packing_for(layer->plan, step);
    if (!packing)
        return false;
    step->packing = step->packing ? 0 : packing;
    step->rough = step->packing && can_be_rough(step);
    SearchedStep *first = layer - (step - layer->plan->steps);
    for (int r = 0; r < step->reader_count; r++)
        swap_spare(first + step->readers[r]);
    return true;
}

static bool toggle_rounding(SearchedStep *layer)
{
    RowStep *step = layer->step;
    const bool has_spare = layer->spare, has_rough = can_be_rough(step) && !step->packing;
    if (has_spare)
        swap_spare(layer);
    if (has_rough)
        step->rough = !step->rough;
    return has_spare || has_rough;
}

static bool toggle_all(PrecisionSearch *search, Toggle *toggle, Span steps)
{
    bool changed = false;
    for (int s = steps.begin; s < steps.end; s++)
        changed |= toggle(&search->layers[s]);
    return changed;
}

/* Lowers all these steps or none. *excess is over 1 if they had to stay. */
static int try_steps(PrecisionSearch *search, Toggle *toggle, Span steps, double *excess)
{
    *excess = 0;
    if (!toggle_all(search, toggle, steps))
        return VINFER_OK;
    const int passed = trial_run(search->trial, search->error);
    *excess = trial_excess(search->trial);
    if (!passed)
        toggle_all(search, toggle, steps);
    return min_int(passed, VINFER_OK);
}

/* Lowers what it can of each half of some steps that have failed together. */
static int lower_halves(PrecisionSearch *search, Toggle *toggle, Span steps)
{
    if (span_length(steps) == 1 || search->splits == MAX_SPLITS)
        return VINFER_OK;
    search->splits++;
    const int middle = (steps.begin + steps.end) / 2;
    const Span halves[2] = {{steps.begin, middle}, {middle, steps.end}};
    double excess[2];
    for (int i = 0; i < 2; i++)
        TRY(try_steps(search, toggle, halves[i], &excess[i]));
    for (int i = 0; i < 2 && fmin(excess[0], excess[1]) < HOPELESS_EXCESS; i++)
        if (excess[i] > 1)
            TRY(lower_halves(search, toggle, halves[i]));
    return VINFER_OK;
}

static int lower_steps(PrecisionSearch *search, Toggle *toggle, Span steps)
{
    double excess;
    TRY(try_steps(search, toggle, steps, &excess));
    return excess > 1 ? lower_halves(search, toggle, steps) : VINFER_OK;
}

static int make_spare(SearchedStep *layer, WeightForm form, VinferError *error)
{
    const RowStep *step = layer->step;
    if (!step->matrices || step->matrices->form != FORM_F32)
        return VINFER_OK;
    const float packing = packing_for(layer->plan, &layer->plan->steps[step->inputs[0]]);
    if (form == FORM_PACKED ? !packing : !int16_pays(layer->plan->kernels, step))
        return VINFER_OK;
    Matrices *spare = layer->spare = calloc(step->group_count, sizeof *spare);
    const int panel = layer->plan->kernels->panels[form];
    bool made = spare;
    for (int group = 0; made && group < step->group_count; group++)
        made = form == FORM_PACKED
                   ? winograd_to_packed(spare, step->matrices, panel, packing)
                   : matrices_to_int16(&spare[group], &step->matrices[group], panel);
    return made ? VINFER_OK : OUT_OF_MEMORY(error);
}

static void free_spare(SearchedStep *layer)
{
    for (int group = 0; layer->spare && group < layer->step->group_count; group++)
        matrices_free(&layer->spare[group]);
    free(layer->spare);
    layer->spare = NULL;
}

static int try_form(PrecisionSearch *search, WeightForm form, Toggle *toggle)
{
    int status = VINFER_OK;
    search->splits = 0;
    for (int i = 0; i < search->count && status >= 0; i++)
        status = make_spare(&search->layers[i], form, search->error);
    if (status >= 0)
        status = lower_steps(search, toggle, (Span){0, search->count});
    for (int i = 0; i < search->count; i++)
        free_spare(&search->layers[i]);
    return status;
}

static int search_all(PrecisionSearch *search, const Stages *stages, const Ports *ports, int depth)
{
    for (const StagePlan *plan = stages->plans; plan < stages->plans + stages->count; plan++)
        for (int s = 0; s < plan->step_count; s++)
            search->layers[search->count++] = (SearchedStep){plan, &plan->steps[s], NULL};
    TRY(trial_create(&search->trial, stages, ports, depth, search->error));
    const int finite = trial_run(search->trial, search->error);
    if (finite <= 0)
        return finite;
    /* Packing gains the most, so it has the first claim on the tolerance. */
    TRY(try_form(search, FORM_PACKED, toggle_packing));
    TRY(try_form(search, FORM_INT16, toggle_rounding));
    /* What is reported as f32 should be exact. Only where there is no int16 are rough functions
     * worth having alone. */
    if (!precision_uses_int16(stages) && stages->plans->kernels->multiply[FORM_INT16])
        for (int i = 0; i < search->count; i++)
            search->layers[i].step->rough = false;
    return VINFER_OK;
}

int precision_lower(Stages *stages, const Ports *ports, int depth, VinferError *error)
{
    size_t count = 1;
    for (int i = 0; i < stages->count; i++)
        count += stages->plans[i].step_count;
    PrecisionSearch search = {calloc(count, sizeof *search.layers), .error = error};
    const int status =
        search.layers ? search_all(&search, stages, ports, depth) : OUT_OF_MEMORY(error);
    free(search.layers);
    trial_free(&search.trial);
    return min_int(status, VINFER_OK);
}

static bool has_levels(const Port *port)
{
    return port->black != port->white;
}

bool precision_can_lower(const Stages *stages, const Ports *ports, int depth)
{
    enum { DEEPEST = 10 }; /* int16 has too few bits to spare for more */
    const Graph *graph = stages->graph;
    bool is_known = depth <= DEEPEST, pays = false;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        is_known &= node->op != OP_WARP &&
                    !(node->op == OP_ACTIVATION && node->activation.function == FUNCTION_ROUND) &&
                    (node->op != OP_INPUT || has_levels(&ports->inputs[node->port]));
    for (const StagePlan *plan = stages->plans; plan < stages->plans + stages->count; plan++) {
        is_known &= plan->port < 0 || has_levels(&ports->outputs[plan->port]);
        for (const RowStep *step = plan->steps; step < plan->steps + plan->step_count; step++)
            pays |=
                int16_pays(plan->kernels, step) || can_be_rough(step) || packing_for(plan, step);
    }
    return is_known && pays;
}

static float input_packing(const StagePlan *plan, const RowStep *step)
{
    return packing_for(plan, &plan->steps[step->inputs[0]]);
}

static bool conv_has_choice(const StagePlan *plan, const RowStep *step)
{
    return step->matrices && (int16_pays(plan->kernels, step) || packing_for(plan, step) ||
                              input_packing(plan, step));
}

static bool have_same_weights(const StagePlan *plan, const RowStep *a, const RowStep *b)
{
    const Conv *x = &a->node->conv, *y = &b->node->conv;
    const size_t count =
        (size_t)a->channels * conv_filter_size(x, plan->steps[a->inputs[0]].channels);
    return !memcmp((const char *)x->weights, (const char *)y->weights, count * sizeof *x->weights);
}

/* The one convolution of `tried` that is this one at another size, or NULL. It is known by its
 * weights, since steps that pad and crop come and go with the size, and change the order of the
 * others. */
static const RowStep *find_twin(const Stages *tried, const StagePlan *own, const RowStep *step)
{
    const RowStep *twin = NULL;
    for (const StagePlan *plan = tried->plans; plan < tried->plans + tried->count; plan++) {
        for (const RowStep *other = plan->steps; other < plan->steps + plan->step_count; other++) {
            if (other->kind != step->kind || other->channels != step->channels ||
                conv_filter_size(&other->node->conv, plan->steps[other->inputs[0]].channels) !=
                    conv_filter_size(&step->node->conv, own->steps[step->inputs[0]].channels) ||
                !have_same_weights(own, step, other))
                continue;
            if (twin || packing_for(plan, other) != packing_for(own, step) ||
                input_packing(plan, other) != input_packing(own, step))
                return NULL;
            twin = other;
        }
    }
    return twin;
}

bool precision_can_copy(const Stages *stages, const Stages *tried)
{
    for (const StagePlan *plan = stages->plans; plan < stages->plans + stages->count; plan++)
        for (const RowStep *step = plan->steps; step < plan->steps + plan->step_count; step++)
            if (conv_has_choice(plan, step) && !find_twin(tried, plan, step))
                return false;
    return true;
}

static bool is_rough_throughout(const Stages *tried, Function function)
{
    bool is_used = false;
    for (const StagePlan *plan = tried->plans; plan < tried->plans + tried->count; plan++) {
        for (const RowStep *step = plan->steps; step < plan->steps + plan->step_count; step++) {
            if (!step->activation || step->activation->function != function)
                continue;
            if (!step->rough)
                return false;
            is_used = true;
        }
    }
    return is_used;
}

static int copy_choice(SearchedStep *layer, const RowStep *tried, VinferError *error)
{
    layer->step->rough = tried->rough;
    layer->step->packing = tried->packing;
    if (!tried->matrices || tried->matrices->form == FORM_F32)
        return VINFER_OK;
    const int status = make_spare(layer, tried->matrices->form, error);
    if (status >= 0 && layer->spare)
        swap_spare(layer);
    free_spare(layer);
    return status;
}

int precision_copy(Stages *stages, const Stages *tried, VinferError *error)
{
    for (const StagePlan *plan = stages->plans; plan < stages->plans + stages->count; plan++) {
        for (RowStep *step = plan->steps; step < plan->steps + plan->step_count; step++) {
            const RowStep *twin = conv_has_choice(plan, step) ? find_twin(tried, plan, step) : NULL;
            if (twin)
                TRY(copy_choice(&(SearchedStep){plan, step, NULL}, twin, error));
            else
                step->rough =
                    can_be_rough(step) && is_rough_throughout(tried, step->activation->function);
        }
    }
    return VINFER_OK;
}

bool precision_uses_int16(const Stages *stages)
{
    for (const StagePlan *plan = stages->plans; plan < stages->plans + stages->count; plan++)
        for (const RowStep *step = plan->steps; step < plan->steps + plan->step_count; step++)
            if (step->matrices && step->matrices->pairs)
                return true;
    return false;
}
