/* The interface of a backend: one runtime behind a few synchronous calls.
 *
 * A module is a shared object named vinfer-NAME.so that exports `vinfer_module`. It does not link
 * libvinfer, and has no queue: batching, concurrency and order are the library's. Loading it must
 * be cheap, since listing options loads every module; the runtime is loaded by probe or open.
 *
 * ABI 2 added the `inputs` lists and all that follows them in their structs, and `list_devices`.
 * The library still loads modules of ABI 1, and always fills `input` with the first input, so a
 * module for models of one input may ignore the lists. */
#ifndef VINFER_MODULE_H
#define VINFER_MODULE_H

#include <stdarg.h>
#include <stdio.h>

#include "vinfer.h"

#ifdef __cplusplus
extern "C" {
#endif

#define VINFER_MODULE_ABI 2
#define VINFER_MAX_RANK 8
#define VINFER_DYNAMIC (-1) /* a rank or dimension that the model leaves open */

typedef enum VinferFormat {
    VINFER_FORMAT_OPENVINO_IR = 1,
    VINFER_FORMAT_ONNX = 2,
    VINFER_FORMAT_TENSORFLOW = 4,
    VINFER_FORMAT_TORCHSCRIPT = 8,
    VINFER_FORMAT_OTHER = 16, /* none that vinfer recognises */
} VinferFormat;

typedef enum VinferType {
    VINFER_TYPE_OTHER,
    VINFER_TYPE_F32,
    VINFER_TYPE_F16,
    VINFER_TYPE_F64,
    VINFER_TYPE_U8,
    VINFER_TYPE_I8,
    VINFER_TYPE_I32,
    VINFER_TYPE_I64,
    /* These can be named in an error, but not run. */
    VINFER_TYPE_BF16,
    VINFER_TYPE_I16,
    VINFER_TYPE_U16,
    VINFER_TYPE_U32,
    VINFER_TYPE_U64,
    VINFER_TYPE_BOOL,
    VINFER_TYPE_STRING,
} VinferType;

typedef struct VinferTensor {
    const char *name;
    VinferType type;
    int rank;
    int64_t shape[VINFER_MAX_RANK];
    void *data; /* dense and row-major; NULL in a description */
} VinferTensor;

/* Everything here outlives the model that is opened from it. */
typedef struct VinferModelConfig {
    const char *path; /* names the model in messages */
    int in_memory;    /* `path` is not a file, and the model has no folder */
    VinferFormat format;
    VinferBinary data, weights; /* the file's content, and an IR's .bin */
    const char *input;          /* the first of `inputs`; NULL if there are none */
    const char *const *outputs; /* none: all of the model's */
    int output_count;
    const char *device; /* NULL: the CPU */
    int device_id;
    int threads;          /* for all contexts together */
    int contexts;         /* the most that will run at once */
    const void *settings; /* the values of the backend's own option group */
    int external_data;    /* it names further files, which were found to be in its own folder */

    /* Every input that the model needs, in the order wanted. None: all of the model's, in its own
     * order. TensorFlow graphs always get names, for their outputs too. */
    const char *const *inputs;
    int input_count;
} VinferModelConfig;

/* As the model declares them. Owned by the model. */
typedef struct VinferModelInfo {
    VinferTensor input;
    const VinferTensor *outputs;
    int output_count;
    const VinferTensor *inputs;
    int input_count; /* left at 0: the model has the one `input` */
} VinferModelInfo;

typedef struct VinferRun {
    VinferTensor input; /* the first of `inputs` */
    int exact;          /* no arithmetic narrower than f32 */
    int contexts;       /* how many may be running at once, now that memory is counted */
    int may_pad;        /* the outputs of a larger batch would do: see padded_batch */

    /* Set by the backend, and valid until the context's next run. */
    const VinferTensor *outputs; /* in the order of VinferModelInfo */
    const char *precision;       /* static; NULL means "f32" */
    int padded_batch;            /* if the backend added inputs of its own: how many ran in all */

    /* Set by the library, in the order of VinferModelInfo. An input may have any type and any rank,
     * 0 too. Only pictures have a batch, as their first dimension. */
    const VinferTensor *inputs;
    int input_count;
    /* The run only finds out what the model does, and its shapes are unlikely to come again. A
     * backend that would compile for them may compute it some cheaper way, as on the CPU. */
    int is_trial;
} VinferRun;

/* Calls return a VinferStatus, and are never given a NULL error. */
typedef struct VinferBackend {
    int abi;          /* VINFER_MODULE_ABI */
    const char *name; /* the value of dnn_backend */
    unsigned formats; /* VinferFormat bits */
    const VinferOptionGroup *options;

    /* Loads the runtime and describes it, or says why it is missing and how to install it. */
    int (*probe)(VinferRuntimeInfo *info, VinferError *error);

    /* A model is shared by its contexts, and closed after them. VINFER_ERROR_UNSUPPORTED lets
     * dnn_backend=auto try another backend. */
    int (*open)(void **model, const VinferModelConfig *config, VinferModelInfo *info,
                VinferError *error);
    void (*close)(void *model);

    /* One thread uses a context at a time; calls for different contexts may overlap. */
    int (*open_context)(void **context, void *model, VinferError *error);
    void (*close_context)(void *context);

    /* Reshapes the model to the inputs if need be. The library finds by trial which shapes and
     * batch sizes a model takes, so the status must say whose fault a failure is:
     *   VINFER_ERROR_INVALID   the model refuses these shapes; the context stays usable
     *   VINFER_ERROR_MEMORY    the host's or the device's memory is exhausted
     *   VINFER_ERROR_RUNTIME   the runtime itself failed, as when a device is lost */
    int (*run)(void *context, VinferRun *run, VinferError *error);

    /* Optional: does the work of vinfer_backend_devices. Otherwise the names are probe's. */
    int (*list_devices)(VinferDevice devices[VINFER_MAX_DEVICES], VinferError *error);
} VinferBackend;

VINFER_API extern const VinferBackend vinfer_module;

/* Bytes in one element; 0 for a type that vinfer does not compute with. */
static inline size_t vinfer_type_size(VinferType type)
{
    switch (type) {
    case VINFER_TYPE_U8:
    case VINFER_TYPE_I8:
        return 1;
    case VINFER_TYPE_F16:
        return 2;
    case VINFER_TYPE_F32:
    case VINFER_TYPE_I32:
        return 4;
    case VINFER_TYPE_F64:
    case VINFER_TYPE_I64:
        return 8;
    default:
        return 0;
    }
}

__attribute__((format(printf, 2, 3))) static inline void vinfer_describe(VinferError *error,
                                                                         const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

/* Describes a failure, and yields `status`. */
#define VINFER_FAIL(error, status, ...) (vinfer_describe(error, __VA_ARGS__), (status))

#ifdef __cplusplus
}
#endif

#endif
