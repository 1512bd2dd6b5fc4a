/* Runs a batch of jobs on the device, and waits for them.
 *
 * The batch goes up in one submission, is computed in one unless that would take too long, and
 * comes down in one. The host waits only at the end, and meanwhile other threads prepare theirs. */
#pragma once

#include "execute/vulkan/slot.h"

/* A longer batch runs in parts, since a device allows only some thousands of allocations. */
enum { MAX_SLOTS = 16 };

/* Fills a slot for each job, and leaves the results in them. After a failure, nothing of theirs is
 * in use on the device. */
int request_run(JobSlot *slots, const SlotSetting *setting, GpuProgram *program, const RowJob *jobs,
                int count, VinferError *error);
