#include "openvino/api.h"

#include <dlfcn.h>
#include <pthread.h>

OvApi ov;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool loaded;
static VinferError load_error;

static const int type_codes[TYPE_COUNT] = {
    [VINFER_TYPE_F16] = 3,  [VINFER_TYPE_F32] = 4,     [VINFER_TYPE_F64] = 5,
    [VINFER_TYPE_I8] = 7,   [VINFER_TYPE_I32] = 9,     [VINFER_TYPE_I64] = 10,
    [VINFER_TYPE_U8] = 16,  [VINFER_TYPE_BOOL] = 1,    [VINFER_TYPE_BF16] = 2,
    [VINFER_TYPE_I16] = 8,  [VINFER_TYPE_U16] = 17,    [VINFER_TYPE_U32] = 18,
    [VINFER_TYPE_U64] = 19, [VINFER_TYPE_STRING] = 23,
};
static int type_shift; /* 1 in versions that told "undefined" from "dynamic" */

static size_t element_size(int code)
{
    int64_t element, one = 1;
    OvTensor *tensor = NULL;
    size_t size = 0;
    if (!ov.tensor_create_from_host_ptr(code, (OvShape){1, &one}, &element, &tensor))
        ov.tensor_get_byte_size(tensor, &size);
    ov.tensor_free(tensor);
    return size;
}

static void ignore_message(const char *message)
{
    (void)message;
}

static void load(void)
{
#define SYMBOL(result, name, parameters) {"ov_" #name, (void *)&ov.name},
    static const Symbol symbols[] = {OV_FUNCTIONS(SYMBOL){0}};
    static const Runtime runtime = {"OpenVINO", "libopenvino", "libopenvino_c.so", RUNTIME_PATH,
                                    symbols};
    void *library = runtime_load(&runtime, &load_error);
    if (!library)
        return;
    void (*set_log)(void (*)(const char *));
    *(void **)&set_log = dlsym(library, "ov_util_set_log_callback");
    if (set_log)
        set_log(ignore_message);

    type_shift = element_size(type_codes[VINFER_TYPE_F32]) != sizeof(float);
    loaded = element_size(ov_type_code(VINFER_TYPE_F32)) == sizeof(float) &&
             element_size(ov_type_code(VINFER_TYPE_U8)) == 1;
    if (!loaded)
        vinfer_describe(&load_error, "this OpenVINO is too old; install 2025.4 or later");
}

int ov_load(VinferError *error)
{
    pthread_once(&once, load);
    if (!loaded)
        *error = load_error;
    return loaded ? VINFER_OK : VINFER_ERROR_UNSUPPORTED;
}

/* OpenVINO keeps one message for the process: when two calls fail at once, either may be told. */
void ov_describe_failure(VinferError *error)
{
    const char *message = ov.get_last_err_msg();
    fail_with_message(VINFER_ERROR_RUNTIME, message ? message : "OpenVINO gave no reason", error);
    ov.free(message);
}

int ov_type_code(VinferType type)
{
    return type_codes[type] + type_shift;
}

VinferType ov_type_from_code(int code)
{
    return type_with_code(type_codes, code - type_shift);
}
