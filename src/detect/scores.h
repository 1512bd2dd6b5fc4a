/* From a model's values for each class to one class and its score. */
#pragma once

#include <stddef.h>

float sigmoid(float value);

/* The index of the largest of `count` values, which may all be negative. */
int best_class(const float *values, int count, ptrdiff_t stride);

/* One element of the softmax of `count` values. */
float softmax_of(const float *values, int count, int index);

/* The value itself if it is alone or the values are already probabilities, else its softmax. */
float probability_of(const float *values, int count, int index);
