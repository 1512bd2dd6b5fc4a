#include "tensorflow/api.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

TfApi tf;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool loaded;
static void (*allow_tf32)(bool allowed);

/* Part of the log goes through Abseil, which that variable does not reach. Its switch is a C++
 * function in a namespace named after the release, which the build looks up. */
static void quieten_abseil(void *library)
{
    enum { FATAL = 3 };
    char name[128];
    (void)snprintf(name, sizeof name, "_ZN4absl%zu%s14SetMinLogLevelENS0_18LogSeverityAtLeastE",
                   sizeof ABSEIL_RELEASE - 1, ABSEIL_RELEASE);
    void (*set_level)(int);
    *(void **)&set_level = dlsym(library, name);
    if (set_level)
        set_level(FATAL);
}

static int load(VinferError *error)
{
#define SYMBOL(name) {"TF_" #name, (void *)&tf.name},
    static const Symbol symbols[] = {TF_FUNCTIONS(SYMBOL){0}};
    static const Runtime runtime = {"TensorFlow", "libtensorflow", "libtensorflow.so", RUNTIME_PATH,
                                    symbols};
    /* Both register the same protobuf types, and the second to do so aborts the process. */
    if (loaded_library("libopenvino_tensorflow_frontend"))
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "TensorFlow cannot be loaded into a process in which OpenVINO has read "
                           "a TensorFlow graph, as their protobuf types clash; use one of the two "
                           "backends for every .pb model");
    /* TensorFlow logs to standard error from the moment it loads, and has no other switch. */
    const char *level = getenv("TF_CPP_MIN_LOG_LEVEL");
    const bool quiet = !level || !strcmp(level, "3");
    if (!level)
        setenv("TF_CPP_MIN_LOG_LEVEL", "3", 0);
    void *library = runtime_load(&runtime, error);
    if (!library)
        return VINFER_ERROR_UNSUPPORTED;
    if (quiet)
        quieten_abseil(library);
    /* enable_tensor_float_32_execution has no C name. It has been in two namespaces. */
    *(void **)&allow_tf32 = dlsym(library, "_ZN3tsl32enable_tensor_float_32_executionEb");
    if (!allow_tf32)
        *(void **)&allow_tf32 =
            dlsym(library, "_ZN10tensorflow32enable_tensor_float_32_executionEb");
    loaded = true;
    return VINFER_OK;
}

int tf_load(VinferError *error)
{
    pthread_mutex_lock(&lock);
    const int status = loaded ? VINFER_OK : load(error);
    pthread_mutex_unlock(&lock);
    return status;
}

bool tf_forbid_tf32(void)
{
    if (allow_tf32)
        allow_tf32(false);
    return allow_tf32 != NULL;
}

int tf_check(const TF_Status *result, int status, VinferError *error)
{
    return tf.GetCode(result) == TF_OK ? VINFER_OK
                                       : fail_with_message(status, tf.Message(result), error);
}

int tf_check_run(const TF_Status *result, VinferError *error)
{
    switch (tf.GetCode(result)) {
    case TF_INVALID_ARGUMENT:
    case TF_OUT_OF_RANGE:
    case TF_UNIMPLEMENTED: /* a kernel's word for sizes that it does not take */
        return tf_check(result, VINFER_ERROR_INVALID, error);
    case TF_RESOURCE_EXHAUSTED:
        return tf_check(result, VINFER_ERROR_MEMORY, error);
    default:
        return tf_check(result, VINFER_ERROR_RUNTIME, error);
    }
}

#define CODE(ours, theirs) [VINFER_TYPE_##ours] = TF_##theirs
static const int type_codes[TYPE_COUNT] = {
    CODE(F32, FLOAT), CODE(F16, HALF),      CODE(F64, DOUBLE), CODE(U8, UINT8),
    CODE(I8, INT8),   CODE(I32, INT32),     CODE(I64, INT64),  CODE(BF16, BFLOAT16),
    CODE(I16, INT16), CODE(U16, UINT16),    CODE(U32, UINT32), CODE(U64, UINT64),
    CODE(BOOL, BOOL), CODE(STRING, STRING),
};

TF_DataType tf_type_code(VinferType type)
{
    return type_codes[type];
}

VinferType tf_type_from_code(TF_DataType code)
{
    return type_with_code(type_codes, (int)code);
}
