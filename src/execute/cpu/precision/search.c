#include "execute/cpu/precision/search.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "execute/cpu/kernels/winograd.h"
#include "execute/cpu/precision/trial.h"

/* Enough to single out one fragile layer. More would only delay a network in which all are. */
enum { MAX_SPLITS = 5 };

/* One step of any stage. Those of a stage follow each other, in its order. */
typedef struct Layer {
    const StagePlan *plan;
    Step *step;
    Matrices *spare; /* the form of its matrices that is not in use */
} Layer;

typedef struct Search {
    Layer *layers;
    int count;
    PrecisionTrial *trial;
    int splits;
    VinferError *error;
} Search;

static bool int16_pays(const Kernels *kernels, const Step *step)
{
    if (!step->matrices || !kernels->multiply[FORM_INT16])
        return false;
    /* Rounding costs some three instructions for each input and each output. */
    const double depth = step->matrices->depth, outputs = step->matrices->outputs;
    return kernels->int16_cost * round_up(step->matrices->depth, 2) * outputs +
               3 * (depth + outputs) + 40 <
           depth * outputs;
}

static bool can_be_rough(const Step *step)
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
static float packing_for(const StagePlan *plan, const Step *step)
{
    if (!plan->kernels->multiply[FORM_PACKED] || plan->kernels->int16_cost >= 1 ||
        step->group_count != 1 || step->channels % 2 || step->channels > MAX_PACKED_DEPTH)
        return 0;
    for (int r = 0; r < step->reader_count; r++) {
        const Step *reader = &plan->steps[step->readers[r]];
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

static void swap_spare(Layer *layer)
{
    Matrices *other = layer->spare;
    layer->spare = layer->step->matrices;
    layer->step->matrices = other;
}

/* Switches a step between two ways of working, and gives whether it has two. */
typedef bool Toggle(Layer *layer);

static bool toggle_packing(Layer *layer)
{
    Step *step = layer->step;
    const float packing = packing_for(layer->plan, step);
    if (!packing)
        return false;
    step->packing = step->packing ? 0 : packing;
    step->rough = step->packing && can_be_rough(step);
    Layer *first = layer - (step - layer->plan->steps);
    for (int r = 0; r < step->reader_count; r++)
        swap_spare(first + step->readers[r]);
    return true;
}

static bool toggle_rounding(Layer *layer)
{
    Step *step = layer->step;
    const bool has_spare = layer->spare, has_rough = can_be_rough(step) && !step->packing;
    if (has_spare)
        swap_spare(layer);
    if (has_rough)
        step->rough = !step->rough;
    return has_spare || has_rough;
}

static bool toggle_all(Search *search, Toggle *toggle, Span steps)
{
    bool changed = false;
    for (int s = steps.begin; s < steps.end; s++)
        changed |= toggle(&search->layers[s]);
    return changed;
}

/* Lowers all these steps or, failing that, what it can of each half. */
static int lower_steps(Search *search, Toggle *toggle, Span steps)
{
    if (!toggle_all(search, toggle, steps))
        return VINFER_OK;
    const int passed = trial_run(search->trial, search->error);
    if (passed)
        return passed;
    toggle_all(search, toggle, steps);
    if (span_length(steps) == 1 || search->splits == MAX_SPLITS)
        return VINFER_OK;
    search->splits++;
    const int middle = (steps.begin + steps.end) / 2;
    TRY(lower_steps(search, toggle, (Span){steps.begin, middle}));
    return lower_steps(search, toggle, (Span){middle, steps.end});
}

static int make_spare(Layer *layer, Form form, VinferError *error)
{
    const Step *step = layer->step;
    if (!step->matrices || step->matrices->form != FORM_F32)
        return VINFER_OK;
    const float packing = packing_for(layer->plan, &layer->plan->steps[step->inputs[0]]);
    if (form == FORM_PACKED ? !packing : !int16_pays(layer->plan->kernels, step))
        return VINFER_OK;
    Matrices *spare = layer->spare = calloc(step->group_count, sizeof *spare);
    bool made = spare;
    for (int group = 0; made && group < step->group_count; group++)
        made = form == FORM_PACKED ? winograd_quantise(spare, step->matrices, packing)
                                   : matrices_quantise(&spare[group], &step->matrices[group], form);
    return made ? VINFER_OK : OUT_OF_MEMORY(error);
}

static void free_spare(Layer *layer)
{
    for (int group = 0; layer->spare && group < layer->step->group_count; group++)
        matrices_free(&layer->spare[group]);
    free(layer->spare);
    layer->spare = NULL;
}

static int try_form(Search *search, Form form, Toggle *toggle)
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

static int search_all(Search *search, const Stages *stages, const Ports *ports, int depth)
{
    for (const StagePlan *plan = stages->plans; plan < stages->plans + stages->count; plan++)
        for (int s = 0; s < plan->step_count; s++)
            search->layers[search->count++] = (Layer){plan, &plan->steps[s], NULL};
    TRY(trial_create(&search->trial, stages, ports, depth, search->error));
    const int finite = trial_run(search->trial, search->error);
    if (finite <= 0)
        return finite;
    /* Packing gains the most, so it has the first claim on the tolerance. */
    TRY(try_form(search, FORM_PACKED, toggle_packing));
    return try_form(search, FORM_INT16, toggle_rounding);
}

int precision_lower(Stages *stages, const Ports *ports, int depth, VinferError *error)
{
    size_t count = 1;
    for (int i = 0; i < stages->count; i++)
        count += stages->plans[i].step_count;
    Search search = {calloc(count, sizeof *search.layers), .error = error};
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
        for (const Step *step = plan->steps; step < plan->steps + plan->step_count; step++)
            pays |=
                int16_pays(plan->kernels, step) || can_be_rough(step) || packing_for(plan, step);
    }
    return is_known && pays;
}

static bool have_same_steps(const StagePlan *a, const StagePlan *b)
{
    bool same = a->step_count == b->step_count;
    for (int s = 0; same && s < a->step_count; s++) {
        const Step *x = &a->steps[s], *y = &b->steps[s];
        same = x->kind == y->kind && x->channels == y->channels &&
               x->input_count == y->input_count &&
               (!x->input_count || x->inputs[0] == y->inputs[0]) &&
               packing_for(a, x) == packing_for(b, y) &&
               (!x->matrices || x->matrices->depth == y->matrices->depth);
    }
    return same;
}

static int copy_choice(Layer *layer, const Step *tried, VinferError *error)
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
    bool same = stages->count == tried->count;
    for (int i = 0; same && i < stages->count; i++)
        same = have_same_steps(&stages->plans[i], &tried->plans[i]);
    for (int i = 0; same && i < stages->count; i++)
        for (int s = 0; s < stages->plans[i].step_count; s++)
            TRY(copy_choice(&(Layer){&stages->plans[i], &stages->plans[i].steps[s], NULL},
                            &tried->plans[i].steps[s], error));
    return VINFER_OK;
}

bool precision_uses_int16(const Stages *stages)
{
    for (const StagePlan *plan = stages->plans; plan < stages->plans + stages->count; plan++)
        for (const Step *step = plan->steps; step < plan->steps + plan->step_count; step++)
            if (step->matrices && step->matrices->form != FORM_F32)
                return true;
    return false;
}
