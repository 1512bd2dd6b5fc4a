/* The output of a classifier that holds a value for each class. */
#pragma once

#include "filters/analysis/analysis.h"

/* Gives the index of the output to read, checked, for inputs of this size: the first that `output`
 * names, else the only one with a value for each label, else the model's first. */
int class_output_choose(int *index, const Filter *filter, const CropStyle *style, int width,
                        int height, ClassNames *names, VinferError *error);

/* Fails unless the tensor is one list of values. */
int class_output_check(const VinferTensor *output, const Filter *filter, VinferError *error);
