/* A convolution's weights as matrices. */
#include <stdlib.h>

#include "base/error.h"
#include "execute/cpu/kernels/winograd.h"
#include "execute/cpu/plan/plan.h"

/* The depth runs over [input][kernel_height][kernel_width], as the weights do. */
static void pack_direct(Matrices *matrices, const float *weights, const float *bias)
{
    for (int output = 0; output < matrices->outputs; output++) {
        matrices->bias[output] = bias ? bias[output] : 0;
        for (int k = 0; k < matrices->depth; k++)
            matrices->weights[matrices_index(matrices, matrices->depth, 0, output, k)] = *weights++;
    }
}

static bool pack_conv(const Plan *plan, Step *step)
{
    const Conv *conv = &step->node->conv;
    step->matrices = calloc(conv->groups, sizeof *step->matrices);
    if (!step->matrices)
        return false;
    step->group_count = conv->groups;

    const bool tiled = step->kind == STEP_WINOGRAD;
    const int outputs = step->channels / conv->groups;
    const int inputs = plan->steps[step->inputs[0]].channels / conv->groups;
    const int taps = inputs * conv->kernel_height * conv->kernel_width;
    for (int group = 0; group < conv->groups; group++) {
        Matrices *matrices = &step->matrices[group];
        *matrices = (Matrices){.count = tiled ? TILE_POINTS : 1,
                               .outputs = outputs,
                               .depth = tiled ? inputs : taps,
                               .panel = plan->kernels->panel};
        if (!matrices_allocate(matrices))
            return false;
        (tiled ? winograd_pack : pack_direct)(matrices,
                                              conv->weights + (size_t)group * outputs * taps,
                                              conv->bias ? conv->bias + group * outputs : NULL);
    }
    return true;
}

int plan_weights(Plan *plan, VinferError *error)
{
    for (int s = 0; s < plan->step_count; s++) {
        Step *step = &plan->steps[s];
        if ((step->kind == STEP_DIRECT || step->kind == STEP_WINOGRAD) && !pack_conv(plan, step))
            return OUT_OF_MEMORY(error);
    }
    return VINFER_OK;
}
