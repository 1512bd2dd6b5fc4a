/* What the module uses of ONNX Runtime's C interface, for the wheel: the Python package has the
 * library but no header. The interface is a table of functions that only ever grows, so each is
 * declared by its place there. A test holds all of this against the real header. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct OrtCUDAProviderOptionsV2 OrtCUDAProviderOptionsV2;
typedef struct OrtEnv OrtEnv;
typedef struct OrtMemoryInfo OrtMemoryInfo;
typedef struct OrtRunOptions OrtRunOptions;
typedef struct OrtSession OrtSession;
typedef struct OrtSessionOptions OrtSessionOptions;
typedef struct OrtStatus OrtStatus;
typedef struct OrtTensorRTProviderOptionsV2 OrtTensorRTProviderOptionsV2;
typedef struct OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo;
typedef struct OrtTypeInfo OrtTypeInfo;
typedef struct OrtValue OrtValue;

typedef enum OrtErrorCode { ORT_ENGINE_ERROR = 5, ORT_EP_FAIL = 11 } OrtErrorCode;
typedef enum OrtLoggingLevel { ORT_LOGGING_LEVEL_FATAL = 4 } OrtLoggingLevel;
typedef enum OrtAllocatorType { OrtDeviceAllocator = 0 } OrtAllocatorType;
typedef enum OrtMemType { OrtMemTypeDefault = 0 } OrtMemType;

typedef enum ONNXTensorElementDataType {
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED = 0,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT = 1,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8 = 2,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8 = 3,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16 = 4,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16 = 5,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32 = 6,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 = 7,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING = 8,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL = 9,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16 = 10,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE = 11,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32 = 12,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64 = 13,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16 = 16,
} ONNXTensorElementDataType;

typedef void (*OrtLoggingFunction)(void *, OrtLoggingLevel, const char *, const char *,
                                   const char *, const char *);

/* The runtime makes these, with more members. */
typedef struct OrtAllocator {
    uint32_t version;
    void *(*Alloc)(struct OrtAllocator *, size_t);
    void (*Free)(struct OrtAllocator *, void *);
} OrtAllocator;

