/* Writes a network's steps as a script, once its buffers have addresses. */
#pragma once

#include "execute/vulkan/convolution.h"

typedef struct StepEncoder {
    const GpuSteps *steps;
    const Address *buffers; /* for each of the steps' buffers */
    Address constants;
    const PhysicalDevice *device;
    GpuPath path;
} StepEncoder;

int encode_steps(Script *script, const StepEncoder *encoder, VinferError *error);

Quads encode_view(const StepEncoder *encoder, const GpuView *view);

/* Fills `constant_bytes` of zeroed memory. */
void encode_constants(const GpuSteps *steps, uint8_t *to);

/* The most that one dispatch, or one submission, may cost. A desktop resets a GPU that does not
 * answer for about two seconds. */
double watchdog_cost(const PhysicalDevice *device);
