/* TensorFlow's C interface, loaded on first need. */
#pragma once

#include <tensorflow/c/c_api.h>

#include "common/ports.h"

/* Each is TF_NAME. */
// clang-format off
#define TF_FUNCTIONS(F) \
    F(Version) F(NewStatus) F(DeleteStatus) F(GetCode) F(Message) F(NewBuffer) F(DeleteBuffer) \
    F(NewGraph) F(DeleteGraph) F(GraphImportGraphDef) F(GraphToGraphDef) \
    F(NewImportGraphDefOptions) F(DeleteImportGraphDefOptions) \
    F(ImportGraphDefOptionsSetDefaultDevice) F(GraphOperationByName) F(OperationNumOutputs) \
    F(OperationOutputType) F(GraphGetTensorNumDims) F(GraphGetTensorShape) \
    F(NewSessionOptions) F(DeleteSessionOptions) F(SetConfig) \
    F(NewSession) F(CloseSession) F(DeleteSession) F(SessionRun) \
    F(SessionListDevices) F(DeleteDeviceList) F(DeviceListCount) F(DeviceListName) \
    F(NewTensor) F(DeleteTensor) F(TensorType) F(NumDims) F(Dim) F(TensorData)
// clang-format on

typedef struct TfApi {
#define DECLARE(name) __typeof__(TF_##name) *name; // NOLINT(*-macro-parentheses)
    TF_FUNCTIONS(DECLARE)
#undef DECLARE
} TfApi;

extern TfApi tf; /* valid once tf_load has succeeded */

int tf_load(VinferError *error);

/* For the whole process, from now on. False if this TensorFlow has no such switch. */
bool tf_forbid_tf32(void);

/* VINFER_OK, or `status` with the message of the call that set `result`. */
int tf_check(const TF_Status *result, int status, VinferError *error);

/* The same for SessionRun, with the status that module.h asks for. */
int tf_check_run(const TF_Status *result, VinferError *error);

TF_DataType tf_type_code(VinferType type);
VinferType tf_type_from_code(TF_DataType code);

/* file_access.c */

/* Refuses a graph with an operator that reaches files, the network or Python. */
int tf_refuse_file_access(TF_Graph *graph, TF_Status *result, VinferError *error);
