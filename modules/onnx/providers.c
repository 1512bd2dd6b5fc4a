#include "onnx/providers.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "user_cache.h"

enum { MAX_PROVIDERS = 24 };

/* Those of this build of the runtime. */
typedef struct Providers {
    struct {
        char device[64], name[64]; /* as "cuda" and "CUDAExecutionProvider" */
    } items[MAX_PROVIDERS];
    int count;
} Providers;

static void read_providers(Providers *providers)
{
    char **names;
    int count;
    VinferError ignored;
    *providers = (Providers){0};
    if (ort_check(ort->GetAvailableProviders(&names, &count), VINFER_ERROR_RUNTIME, &ignored) < 0)
        return;
    for (int i = 0; i < count && providers->count < MAX_PROVIDERS; i++) {
        const char *end = strstr(names[i], "ExecutionProvider");
        if (!end || !strncmp(names[i], "Azure", 5)) /* a web service, not a device */
            continue;
        __typeof__(*providers->items) *item = &providers->items[providers->count++];
        (void)snprintf(item->name, sizeof item->name, "%s", names[i]);
        for (size_t at = 0; names[i] + at < end && at + 1 < sizeof item->device; at++)
            item->device[at] = (char)tolower((unsigned char)names[i][at]);
    }
    ort_check(ort->ReleaseAvailableProviders(names, count), VINFER_OK, &ignored);
}

/* The provider's full name, or NULL. */
static const char *find(const Providers *providers, const char *device)
{
    for (int i = 0; i < providers->count; i++)
        if (!strcasecmp(providers->items[i].device, device))
            return providers->items[i].name;
    return NULL;
}

/* Gives the number of NVIDIA's GPUs that the runtime can use. */
static int list_devices(DeviceList *list, const Providers *providers)
{
    for (int i = 0; i < providers->count; i++) {
        const char *device = providers->items[i].device;
        if (strcmp(device, "cuda") != 0 && strcmp(device, "tensorrt") != 0)
            devices_add(list, device, "");
    }
    const int gpus = devices_add_cuda(list, find(providers, "cuda"));
    if (!find(providers, "tensorrt"))
        devices_add_missing(list, "tensorrt",
                            "install TensorRT, and an ONNX Runtime that has its provider, as "
                            "Microsoft's GPU release does");
    else if (!gpus)
        devices_add_missing(list, "tensorrt", "it needs a cuda device");
    else
        devices_add(list, "tensorrt", "on the cuda device that device_id names");
    return gpus;
}

void providers_list(DeviceList *list)
{
    Providers providers;
    read_providers(&providers);
    list_devices(list, &providers);
}

int provider_choose(Provider *provider, const VinferModelConfig *config, VinferError *error)
{
    *provider = (Provider){.kind = PROVIDER_CPU, .index = config->device_id};
    if (!config->device)
        return VINFER_OK;
    Providers providers;
    DeviceList list = {0};
    read_providers(&providers);
    const int gpus = list_devices(&list, &providers);
    provider->kind = parse_gpu(config, &provider->index)       ? PROVIDER_CUDA
                     : !strcasecmp(config->device, "tensorrt") ? PROVIDER_TENSORRT
                                                               : PROVIDER_OTHER;
    const char *name = find(&providers, provider->kind == PROVIDER_CUDA ? "cuda" : config->device);
    if (!name || (provider->kind != PROVIDER_OTHER && provider->index >= gpus))
        return fail_on_device(config, &list, error);
    (void)snprintf(provider->name, sizeof provider->name, "%s", name);
    return VINFER_OK;
}

/* TF32 has 10 bits of mantissa, which precision=exact does not allow. And by default cuDNN would
 * time all its algorithms for each new shape. */
static int append_cuda(OrtSessionOptions *options, const char *id, VinferError *error)
{
    static const char *const keys[] = {"device_id", "use_tf32", "cudnn_conv_algo_search"};
    const char *const values[] = {id, "0", "HEURISTIC"};
    OrtCUDAProviderOptionsV2 *cuda = NULL;
    OrtStatus *result = ort->CreateCUDAProviderOptions(&cuda);
    if (!result)
        result = ort->UpdateCUDAProviderOptions(cuda, keys, values, 3);
    if (!result)
        result = ort->SessionOptionsAppendExecutionProvider_CUDA_V2(options, cuda);
    if (cuda)
        ort->ReleaseCUDAProviderOptions(cuda);
    return ort_check(result, VINFER_ERROR_UNSUPPORTED, error);
}

/* FNV-1a. */
static uint64_t hash_more(uint64_t hash, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* The runtime names a cached engine after the model's nodes, and not its weights, so two models of
 * one architecture would get the same engine. Hence a folder for each content. There is one for
 * each picture size too, as an engine that has seen two is tuned for the larger. False if there is
 * nowhere to cache, or if the weights are in further files. */
static bool find_engine_folder(char path[PATH_MAX], const VinferModelConfig *config,
                               const VinferRun *run)
{
    uint64_t hash = hash_more(UINT64_C(0xcbf29ce484222325), config->data.data, config->data.size);
    for (int i = 0; i < run->input_count; i++)
        for (int axis = 1; axis < run->inputs[i].rank; axis++)
            hash = hash_more(hash, &run->inputs[i].shape[axis], sizeof *run->inputs[i].shape);
    char name[64];
    (void)snprintf(name, sizeof name, "tensorrt/%016" PRIx64, hash);
    return !config->external_data && user_cache_path(path, name) && make_folders(path) &&
           !access(path, W_OK);
}

static int append_tensorrt(OrtSessionOptions *options, const char *id,
                           const VinferModelConfig *config, const VinferRun *run,
                           VinferError *error)
{
    static const char *const keys[] = {"device_id", "trt_fp16_enable", "trt_engine_cache_enable",
                                       "trt_timing_cache_enable", "trt_engine_cache_path"};
    char folder[PATH_MAX];
    const bool caches = find_engine_folder(folder, config, run);
    const char *const values[] = {id, "1", "1", "1", folder};
    OrtTensorRTProviderOptionsV2 *tensorrt = NULL;
    OrtStatus *result = ort->CreateTensorRTProviderOptions(&tensorrt);
    if (!result)
        result = ort->UpdateTensorRTProviderOptions(tensorrt, keys, values, caches ? 5 : 2);
    if (!result)
        result = ort->SessionOptionsAppendExecutionProvider_TensorRT_V2(options, tensorrt);
    if (tensorrt)
        ort->ReleaseTensorRTProviderOptions(tensorrt);
    return ort_check(result, VINFER_ERROR_UNSUPPORTED, error);
}

int provider_append(OrtSessionOptions *options, const Provider *provider,
                    const VinferModelConfig *config, const VinferRun *first_run, VinferError *error)
{
    char id[16];
    (void)snprintf(id, sizeof id, "%d", provider->index);
    if (provider->kind == PROVIDER_CPU)
        return VINFER_OK;
    if (provider->kind == PROVIDER_OTHER) {
        const char *key = "device_id", *value = id;
        return ort_check(ort->SessionOptionsAppendExecutionProvider(options, provider->name, &key,
                                                                    &value, provider->index != 0),
                         VINFER_ERROR_UNSUPPORTED, error);
    }
    /* CUDA then gets the operators that TensorRT lacks. */
    if (first_run)
        TRY(append_tensorrt(options, id, config, first_run, error));
    return append_cuda(options, id, error);
}
