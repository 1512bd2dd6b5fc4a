/* A model file as the project's own readers see it: OpenVINO IR, ONNX or a frozen TensorFlow graph.
 * Any operator can be read and listed; only lowering needs to understand them. */
#pragma once

#include <stdbool.h>

#include "base/ports.h"
#include "model/graph/graph.h"

typedef struct Model Model; /* immutable, so safe to share between threads */

/* Reads path, in_memory, format, data and weights of `config`, whose bytes must outlive the model.
 * VINFER_ERROR_INVALID for a damaged file, VINFER_ERROR_UNSUPPORTED past a limit. The
 * message does not name the file. ONNX external data outside the model's folder is invalid. */
int model_read(Model **result, const VinferModelConfig *config, VinferError *error);
void model_free(Model **model);

/* The declared inputs and outputs; for TensorFlow, placeholders and nodes that nothing reads. */
const VinferTensor *model_inputs(const Model *model, int *count);
const VinferTensor *model_outputs(const Model *model, int *count);

/* Describe the tensor that a name, or any alias of it, stands for; NULL names the only one. An
 * output may be any node's, and is then of open type and shape. A failure lists the right names. */
int model_find_input(const Model *model, const char *name, VinferTensor *tensor,
                     VinferError *error);
int model_find_output(const Model *model, const char *name, VinferTensor *tensor,
                      VinferError *error);

/* The further files that it keeps tensors in, by index from 0; NULL past the last. */
const char *model_external_file(const Model *model, int index);

/* A value from the file's metadata, or NULL. */
const char *model_metadata(const Model *model, const char *key);

typedef struct OperatorCount {
    const char *name;
    int count;
} OperatorCount;

/* Sorted by name. Inputs, constants and results are not operators. */
const OperatorCount *model_operators(const Model *model, int *count);

/* What an input's declared shape, or else the first convolution that it reaches, says of it.
 * Leaves LAYOUT_UNKNOWN and 0 where neither does. NULL names the only input. */
void model_infer_input(const Model *model, const char *input, Layout *layout, int *channels);

/* Builds the graph for these inputs, which are known by their names, as the outputs are. Sets the
 * shape and layout of each output whose bit is in `wanted`. VINFER_ERROR_UNSUPPORTED names an
 * operator that the graph does not have. VINFER_ERROR_INVALID: a wrong tensor name (the right ones
 * are listed), or shapes that do not fit at this size. */
int model_lower_ports(Graph **graph, const Model *model, Ports *ports, uint32_t wanted,
                      VinferError *error);

typedef struct Lowering {
    const char *input, *output; /* NULL: the only one */
    Layout layout;
    int channels, height, width; /* replace the declared ones */
} Lowering;

/* The same for one picture in and one out. */
int model_lower(Graph **graph, Layout *output_layout, const Model *model, const Lowering *lowering,
                VinferError *error);
