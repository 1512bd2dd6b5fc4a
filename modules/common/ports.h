/* A model's inputs and outputs, as every module keeps them. A module describes them once, when it
 * opens the model. Each context then has its own copy of the outputs, which a run points at the
 * runtime's results. */
#pragma once

#include "common/runtime.h"

/* The inputs, or the outputs. A zeroed one is empty. */
typedef struct Ports {
    VinferTensor *tensors;
    const char **names; /* those of `tensors`, which the list owns */
    int count;
} Ports;

/* Makes room for `count` tensors, without names and of open rank. */
int ports_reserve(Ports *ports, size_t count, VinferError *error);
int ports_name(Ports *ports, int index, const char *name, VinferError *error);
int ports_copy(Ports *copy, const Ports *ports, VinferError *error);
void ports_free(Ports *ports);

VinferModelInfo ports_info(const Ports *inputs, const Ports *outputs);

/* Fails if `rank` is more than a tensor can hold. */
int tensor_set_shape(VinferTensor *tensor, int64_t rank, const int64_t *shape, VinferError *error);

size_t input_bytes(const VinferTensor *input);

/* Fails if the library named some inputs, but not all of the model's `count`. */
int check_input_count(const VinferModelConfig *config, size_t count, VinferError *error);

/* Fails unless the run has a tensor for each input. Without a list, `input` is the only one. */
int check_run_inputs(VinferRun *run, const Ports *inputs, VinferError *error);
