/* Chooses the shader for a convolution, and lays its weights out for it. */
#pragma once

#include "execute/vulkan/physical.h"
#include "execute/vulkan/script.h"
#include "execute/vulkan/steps.h"

/* The ways to run a network, from the fastest to the plainest. */
typedef enum GpuPath {
    PATH_MATRIX,    /* f16, on the matrix units */
    PATH_TILED_F16, /* f16 storage and f32 arithmetic */
    PATH_TILED,     /* f32 from here on */
    PATH_PLAIN,
    PATH_COUNT,
} GpuPath;

/* For a step of OP_CONV or OP_TRANSPOSED_CONV. Adds its weights to the script, and sets the
 * dispatch and what concerns the convolution in the parameters. */
int convolution_encode(Script *script, const GpuStep *step, const PhysicalDevice *device,
                       GpuPath path, Dispatch *dispatch, StepParameters *parameters,
                       VinferError *error);

/* The BORDER_ constant for a mode. */
int border_code(PadMode mode);
