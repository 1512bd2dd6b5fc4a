/* A convolution's weights as matrices. */
#include <stdlib.h>

#include "base/error.h"
#include "execute/cpu/kernels/winograd.h"
#include "execute/cpu/plan/quantised.h"

/* The depth goes over [input][kernel_height][kernel_width], as the `size` weights of a filter do.
 */
static void pack_direct(Matrices *matrices, const RowStep *step, int size, const float *weights,
                        const float *bias)
{
    const int area = step->node->conv.kernel_height * step->node->conv.kernel_width;
    for (int output = 0; output < matrices->outputs; output++, weights += size) {
        matrices->bias[output] = bias ? bias[output] : 0;
        for (int k = 0; k < matrices->depth; k++)
            matrices->weights[matrices_index(matrices, matrices->depth, 0, output, k)] =
                weights[step->taps ? step->taps[k].channel * area + step->taps[k].position : k];
    }
}

/* A stride that has become a block shuffle leaves many taps that are zero in every filter. Gives
 * how many others there are, and lists those in step->taps unless that is all of them. */
static int list_taps(RowStep *step, int size)
{
    const Conv *conv = &step->node->conv;
    const int area = conv->kernel_height * conv->kernel_width;
    Tap *taps = malloc(size * sizeof *taps);
    int count = 0;
    for (int k = 0; taps && k < size; k++) {
        int output = 0;
        while (output < step->channels && conv->weights[(size_t)output * size + k] == 0)
            output++;
        if (output < step->channels)
            taps[count++] = (Tap){k / area, k % area};
    }
    if (count > 0 && count < size) {
        step->taps = taps;
        return count;
    }
    const bool failed = !taps;
    free(taps);
    return failed ? -1 : size;
}

static bool pack_conv(const StagePlan *plan, RowStep *step)
{
    const Conv *conv = &step->node->conv;
    step->matrices = calloc(conv->groups, sizeof *step->matrices);
    if (!step->matrices)
        return false;
    step->group_count = conv->groups;
    if (step_reads_bytes(plan, step))
        return pack_quantised(plan, step);

    const bool tiled = step->kind == STEP_WINOGRAD;
    const int outputs = step->channels / conv->groups;
    const int inputs = plan->steps[step->inputs[0]].channels / conv->groups;
    const int taps = inputs * conv->kernel_height * conv->kernel_width;
    const int depth = tiled ? inputs : list_taps(step, taps);
    if (depth < 0)
        return false;
    for (int group = 0; group < conv->groups; group++) {
        Matrices *matrices = &step->matrices[group];
        *matrices = (Matrices){.count = tiled ? TILE_POINTS : 1,
                               .outputs = outputs,
                               .depth = depth,
                               .panel = plan->kernels->panels[FORM_F32]};
        if (!matrices_allocate(matrices))
            return false;
        const float *weights = conv->weights + (size_t)group * outputs * taps;
        const float *bias = conv->bias ? conv->bias + group * outputs : NULL;
        if (tiled)
            winograd_pack(matrices, weights, bias);
        else
            pack_direct(matrices, step, taps, weights, bias);
    }
    return true;
}

int plan_weights(StagePlan *plan, VinferError *error)
{
    for (int s = 0; s < plan->step_count; s++) {
        RowStep *step = &plan->steps[s];
        if (step_convolves(step) && !pack_conv(plan, step))
            return OUT_OF_MEMORY(error);
    }
    return VINFER_OK;
}
