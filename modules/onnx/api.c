#include "onnx/api.h"

#include <pthread.h>

/* The oldest interface with all that the module calls; every later runtime offers it. */
enum { API_VERSION = 17 };

const OrtApi *ort;
OrtEnv *ort_environment;
const char *ort_version;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static VinferError load_error;

static void ignore_message(void *opaque, OrtLoggingLevel level, const char *category,
                           const char *id, const char *place, const char *message)
{
    (void)opaque, (void)level, (void)category, (void)id, (void)place, (void)message;
}

static void load(void)
{
    static const OrtApiBase *(*get_base)(void);
    static const Symbol symbols[] = {{"OrtGetApiBase", (void *)&get_base}, {0}};
    static const Runtime runtime = {"ONNX Runtime", "onnxruntime-cpp", "libonnxruntime.so",
                                    RUNTIME_PATH, symbols};
    if (!runtime_load(&runtime, &load_error))
        return;
    ort_version = get_base()->GetVersionString();
    if (!(ort = get_base()->GetApi(API_VERSION))) {
        vinfer_describe(&load_error, "ONNX Runtime %s is too old; install 1.%d or later",
                        ort_version, API_VERSION);
        return;
    }
    if (ort_check(ort->CreateEnvWithCustomLogger(ignore_message, NULL, ORT_LOGGING_LEVEL_FATAL,
                                                 "vinfer", &ort_environment),
                  VINFER_ERROR_RUNTIME, &load_error) >= 0)
        ort_check(ort->DisableTelemetryEvents(ort_environment), VINFER_OK, &load_error);
}

int ort_load(VinferError *error)
{
    pthread_once(&once, load);
    if (!ort_environment)
        *error = load_error;
    return ort_environment ? VINFER_OK : VINFER_ERROR_UNSUPPORTED;
}

int ort_check(OrtStatus *result, int status, VinferError *error)
{
    if (!result)
        return VINFER_OK;
    fail_with_message(status, ort->GetErrorMessage(result), error);
    ort->ReleaseStatus(result);
    return status;
}

int ort_check_run(OrtStatus *result, VinferError *error)
{
    if (!result)
        return VINFER_OK;
    const OrtErrorCode code = ort->GetErrorCode(result);
    const bool own = code == ORT_EP_FAIL || code == ORT_ENGINE_ERROR;
    const int status = status_of_failed_run(ort->GetErrorMessage(result),
                                            own ? VINFER_ERROR_RUNTIME : VINFER_ERROR_INVALID);
    return ort_check(result, status, error);
}

#define CODE(ours, theirs) [VINFER_TYPE_##ours] = ONNX_TENSOR_ELEMENT_DATA_TYPE_##theirs
static const int type_codes[TYPE_COUNT] = {
    CODE(F32, FLOAT), CODE(F16, FLOAT16),   CODE(F64, DOUBLE), CODE(U8, UINT8),
    CODE(I8, INT8),   CODE(I32, INT32),     CODE(I64, INT64),  CODE(BF16, BFLOAT16),
    CODE(I16, INT16), CODE(U16, UINT16),    CODE(U32, UINT32), CODE(U64, UINT64),
    CODE(BOOL, BOOL), CODE(STRING, STRING),
};

ONNXTensorElementDataType ort_type_code(VinferType type)
{
    return type_codes[type];
}

VinferType ort_type_from_code(ONNXTensorElementDataType code)
{
    return type_with_code(type_codes, (int)code);
}
