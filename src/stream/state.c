#include "stream/state.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static size_t value_count(PictureShape shape)
{
    return (size_t)shape.channels * shape.height * shape.width;
}

int64_t state_bytes(PictureShape shape)
{
    return (int64_t)(2 * value_count(shape) * sizeof(float));
}

int state_add(State *state, int input, PictureShape shape, VinferError *error)
{
    StateTensor *tensor = &state->tensors[input];
    *tensor = (StateTensor){shape, calloc(value_count(shape) + 1, sizeof(float)),
                            calloc(value_count(shape) + 1, sizeof(float))};
    return tensor->last && tensor->next ? VINFER_OK : OUT_OF_MEMORY(error);
}

void state_free(State *state)
{
    for (int i = 0; i < MAX_PORTS; i++) {
        free(state->tensors[i].last);
        free(state->tensors[i].next);
    }
    resident_release(&state->on_device);
    *state = (State){0};
}

void state_clear(State *state)
{
    for (StateTensor *tensor = state->tensors; tensor < state->tensors + MAX_PORTS; tensor++)
        if (tensor->last)
            memset(tensor->last, 0, value_count(tensor->shape) * sizeof(float));
}

void state_advance(State *state)
{
    for (StateTensor *tensor = state->tensors; tensor < state->tensors + MAX_PORTS; tensor++)
        *tensor = (StateTensor){tensor->shape, .last = tensor->next, .next = tensor->last};
}

static size_t offset_of(PictureShape shape, int channel, int x, int y)
{
    return ((size_t)channel * shape.height + y) * shape.width + x;
}

void state_read(const State *state, int input, int x, int y, int count, float *values, int stride)
{
    const StateTensor *tensor = &state->tensors[input];
    for (int c = 0; c < tensor->shape.channels; c++)
        memcpy(values + (ptrdiff_t)c * stride, tensor->last + offset_of(tensor->shape, c, x, y),
               count * sizeof *values);
}

void state_write(State *state, int input, int x, int y, int count, const float *values, int stride)
{
    const StateTensor *tensor = &state->tensors[input];
    for (int c = 0; c < tensor->shape.channels; c++)
        memcpy(tensor->next + offset_of(tensor->shape, c, x, y), values + (ptrdiff_t)c * stride,
               count * sizeof *values);
}
