#include "onnx/api.h"

#include <ctype.h>
#include <pthread.h>
#include <string.h>
#include <strings.h>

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

/* Lists the providers, and gives the full name of the one called `wanted`, or "". */
static void find_provider(const char *wanted, char provider[64], char *list, size_t size)
{
    char **names;
    int count;
    VinferError ignored;
    provider[0] = list[0] = 0;
    if (ort_check(ort->GetAvailableProviders(&names, &count), VINFER_ERROR_RUNTIME, &ignored) < 0)
        return;
    for (int i = 0; i < count; i++) {
        const char *end = strstr(names[i], "ExecutionProvider");
        char device[64] = "";
        for (size_t at = 0; end && names[i] + at < end && at + 1 < sizeof device; at++)
            device[at] = (char)tolower((unsigned char)names[i][at]);
        if (!device[0] || !strcmp(device, "azure")) /* a web service, not a device */
            continue;
        list_add(list, size, "%s", device);
        if (!strcasecmp(device, wanted))
            (void)snprintf(provider, 64, "%s", names[i]);
    }
    ort_check(ort->ReleaseAvailableProviders(names, count), VINFER_OK, &ignored);
}

void ort_list_devices(char *list, size_t size)
{
    char provider[64];
    find_provider("", provider, list, size);
}

/* TF32 has 10 bits of mantissa, which precision=exact does not allow. */
static int append_cuda(OrtSessionOptions *options, const char *id, VinferError *error)
{
    static const char *const keys[] = {"device_id", "use_tf32"};
    const char *const values[] = {id, "0"};
    OrtCUDAProviderOptionsV2 *cuda = NULL;
    OrtStatus *result = ort->CreateCUDAProviderOptions(&cuda);
    if (!result)
        result = ort->UpdateCUDAProviderOptions(cuda, keys, values, 2);
    if (!result)
        result = ort->SessionOptionsAppendExecutionProvider_CUDA_V2(options, cuda);
    if (cuda)
        ort->ReleaseCUDAProviderOptions(cuda);
    return ort_check(result, VINFER_ERROR_UNSUPPORTED, error);
}

int ort_choose_device(OrtSessionOptions *options, const VinferModelConfig *config,
                      VinferError *error)
{
    if (!config->device)
        return VINFER_OK;
    int index = config->device_id;
    const bool cuda = parse_gpu(config, &index);
    char provider[64], devices[256], id[16];
    find_provider(cuda ? "cuda" : config->device, provider, devices, sizeof devices);
    if (!provider[0])
        return fail_on_device(config, devices, error);
    (void)snprintf(id, sizeof id, "%d", index);
    if (cuda)
        return append_cuda(options, id, error);
    const char *key = "device_id", *value = id;
    return ort_check(
        ort->SessionOptionsAppendExecutionProvider(options, provider, &key, &value, index != 0),
        VINFER_ERROR_UNSUPPORTED, error);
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
