/* LibTorch has only a C++ interface, and is slow to load. So the calls are in a library of their
 * own, which links LibTorch and which the module loads on first need. */
#pragma once

#include <vinfer/module.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TorchSettings {
    int optimize;
} TorchSettings;

/* Fills in the functions. */
VINFER_API void vinfer_torch_shim(VinferBackend *calls);

#ifdef __cplusplus
}
#endif
