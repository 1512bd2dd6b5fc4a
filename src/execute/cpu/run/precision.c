#include "execute/cpu/run/precision.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "execute/cpu/kernels/winograd.h"
#include "execute/cpu/run/trial.h"

/* Enough to single out one fragile layer. More would only delay a network in which all are. */
enum { MAX_SPLITS = 5 };

typedef struct Search {
    Plan *plan;
    Trial *trial;
    Matrices **spare; /* by step: the form of its matrices that is not in use */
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
    return step->activation && (step->activation->function == FUNCTION_TANH ||
                                step->activation->function == FUNCTION_SIGMOID);
}

/* What would pack a step's rows; 0 if they cannot be. Their range must be known, whatever the
 * picture. */
static float packing_for(const Plan *plan, int index)
{
    const Step *step = &plan->steps[index];
    if (!plan->kernels->multiply[FORM_PACKED] || plan->kernels->int16_cost >= 1 ||
        step->group_count != 1 || step->channels % 2 || step->channels > MAX_PACKED_DEPTH)
        return 0;
    for (int r = 0; r < step->reader_count; r++)
        if (plan->steps[step->readers[r]].kind != STEP_WINOGRAD)
            return 0;
    /* An int16 cannot pass on the NaN that a division may make of some other picture. */
    for (int s = 0; s < index; s++)
        if (plan->steps[s].kind == STEP_COMBINE && plan->steps[s].node->binary == BINARY_DIVIDE)
            return 0;
    if (activation_is_plain(step->activation, FUNCTION_TANH))
        return PACKED_LEVELS;
    const float bound = step->clip ? fmaxf(fabsf(step->clip->low), fabsf(step->clip->high)) : 0;
    return isnormal(bound) && isnormal(PACKED_LEVELS / bound) ? PACKED_LEVELS / bound : 0;
}

static void swap_spare(Search *search, int index)
{
    Matrices *other = search->spare[index];
    search->spare[index] = search->plan->steps[index].matrices;
    search->plan->steps[index].matrices = other;
}

/* Switches a step between two ways of working, and gives whether it has two. */
typedef bool Toggle(Search *search, int index);

static bool toggle_packing(Search *search, int index)
{
    Step *step = &search->plan->steps[index];
    const float packing = packing_for(search->plan, index);
    if (!packing)
        return false;
    step->packing = step->packing ? 0 : packing;
    step->rough = step->packing && can_be_rough(step);
    for (int r = 0; r < step->reader_count; r++)
        swap_spare(search, step->readers[r]);
    return true;
}

static bool toggle_rounding(Search *search, int index)
{
    Step *step = &search->plan->steps[index];
    const bool has_spare = search->spare[index], has_rough = can_be_rough(step) && !step->packing;
    if (has_spare)
        swap_spare(search, index);
    if (has_rough)
        step->rough = !step->rough;
    return has_spare || has_rough;
}

static bool toggle_all(Search *search, Toggle *toggle, Span steps)
{
    bool changed = false;
    for (int s = steps.begin; s < steps.end; s++)
        changed |= toggle(search, s);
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

static int make_spare(Search *search, int index, Form form)
{
    const Step *step = &search->plan->steps[index];
    if (!step->matrices || step->matrices->form != FORM_F32)
        return VINFER_OK;
    const float packing = packing_for(search->plan, step->inputs[0]);
    if (form == FORM_PACKED ? !packing : !int16_pays(search->plan->kernels, step))
        return VINFER_OK;
    Matrices *spare = search->spare[index] = calloc(step->group_count, sizeof *spare);
    bool made = spare;
    for (int group = 0; made && group < step->group_count; group++)
        made = form == FORM_PACKED ? winograd_quantise(spare, step->matrices, packing)
                                   : matrices_quantise(&spare[group], &step->matrices[group], form);
    return made ? VINFER_OK : OUT_OF_MEMORY(search->error);
}

static void free_spares(Search *search)
{
    for (int s = 0; search->spare && s < search->plan->step_count; s++) {
        for (int group = 0; search->spare[s] && group < search->plan->steps[s].group_count; group++)
            matrices_free(&search->spare[s][group]);
        free(search->spare[s]);
        search->spare[s] = NULL;
    }
}

static int try_form(Search *search, Form form, Toggle *toggle)
{
    free_spares(search);
    search->splits = 0;
    for (int s = 0; s < search->plan->step_count; s++)
        TRY(make_spare(search, s, form));
    return lower_steps(search, toggle, (Span){0, search->plan->step_count});
}

static int lower(Search *search, float black, float white)
{
    TRY(trial_create(&search->trial, search->plan, black, white, search->error));
    const int finite = trial_run(search->trial, search->error);
    if (finite <= 0)
        return finite;
    /* Packing gains the most, so it has the first claim on the tolerance. */
    TRY(try_form(search, FORM_PACKED, toggle_packing));
    return try_form(search, FORM_INT16, toggle_rounding);
}

int precision_lower(Plan *plan, float black, float white, VinferError *error)
{
    bool possible = false;
    for (int s = 0; s < plan->step_count; s++)
        possible |= int16_pays(plan->kernels, &plan->steps[s]) || can_be_rough(&plan->steps[s]) ||
                    packing_for(plan, s);
    if (!possible)
        return VINFER_OK;

    Search search = {plan, .spare = calloc(plan->step_count, sizeof *search.spare), .error = error};
    const int status = search.spare ? lower(&search, black, white) : OUT_OF_MEMORY(error);
    for (int s = 0; s < plan->step_count; s++)
        plan->uses_int16 |= plan->steps[s].matrices && plan->steps[s].matrices->form != FORM_F32;
    free_spares(&search);
    free(search.spare);
    trial_free(&search.trial);
    return min_int(status, VINFER_OK);
}
