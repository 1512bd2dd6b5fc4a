#include "execute/cpu/kernels/matrices.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The kernels scale each lane's inputs to a Euclidean norm under 2^15. By Cauchy-Schwarz, weights
 * of this norm then keep every partial sum inside int32, with room for the rounding of both. */
#define WEIGHT_NORM 60000.0

/* Packed rows may hold any int16, so there it is the weights' absolute sum that must stay under
 * 2^16. Rounding adds up to a half for each. */
#define WEIGHT_SUM(depth) (65535 - (depth) / 2.0)

bool matrices_allocate(Matrices *matrices)
{
    const size_t outputs = (size_t)matrices->count * matrices->outputs;
    matrices->bias = calloc(outputs, sizeof *matrices->bias);
    matrices->weights = calloc(outputs * matrices->depth, sizeof *matrices->weights);
    return matrices->bias && matrices->weights;
}

void matrices_free(Matrices *matrices)
{
    free(matrices->bias);
    free(matrices->weights);
    free(matrices->pairs);
    free(matrices->units);
    *matrices = (Matrices){0};
}

static void quantise_output(Matrices *to, const Matrices *from, int matrix, int output)
{
    const int depth = from->depth, pair_count = (depth + 1) / 2;
    const size_t start = matrices_index(from, depth, matrix, output, 0);
    const size_t stride = matrices_index(from, depth, matrix, output, 1) - start;
    const float *weights = from->weights + start;

    double squares = 0, sum = 0, largest = 0;
    for (int k = 0; k < depth; k++) {
        const double magnitude = fabsf(weights[k * stride]);
        squares += magnitude * magnitude;
        sum += magnitude;
        largest = magnitude > largest ? magnitude : largest;
    }
    const double safe =
        to->form == FORM_PACKED ? sum / WEIGHT_SUM(depth) : sqrt(squares) / WEIGHT_NORM;
    const double unit = isfinite(squares) ? fmax(safe, largest / INT16_MAX) : NAN;
    to->units[(size_t)matrix * to->outputs + output] = (float)unit;
    if (!(unit > 0))
        return;

    WeightPair *pairs = to->pairs + matrices_index(to, pair_count, matrix, output, 0);
    for (int k = 0; k < depth; k++) {
        WeightPair *pair = &pairs[k / 2 * stride];
        *(k % 2 ? &pair->odd : &pair->even) = (int16_t)lrint(weights[k * stride] / unit);
    }
}

bool matrices_quantise(Matrices *to, const Matrices *from, WeightForm form)
{
    const size_t outputs = (size_t)from->count * from->outputs;
    *to = *from;
    to->form = form;
    to->weights = NULL;
    to->bias = malloc(outputs * sizeof *to->bias);
    to->units = malloc(outputs * sizeof *to->units);
    to->pairs = calloc(outputs * ((from->depth + 1) / 2), sizeof *to->pairs);
    if (!to->bias || !to->units || !to->pairs)
        return false;
    memcpy(to->bias, from->bias, outputs * sizeof *to->bias);
    for (int matrix = 0; matrix < from->count; matrix++)
        for (int output = 0; output < from->outputs; output++)
            quantise_output(to, from, matrix, output);
    return true;
}
