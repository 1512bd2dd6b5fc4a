/* ONNX tensors whose elements are in another file, which must be inside the model's folder. */
#pragma once

#include "model/source.h"

/* Checks every tensor of a ModelProto, in subgraphs and functions too, since a runtime that is
 * given the model will read them all. */
int onnx_check_external(Model *model, const VinferModelConfig *config, Wire message);

/* Points `constant` at the file of a TensorProto. */
int onnx_locate_external(Model *model, const VinferModelConfig *config, Wire tensor,
                         Constant *constant);
