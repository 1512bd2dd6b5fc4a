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
    if (matrices->form == FORM_F32) {
        matrices->weights = calloc(outputs * matrices->depth, sizeof *matrices->weights);
        return matrices->bias && matrices->weights;
    }
    matrices->quads = calloc(outputs * matrices->depth, sizeof *matrices->quads);
    matrices->units = calloc(outputs, sizeof *matrices->units);
    matrices->totals = calloc(outputs, sizeof *matrices->totals);
    return matrices->bias && matrices->quads && matrices->units && matrices->totals;
}

void matrices_free(Matrices *matrices)
{
    free(matrices->bias);
    free(matrices->weights);
    free(matrices->pairs);
    free(matrices->quads);
    free(matrices->units);
    free(matrices->totals);
    *matrices = (Matrices){0};
}

/* One output's weights in one f32 matrix. */
typedef struct WeightLine {
    const float *first;
    size_t stride;
    int depth;
} WeightLine;

static WeightLine line_of(const Matrices *from, int matrix, int output)
{
    const size_t start = matrices_index(from, from->depth, matrix, output, 0);
    return (WeightLine){from->weights + start,
                        matrices_index(from, from->depth, matrix, output, 1) - start, from->depth};
}

/* The finest unit at which no sum can overflow; NaN unless every weight is finite. */
static double safe_unit(WeightLine line, WeightForm form)
{
    double squares = 0, sum = 0;
    float largest = 0;
    for (int k = 0; k < line.depth; k++) {
        const float magnitude = fabsf(line.first[k * line.stride]);
        squares += (double)magnitude * magnitude;
        sum += magnitude;
        largest = magnitude > largest ? magnitude : largest;
    }
    const double safe =
        form == FORM_PACKED ? sum / WEIGHT_SUM(line.depth) : sqrt(squares) / WEIGHT_NORM;
    return isfinite(squares) ? fmax(safe, (double)largest / INT16_MAX) : NAN;
}

static void round_line(Matrices *to, int matrix, int output, WeightLine line, double unit)
{
    const int pair_count = (line.depth + 1) / 2;
    const size_t start = matrices_index(to, pair_count, matrix, output, 0);
    const size_t stride = matrices_index(to, pair_count, matrix, output, 1) - start;
    const double scale = 1 / unit;
    for (int k = 0; unit > 0 && k < line.depth; k++) {
        WeightPair *pair = &to->pairs[start + k / 2 * stride];
        *(k % 2 ? &pair->odd : &pair->even) = (int16_t)lrint(line.first[k * line.stride] * scale);
    }
}

static bool allocate_pairs(Matrices *to, const Matrices *from, WeightForm form, int panel)
{
    const size_t outputs = (size_t)from->count * from->outputs;
    *to = *from;
    to->form = form;
    to->panel = panel;
    to->weights = NULL;
    to->bias = malloc(outputs * sizeof *to->bias);
    to->units = malloc(outputs * sizeof *to->units);
    to->pairs = calloc(outputs * ((from->depth + 1) / 2), sizeof *to->pairs);
    if (!to->bias || !to->units || !to->pairs)
        return false;
    memcpy(to->bias, from->bias, outputs * sizeof *to->bias);
    return true;
}

bool matrices_to_int16(Matrices *to, const Matrices *from, int panel)
{
    if (!allocate_pairs(to, from, FORM_INT16, panel))
        return false;
    for (int matrix = 0; matrix < from->count; matrix++) {
        for (int output = 0; output < from->outputs; output++) {
            const WeightLine line = line_of(from, matrix, output);
            const double unit = safe_unit(line, FORM_INT16);
            to->units[(size_t)matrix * to->outputs + output] = (float)unit;
            round_line(to, matrix, output, line, unit);
        }
    }
    return true;
}

bool matrices_to_packed(Matrices *to, const Matrices *from, int panel, const float *gains)
{
    if (!allocate_pairs(to, from, FORM_PACKED, panel))
        return false;
    for (int output = 0; output < from->outputs; output++) {
        double unit = 0;
        for (int matrix = 0; matrix < from->count; matrix++) {
            const double own =
                safe_unit(line_of(from, matrix, output), FORM_PACKED) / gains[matrix];
            unit = own > unit || isnan(own) ? own : unit;
        }
        to->units[output] = (float)unit;
        for (int matrix = 0; matrix < from->count; matrix++)
            round_line(to, matrix, output, line_of(from, matrix, output), unit * gains[matrix]);
    }
    return true;
}
