/* What stays on the device between runs: the frames of a window, and a recurrent model's state. */
#pragma once

#include "base/ports.h"
#include "execute/vulkan/shuttle.h"
#include "picture/tile_planes.h"

typedef struct FrameCopy FrameCopy;

/* Buffers that frames have given back. Set `gpu`, and initialise the lock. */
typedef struct FrameCopies {
    Gpu *gpu;
    pthread_mutex_t lock;
    FrameCopy *idle;
} FrameCopies;

/* Lays out a picture's first `count` components one after another, each with rows of whole groups
 * of four samples. Gives the bytes that they take. */
size_t lay_out_planes(DevicePlane *planes, const Picture *picture, int count);

/* A plane of that layout at `base`, as the host sees it. */
Plane plane_on_host(const DevicePlane *plane, uint8_t *base);

/* Starts the upload of a frame's first `count` components, unless that has been done. Any later
 * ticket of QUEUE_UPLOAD covers it. Safe from any thread. */
int frame_copy_get(FrameCopies *copies, const SharedFrame *frame, int count, Address *address,
                   VinferError *error);

void frame_copies_free(FrameCopies *copies);

/* Each input's state exists twice, as planes of f32: a run reads one and writes the other. */
typedef struct GpuState {
    Gpu *gpu;
    GpuBuffer buffers[MAX_PORTS][2];
    int last;      /* which of the two a run reads */
    bool is_blank; /* no run has written it yet */
} GpuState;

/* Makes it on first need. `outputs` is as state_outputs in DirectJob. */
int gpu_state_get(Gpu *gpu, Resident *resident, const Ports *ports, const int *outputs,
                  GpuState **state, VinferError *error);
