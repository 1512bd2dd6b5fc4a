/* ONNX Runtime's execution providers, as vinfer's devices.
 *
 * With TensorRT a model has two sessions. The plain one is CUDA's, which computes in f32 and
 * compiles nothing, so it serves precision=exact and the trial runs. The fast one serves the rest,
 * with an engine in f16. */
#pragma once

#include "common/devices.h"
#include "onnx/api.h"

typedef enum ProviderKind {
    PROVIDER_CPU,
    PROVIDER_CUDA,
    PROVIDER_TENSORRT,
    PROVIDER_OTHER,
} ProviderKind;

typedef struct Provider {
    ProviderKind kind;
    char name[64]; /* of another, as the runtime has it */
    int index;     /* of the device */
} Provider;

void providers_list(DeviceList *list);
int provider_choose(Provider *provider, const VinferModelConfig *config, VinferError *error);

/* Adds it to a session's options. `first_run` is that of a fast session; NULL for the plain one. */
int provider_append(OrtSessionOptions *options, const Provider *provider,
                    const VinferModelConfig *config, const VinferRun *first_run,
                    VinferError *error);
