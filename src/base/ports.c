#include "base/ports.h"

enum { CHUNK = 1024 }; /* floats that pass through the stack at once */

/* A tensor as [planes][height][width][interleaved]. */
typedef struct Axes {
    size_t planes, height, width, interleaved;
} Axes;

static Axes axes_of(const Port *port)
{
    const VinferTensor *tensor = &port->tensor;
    const int rows = tensor->rank - (port->layout == LAYOUT_NHWC ? 3 : 2);
    if (rows < 0)
        return (Axes){tensor_elements(tensor), 1, 1, 1};
    Axes axes = {1, tensor->shape[rows], tensor->shape[rows + 1],
                 port->layout == LAYOUT_NHWC ? tensor->shape[rows + 2] : 1};
    for (int axis = 0; axis < rows; axis++)
        axes.planes *= tensor->shape[axis];
    return axes;
}

PictureShape port_shape(const Port *port)
{
    const Axes axes = axes_of(port);
    return (PictureShape){(int)(axes.planes * axes.interleaved), (int)axes.width, (int)axes.height};
}

static size_t byte_offset(const Port *port, Axes axes, size_t plane, int x, int y)
{
    return ((plane * axes.height + y) * axes.width + x) * axes.interleaved *
           type_size(port->tensor.type);
}

static void load_interleaved(float *values, int stride, const char *from, VinferType type,
                             size_t channels, size_t count)
{
    float chunk[CHUNK];
    for (size_t done = 0; done < count * channels; done += CHUNK) {
        const size_t length = count * channels - done < CHUNK ? count * channels - done : CHUNK;
        elements_to_float(chunk, from + done * type_size(type), type, length);
        for (size_t first = 0; first < channels && first < length; first++) {
            float *to = values + (done + first) % channels * stride + (done + first) / channels;
            for (size_t i = first; i < length; i += channels)
                *to++ = chunk[i];
        }
    }
}

static void store_interleaved(char *to, VinferType type, const float *values, int stride,
                              size_t channels, size_t count)
{
    float chunk[CHUNK];
    for (size_t done = 0; done < count * channels; done += CHUNK) {
        const size_t length = count * channels - done < CHUNK ? count * channels - done : CHUNK;
        for (size_t first = 0; first < channels && first < length; first++) {
            const float *from =
                values + (done + first) % channels * stride + (done + first) / channels;
            for (size_t i = first; i < length; i += channels)
                chunk[i] = *from++;
        }
        elements_from_float(to + done * type_size(type), type, chunk, length);
    }
}

void port_load_row(const Port *port, const void *data, int x, int y, int count, float *values,
                   int stride)
{
    const Axes axes = axes_of(port);
    for (size_t plane = 0; plane < axes.planes; plane++) {
        const char *from = (const char *)data + byte_offset(port, axes, plane, x, y);
        float *to = values + plane * axes.interleaved * stride;
        if (axes.interleaved == 1)
            elements_to_float(to, from, port->tensor.type, count);
        else
            load_interleaved(to, stride, from, port->tensor.type, axes.interleaved, count);
    }
}

void port_store_row(const Port *port, void *data, int x, int y, int count, const float *values,
                    int stride)
{
    const Axes axes = axes_of(port);
    for (size_t plane = 0; plane < axes.planes; plane++) {
        char *to = (char *)data + byte_offset(port, axes, plane, x, y);
        const float *from = values + plane * axes.interleaved * stride;
        if (axes.interleaved == 1)
            elements_from_float(to, port->tensor.type, from, count);
        else
            store_interleaved(to, port->tensor.type, from, stride, axes.interleaved, count);
    }
}
