/* Compares the shaders that convert frames with the host's code, on a small piece of a real job.
 * No network runs. */
#pragma once

#include "execute/vulkan/request.h"

/* The job has planes. Its canvas may be written to. */
int frame_check(JobSlot *slot, const SlotSetting *setting, const RowJob *job, bool *agrees,
                VinferError *error);
