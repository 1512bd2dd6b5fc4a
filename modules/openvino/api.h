/* The part of OpenVINO's C interface that the module uses, resolved at run time. It is declared
 * here because packages of the runtime often come without headers; checked against 2025.4.1. */
#pragma once

#include "common/ports.h"

typedef struct ov_core OvCore;
typedef struct ov_model OvModel;
typedef struct ov_output_const_port OvPort;
typedef struct ov_compiled_model OvCompiled;
typedef struct ov_infer_request OvRequest;
typedef struct ov_tensor OvTensor;
typedef struct ov_preprocess_prepostprocessor OvProcessor;

typedef struct OvShape {
    int64_t rank;
    int64_t *dims;
} OvShape;

typedef struct OvDimension {
    int64_t min, max;
} OvDimension;

typedef struct OvPartialShape {
    OvDimension rank;
    OvDimension *dims;
} OvPartialShape;

typedef struct OvVersion {
    const char *build, *description;
} OvVersion;

typedef struct OvDevices {
    char **names;
    size_t count;
} OvDevices;

/* Each is ov_NAME. Those that give an int give 0 for success. */
#define OV_FUNCTIONS(F)                                                                        \
    F(const char *, get_last_err_msg, (void))                                                  \
    F(void, free, (const char *))                                                              \
    F(int, get_openvino_version, (OvVersion *))                                                \
    F(void, version_free, (OvVersion *))                                                       \
    F(int, core_create, (OvCore **))                                                           \
    F(void, core_free, (OvCore *))                                                             \
    F(int, core_get_available_devices, (const OvCore *, OvDevices *))                          \
    F(void, available_devices_free, (OvDevices *))                                             \
    F(int, core_set_property, (const OvCore *, const char *, ...))                             \
    F(int, core_get_property, (const OvCore *, const char *, const char *, char **))           \
    F(int, core_read_model, (const OvCore *, const char *, const char *, OvModel **))          \
    F(int, core_read_model_from_memory_buffer,                                                 \
      (const OvCore *, const char *, size_t, const OvTensor *, OvModel **))                    \
    F(int, core_compile_model,                                                                 \
      (const OvCore *, const OvModel *, const char *, size_t, OvCompiled **, ...))             \
    F(void, model_free, (OvModel *))                                                           \
    F(int, model_inputs_size, (const OvModel *, size_t *))                                     \
    F(int, model_outputs_size, (const OvModel *, size_t *))                                    \
    F(int, model_const_input_by_index, (const OvModel *, size_t, OvPort **))                   \
    F(int, model_const_input_by_name, (const OvModel *, const char *, OvPort **))              \
    F(int, model_const_output_by_index, (const OvModel *, size_t, OvPort **))                  \
    F(int, model_const_output_by_name, (const OvModel *, const char *, OvPort **))             \
    F(int, model_reshape_by_port_indexes,                                                      \
      (const OvModel *, const size_t *, const OvPartialShape *, size_t))                       \
    F(int, port_get_any_name, (const OvPort *, char **))                                       \
    F(int, port_get_partial_shape, (const OvPort *, OvPartialShape *))                         \
    F(int, port_get_element_type, (const OvPort *, int *))                                     \
    F(void, output_const_port_free, (OvPort *))                                                \
    F(void, partial_shape_free, (OvPartialShape *))                                            \
    F(int, shape_free, (OvShape *))                                                            \
    F(int, preprocess_prepostprocessor_create, (const OvModel *, OvProcessor **))              \
    F(int, preprocess_prepostprocessor_build, (const OvProcessor *, OvModel **))               \
    F(void, preprocess_prepostprocessor_free, (OvProcessor *))                                 \
    F(int, preprocess_prepostprocessor_get_input_info_by_index,                                \
      (const OvProcessor *, size_t, void **))                                                  \
    F(int, preprocess_input_info_get_tensor_info, (const void *, void **))                     \
    F(int, preprocess_input_tensor_info_set_element_type, (void *, int))                       \
    F(void, preprocess_input_info_free, (void *))                                              \
    F(void, preprocess_input_tensor_info_free, (void *))                                       \
    F(int, preprocess_prepostprocessor_get_output_info_by_index,                               \
      (const OvProcessor *, size_t, void **))                                                  \
    F(int, preprocess_output_info_get_tensor_info, (const void *, void **))                    \
    F(int, preprocess_output_set_element_type, (void *, int))                                  \
    F(void, preprocess_output_info_free, (void *))                                             \
    F(void, preprocess_output_tensor_info_free, (void *))                                      \
    F(int, compiled_model_get_property, (const OvCompiled *, const char *, char **))           \
    F(int, compiled_model_create_infer_request, (const OvCompiled *, OvRequest **))            \
    F(void, compiled_model_free, (OvCompiled *))                                               \
    F(int, infer_request_set_input_tensor_by_index, (OvRequest *, size_t, const OvTensor *))   \
    F(int, infer_request_get_output_tensor_by_index, (const OvRequest *, size_t, OvTensor **)) \
    F(int, infer_request_infer, (OvRequest *))                                                 \
    F(int, infer_request_start_async, (OvRequest *))                                           \
    F(int, infer_request_wait, (OvRequest *))                                                  \
    F(void, infer_request_free, (OvRequest *))                                                 \
    F(int, tensor_create_from_host_ptr, (int, OvShape, void *, OvTensor **))                   \
    F(int, tensor_get_shape, (const OvTensor *, OvShape *))                                    \
    F(int, tensor_get_byte_size, (const OvTensor *, size_t *))                                 \
    F(int, tensor_data, (const OvTensor *, void **))                                           \
    F(void, tensor_free, (OvTensor *))

typedef struct OvApi {
#define DECLARE(result, name, parameters) result(*name) parameters; // NOLINT(*-macro-parentheses)
    OV_FUNCTIONS(DECLARE)
#undef DECLARE
} OvApi;

extern OvApi ov; /* valid once ov_load has succeeded */

int ov_load(VinferError *error);

/* These describe the call that has just failed. */
void ov_describe_failure(VinferError *error);
static inline int ov_fail(int status, VinferError *error)
{
    ov_describe_failure(error);
    return status;
}

/* The same while reshaping, compiling or running, where memory or the device may be at fault. */
static inline int ov_fail_in_run(int otherwise, VinferError *error)
{
    ov_describe_failure(error);
    const int status = status_of_failed_run(error->message, otherwise);
    return status < 0 ? status : otherwise; /* plainly a failure, for the analyser */
}

/* Between OpenVINO's element types and vinfer's. */
int ov_type_code(VinferType type);
VinferType ov_type_from_code(int code);
