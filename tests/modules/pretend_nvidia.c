/* Preloaded, this is NVIDIA's driver with two GPUs, and an ONNX Runtime that has their providers.
 * The real runtime does the work on the CPU. What it is asked for goes to standard error. */
#include <dlfcn.h>
#include <stdio.h>

#include <onnxruntime_c_api.h>

#define EXPORT __attribute__((visibility("default")))

EXPORT int cuInit(unsigned flags)
{
    return (int)flags;
}

EXPORT int cuDeviceGetCount(int *count)
{
    *count = 2;
    return 0;
}

EXPORT int cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return 0;
}

EXPORT int cuDeviceGetName(char *name, int size, int device)
{
    (void)snprintf(name, size, "Pretend %d", device);
    return 0;
}

static OrtStatus *get_providers(char ***names, int *count)
{
    static char *all[] = {"TensorrtExecutionProvider", "CUDAExecutionProvider",
                          "CPUExecutionProvider"};
    *names = all;
    *count = 3;
    return NULL;
}

static OrtStatus *tell(const char *provider, const char *const *keys, const char *const *values,
                       size_t count)
{
    (void)fprintf(stderr, "provider=%s", provider);
    for (size_t i = 0; i < count; i++)
        (void)fprintf(stderr, "\t%s=%s", keys[i], values[i]);
    (void)fputc('\n', stderr);
    return NULL;
}

static OrtStatus *update_cuda(OrtCUDAProviderOptionsV2 *options, const char *const *keys,
                              const char *const *values, size_t count)
{
    (void)options;
    return tell("cuda", keys, values, count);
}

static OrtStatus *update_tensorrt(OrtTensorRTProviderOptionsV2 *options, const char *const *keys,
                                  const char *const *values, size_t count)
{
    (void)options;
    return tell("tensorrt", keys, values, count);
}

/* Stands for any call whose arguments may be ignored. */
static OrtStatus *succeed(void)
{
    return NULL;
}

static const OrtApiBase *real;

static const OrtApi *get_api(uint32_t version)
{
    static OrtApi api;
    api = *real->GetApi(version);
    api.GetAvailableProviders = get_providers;
    api.UpdateCUDAProviderOptions = update_cuda;
    api.UpdateTensorRTProviderOptions = update_tensorrt;
#define IGNORE(call) (api.call = (__typeof__(api.call))(void (*)(void))succeed)
    IGNORE(ReleaseAvailableProviders);
    IGNORE(CreateCUDAProviderOptions);
    IGNORE(CreateTensorRTProviderOptions);
    IGNORE(SessionOptionsAppendExecutionProvider_CUDA_V2);
    IGNORE(SessionOptionsAppendExecutionProvider_TensorRT_V2);
    return &api;
}

EXPORT const OrtApiBase *OrtGetApiBase(void)
{
    static OrtApiBase base;
    const OrtApiBase *(*get_real)(void);
    *(void **)&get_real = dlsym(dlopen(RUNTIME_PATH, RTLD_LAZY | RTLD_LOCAL), "OrtGetApiBase");
    real = get_real();
    base = (OrtApiBase){get_api, real->GetVersionString};
    return &base;
}
