/* ONNX Runtime, loaded on first need. */
#pragma once

#include <onnxruntime_c_api.h>

#include "common/ports.h"

/* Valid once ort_load has succeeded. */
extern const OrtApi *ort;
extern OrtEnv *ort_environment;
extern const char *ort_version;

int ort_load(VinferError *error);

/* Takes what a call gave: VINFER_OK, or `status` with the runtime's message. */
int ort_check(OrtStatus *result, int status, VinferError *error);

/* The same for Run, with the status that module.h asks for. */
int ort_check_run(OrtStatus *result, VinferError *error);

ONNXTensorElementDataType ort_type_code(VinferType type);
VinferType ort_type_from_code(ONNXTensorElementDataType code);
