/* The `run` call of a backend, over whole tensors, for an executor that measures and runs by rows.
 */
#pragma once

#include "execute/executor.h"

/* What a context keeps from one run to the next. A zeroed one is empty. */
typedef struct TensorResults {
    VinferTensor tensors[MAX_PORTS];
    size_t capacities[MAX_PORTS];
} TensorResults;

/* `declared` has the model's ports, with each input's layout. The arithmetic is always exact, since
 * a tensor does not tell what range it may have. */
int run_tensors(const Executor *executor, void *model, void *context, const Ports *declared,
                VinferRun *run, TensorResults *results, VinferError *error);

void tensor_results_free(TensorResults *results);
