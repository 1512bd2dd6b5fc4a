#include "execute/vulkan/check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static size_t value_count(const Port *port)
{
    return tensor_elements(&port->tensor);
}

static void read_source(void *opaque, int input, int x, int y, int count, float *values, int stride)
{
    const RowJob *source = ((const Capture *)opaque)->source;
    source->read(source->opaque, input, x, y, count, values, stride);
}

static void keep_row(void *opaque, int output, int x, int y, int count, const float *values,
                     int stride)
{
    const Capture *capture = opaque;
    const PictureShape shape = port_shape(&capture->ports->outputs[output]);
    float *to = capture->outputs[output] + (size_t)y * shape.width + x;
    for (int c = 0; c < shape.channels; c++, to += (size_t)shape.height * shape.width)
        memcpy(to, values + (ptrdiff_t)c * stride, count * sizeof *to);
}

int capture_open(Capture *capture, const Ports *ports, const RowJob *source, RowJob *job,
                 VinferError *error)
{
    *capture = (Capture){.ports = ports, .source = source};
    *job = (RowJob){.opaque = capture, .read = read_source, .write = keep_row};
    for (int i = 0; i < ports->output_count; i++)
        if (ports->outputs[i].layout &&
            !(capture->outputs[i] = calloc(value_count(&ports->outputs[i]), sizeof(float))))
            return OUT_OF_MEMORY(error);
    return VINFER_OK;
}

void capture_free(Capture *capture)
{
    for (int i = 0; i < MAX_PORTS; i++)
        free(capture->outputs[i]);
    *capture = (Capture){0};
}

/* A value far past black or white is judged by its own size, and not clipped: the test picture may
 * be one that the model turns white. State has no levels, so its largest value stands for them. */
static double output_difference(const Port *port, const float *actual, const float *expected)
{
    const size_t count = value_count(port);
    double range = fabs((double)port->white - port->black), squares = 0;
    for (size_t i = 0; port->white == port->black && i < count; i++)
        range = isfinite(expected[i]) ? fmax(range, 4 * fabsf(expected[i])) : range;
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(expected[i]) || actual[i] == expected[i])
            continue;
        const double difference =
            ((double)actual[i] - expected[i]) / fmax(fmax(range, fabsf(expected[i])), 1e-3);
        squares += difference * difference;
    }
    return isnan(squares) ? INFINITY : sqrt(squares / (double)count);
}

double capture_difference(const Capture *actual, const Capture *expected)
{
    double worst = 0;
    for (int i = 0; i < MAX_PORTS; i++)
        if (expected->outputs[i])
            worst = fmax(worst, output_difference(&expected->ports->outputs[i], actual->outputs[i],
                                                  expected->outputs[i]));
    return worst;
}
