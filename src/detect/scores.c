#include "detect/scores.h"

#include <math.h>
#include <stdbool.h>

float sigmoid(float value)
{
    return 1 / (1 + expf(-value));
}

int best_class(const float *values, int count, ptrdiff_t stride)
{
    int best = 0;
    float most = -INFINITY;
    for (int i = 0; i < count; i++) {
        if (values[i * stride] > most) {
            most = values[i * stride];
            best = i;
        }
    }
    return best;
}

float softmax_of(const float *values, int count, int index)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += exp((double)values[i] - values[index]);
    return (float)(1 / sum);
}

static bool are_probabilities(const float *values, int count)
{
    const double tolerance = 0.05; /* quantised models lose their smallest probabilities */
    double sum = 0;
    for (int i = 0; i < count; i++) {
        if (values[i] < 0 || values[i] > 1.001f)
            return false;
        sum += values[i];
    }
    return fabs(sum - 1) <= tolerance;
}

float probability_of(const float *values, int count, int index)
{
    return count == 1 || are_probabilities(values, count) ? values[index]
                                                          : softmax_of(values, count, index);
}
