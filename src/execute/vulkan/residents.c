#include "execute/vulkan/residents.h"

#include <stdlib.h>

#include "base/numbers.h"

struct FrameCopy {
    Shuttle shuttle;
    FrameCopies *owner;
    FrameCopy *next;
};

size_t lay_out_planes(DevicePlane *planes, const Picture *picture, int count)
{
    size_t size = 0;
    for (int c = 0; c < count; c++) {
        const Plane *plane = &picture->planes[c];
        planes[c] = (DevicePlane){.offset = (int)size,
                                  .stride = round_up(plane->width, 4) * plane->size,
                                  .width = plane->width,
                                  .height = plane->height,
                                  .size = plane->size,
                                  .shift = plane->shift,
                                  .highest = plane->max};
        size += (size_t)planes[c].stride * plane->height;
    }
    return size;
}

Plane plane_on_host(const DevicePlane *plane, uint8_t *base)
{
    return (Plane){base + plane->offset, plane->stride, plane->width, plane->height,
                   plane->size,          plane->size,   plane->shift, plane->highest};
}

/* ---- Frames ---- */

static void give_back(void *opaque)
{
    FrameCopy *copy = opaque;
    FrameCopies *copies = copy->owner;
    pthread_mutex_lock(&copies->lock);
    copy->next = copies->idle;
    copies->idle = copy;
    pthread_mutex_unlock(&copies->lock);
}

static FrameCopy *take(FrameCopies *copies)
{
    pthread_mutex_lock(&copies->lock);
    FrameCopy *copy = copies->idle;
    if (copy)
        copies->idle = copy->next;
    pthread_mutex_unlock(&copies->lock);
    if (!copy && (copy = calloc(1, sizeof *copy)))
        copy->owner = copies;
    return copy;
}

static int upload(Gpu *gpu, Shuttle *shuttle, const Picture *picture, int count, VinferError *error)
{
    DevicePlane planes[3];
    const size_t size = lay_out_planes(planes, picture, count);
    if (size != shuttle->host.size) /* all that it holds is copied */
        shuttle_free(gpu, shuttle);
    TRY(shuttle_reserve(gpu, shuttle, size, QUEUE_UPLOAD, error));
    for (int c = 0; c < count; c++) {
        const Plane to = plane_on_host(&planes[c], shuttle->host.data);
        plane_copy(&to, &picture->planes[c], (Rect){0, 0, to.width, to.height});
    }
    uint64_t ticket;
    return gpu_submit(gpu, QUEUE_UPLOAD, &shuttle->copy.handle, 1, 0, &ticket, error);
}

static int find_or_upload(FrameCopies *copies, const SharedFrame *frame, int count,
                          Address *address, VinferError *error)
{
    FrameCopy *copy = frame->resident->copy;
    if (!copy) {
        if (!(copy = take(copies)))
            return OUT_OF_MEMORY(error);
        const int status = upload(copies->gpu, &copy->shuttle, frame->picture, count, error);
        if (status < 0) {
            give_back(copy);
            return status;
        }
        *frame->resident = (Resident){copy, give_back};
    }
    *address = copy->shuttle.device.address;
    return VINFER_OK;
}

int frame_copy_get(FrameCopies *copies, const SharedFrame *frame, int count, Address *address,
                   VinferError *error)
{
    pthread_mutex_lock(frame->lock);
    const int status = find_or_upload(copies, frame, count, address, error);
    pthread_mutex_unlock(frame->lock);
    return status;
}

void frame_copies_free(FrameCopies *copies)
{
    while (copies->idle) {
        FrameCopy *copy = take(copies);
        shuttle_free(copies->gpu, &copy->shuttle);
        free(copy);
    }
    pthread_mutex_destroy(&copies->lock);
}

/* ---- State ---- */

static void free_state(void *opaque)
{
    GpuState *state = opaque;
    for (int i = 0; i < 2 * MAX_PORTS; i++)
        gpu_free_buffer(state->gpu, &state->buffers[i / 2][i % 2]);
    free(state);
}

int gpu_state_get(Gpu *gpu, Resident *resident, const Ports *ports, const int *outputs,
                  GpuState **state, VinferError *error)
{
    if (!(*state = resident->copy)) {
        if (!(*state = malloc(sizeof **state)))
            return OUT_OF_MEMORY(error);
        **state = (GpuState){.gpu = gpu, .is_blank = true};
        *resident = (Resident){*state, free_state};
    }
    for (int i = 0; i < 2 * ports->input_count; i++) {
        GpuBuffer *buffer = &(*state)->buffers[i / 2][i % 2];
        if (outputs[i / 2] < 0 || buffer->handle)
            continue;
        const size_t read = tensor_elements(&ports->inputs[i / 2].tensor);
        const size_t written = tensor_elements(&ports->outputs[outputs[i / 2]].tensor);
        TRY(gpu_create_buffer(gpu, buffer, sizeof(float) * (read > written ? read : written),
                              MEMORY_ON_DEVICE, error));
    }
    return VINFER_OK;
}