#define ORT_CALL(place, result, name, ...)                                    \
    struct {                                                                  \
        void *before_##name[place];                                           \
        result (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */ \
    }

typedef union OrtApi {
    ORT_CALL(1, OrtErrorCode, GetErrorCode, const OrtStatus *);
    ORT_CALL(2, const char *, GetErrorMessage, const OrtStatus *);
    ORT_CALL(4, OrtStatus *, CreateEnvWithCustomLogger, OrtLoggingFunction, void *, OrtLoggingLevel,
             const char *, OrtEnv **);
    ORT_CALL(6, OrtStatus *, DisableTelemetryEvents, const OrtEnv *);
    ORT_CALL(7, OrtStatus *, CreateSession, const OrtEnv *, const char *, const OrtSessionOptions *,
             OrtSession **);
    ORT_CALL(8, OrtStatus *, CreateSessionFromArray, const OrtEnv *, const void *, size_t,
             const OrtSessionOptions *, OrtSession **);
    ORT_CALL(9, OrtStatus *, Run, OrtSession *, const OrtRunOptions *, const char *const *,
             const OrtValue *const *, size_t, const char *const *, size_t, OrtValue **);
    ORT_CALL(10, OrtStatus *, CreateSessionOptions, OrtSessionOptions **);
    ORT_CALL(17, OrtStatus *, DisableMemPattern, OrtSessionOptions *);
    ORT_CALL(24, OrtStatus *, SetIntraOpNumThreads, OrtSessionOptions *, int);
    ORT_CALL(30, OrtStatus *, SessionGetInputCount, const OrtSession *, size_t *);
    ORT_CALL(31, OrtStatus *, SessionGetOutputCount, const OrtSession *, size_t *);
    ORT_CALL(33, OrtStatus *, SessionGetInputTypeInfo, const OrtSession *, size_t, OrtTypeInfo **);
    ORT_CALL(34, OrtStatus *, SessionGetOutputTypeInfo, const OrtSession *, size_t, OrtTypeInfo **);
    ORT_CALL(36, OrtStatus *, SessionGetInputName, const OrtSession *, size_t, OrtAllocator *,
             char **);
    ORT_CALL(37, OrtStatus *, SessionGetOutputName, const OrtSession *, size_t, OrtAllocator *,
             char **);
    ORT_CALL(49, OrtStatus *, CreateTensorWithDataAsOrtValue, const OrtMemoryInfo *, void *, size_t,
             const int64_t *, size_t, ONNXTensorElementDataType, OrtValue **);
    ORT_CALL(51, OrtStatus *, GetTensorMutableData, OrtValue *, void **);
    ORT_CALL(55, OrtStatus *, CastTypeInfoToTensorInfo, const OrtTypeInfo *,
             const OrtTensorTypeAndShapeInfo **);
    ORT_CALL(60, OrtStatus *, GetTensorElementType, const OrtTensorTypeAndShapeInfo *,
             ONNXTensorElementDataType *);
    ORT_CALL(61, OrtStatus *, GetDimensionsCount, const OrtTensorTypeAndShapeInfo *, size_t *);
    ORT_CALL(62, OrtStatus *, GetDimensions, const OrtTensorTypeAndShapeInfo *, int64_t *, size_t);
    ORT_CALL(65, OrtStatus *, GetTensorTypeAndShape, const OrtValue *,
             OrtTensorTypeAndShapeInfo **);
    ORT_CALL(69, OrtStatus *, CreateCpuMemoryInfo, OrtAllocatorType, OrtMemType, OrtMemoryInfo **);
    ORT_CALL(78, OrtStatus *, GetAllocatorWithDefaultOptions, OrtAllocator **);
    ORT_CALL(93, void, ReleaseStatus, OrtStatus *);
    ORT_CALL(94, void, ReleaseMemoryInfo, OrtMemoryInfo *);
    ORT_CALL(95, void, ReleaseSession, OrtSession *);
    ORT_CALL(96, void, ReleaseValue, OrtValue *);
    ORT_CALL(98, void, ReleaseTypeInfo, OrtTypeInfo *);
    ORT_CALL(99, void, ReleaseTensorTypeAndShapeInfo, OrtTensorTypeAndShapeInfo *);
    ORT_CALL(100, void, ReleaseSessionOptions, OrtSessionOptions *);
    ORT_CALL(125, OrtStatus *, GetAvailableProviders, char ***, int *);
    ORT_CALL(126, OrtStatus *, ReleaseAvailableProviders, char **, int);
    ORT_CALL(130, OrtStatus *, AddSessionConfigEntry, OrtSessionOptions *, const char *,
             const char *);
    ORT_CALL(170, OrtStatus *, SessionOptionsAppendExecutionProvider_TensorRT_V2,
             OrtSessionOptions *, const OrtTensorRTProviderOptionsV2 *);
    ORT_CALL(171, OrtStatus *, CreateTensorRTProviderOptions, OrtTensorRTProviderOptionsV2 **);
    ORT_CALL(172, OrtStatus *, UpdateTensorRTProviderOptions, OrtTensorRTProviderOptionsV2 *,
             const char *const *, const char *const *, size_t);
    ORT_CALL(174, void, ReleaseTensorRTProviderOptions, OrtTensorRTProviderOptionsV2 *);
    ORT_CALL(204, OrtStatus *, SessionOptionsAppendExecutionProvider_CUDA_V2, OrtSessionOptions *,
             const OrtCUDAProviderOptionsV2 *);
    ORT_CALL(205, OrtStatus *, CreateCUDAProviderOptions, OrtCUDAProviderOptionsV2 **);
    ORT_CALL(206, OrtStatus *, UpdateCUDAProviderOptions, OrtCUDAProviderOptionsV2 *,
             const char *const *, const char *const *, size_t);
    ORT_CALL(208, void, ReleaseCUDAProviderOptions, OrtCUDAProviderOptionsV2 *);
    ORT_CALL(216, OrtStatus *, SessionOptionsAppendExecutionProvider, OrtSessionOptions *,
             const char *, const char *const *, const char *const *, size_t);
} OrtApi;

typedef struct OrtApiBase {
    const OrtApi *(*GetApi)(uint32_t);
    const char *(*GetVersionString)(void);
} OrtApiBase;
