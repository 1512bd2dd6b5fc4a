/* One job's place in a request: the buffers that carry its inputs up and its outputs down, and the
 * commands that go before and after the network's.
 *
 * Whatever differs from job to job is in the tables, which are uploaded each time. So the commands
 * are recorded again only when the size or the format changes. */
#pragma once

#include "base/rows.h"
#include "execute/vulkan/frames.h"
#include "execute/vulkan/program.h"
#include "execute/vulkan/residents.h"

/* A zeroed one is empty. */
typedef struct JobSlot {
    Shuttle tables, floats; /* up; the second is for inputs that come from the callback */
    Shuttle results;        /* down */
    GpuBuffer full_chroma;
    Passage reading, writing;
    Script script, recorded;
    int reading_count; /* the script's first dispatches */

    /* Of the job that it holds. */
    const RowJob *job;
    GpuState *state;
    bool has_floats;
    size_t output_offsets[MAX_PORTS]; /* in `results`; 0 for one that does not come down */
    ResultLayout layout;
} JobSlot;

/* What the jobs of a request have in common. */
typedef struct SlotSetting {
    Pipelines *pipelines;
    FrameCopies *copies;
    const GpuProgram *program;
    const Ports *ports;
    bool converts_frames; /* otherwise they go through the callbacks */
} SlotSetting;

/* Leaves the shuttles and the commands ready to be submitted. */
int slot_fill(JobSlot *slot, const SlotSetting *setting, const RowJob *job, VinferError *error);

/* These two are for when the results have come down. */
bool slot_is_finite(const JobSlot *slot);
void slot_deliver(JobSlot *slot, const SlotSetting *setting);

void slot_free(Gpu *gpu, JobSlot *slot);
