#include "filters/picture/magnification.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"

enum { BAR_WIDTH = 4, NO_BAR = -BAR_WIDTH, USUAL_STRIDE = 8 };

/* A bar across a flat picture, and the line through the middle of the result. */
typedef struct Probe {
    Runner *runner;
    const int *size;
    const OutputForm *form;
    int axis, bar;
    float *line;
} Probe;

static void read_bar(void *opaque, int port, int x, int y, int count, float *values, int stride)
{
    (void)port;
    const Probe *probe = opaque;
    const NetworkInfo *info = network_info(probe->runner->network);
    const float white = info->type == VINFER_TYPE_U8 ? 255 : 1;
    for (int c = 0; c < info->channels; c++)
        for (int i = 0; i < count; i++) {
            const int along = (probe->axis == AXIS_X ? x + i : y) - probe->bar;
            values[(ptrdiff_t)c * stride + i] =
                white * (along >= 0 && along < BAR_WIDTH ? 0.75f : 0.25f);
        }
}

static void write_line(void *opaque, int port, int x, int y, int count, const float *values,
                       int stride)
{
    (void)port;
    (void)stride;
    const Probe *probe = opaque;
    const PictureShape shape = probe->form->shape;
    for (int i = 0; i < count; i++)
        if (probe->axis == AXIS_X ? y == shape.height / 2 : x + i == shape.width / 2)
            probe->line[probe->axis == AXIS_X ? x + i : y] = values[i];
}

static int run_bar(Probe probe, int bar, float *line, VinferError *error)
{
    probe.bar = bar;
    probe.line = line;
    const RowJob job = {.width = probe.size[AXIS_X],
                        .height = probe.size[AXIS_Y],
                        .opaque = &probe,
                        .read = read_bar,
                        .write = write_line};
    return runner_run(probe.runner, &job, 1, probe.form, error);
}

static double centre_of_change(const float *line, const float *flat, int length)
{
    double total = 0, moment = 0;
    for (int i = 0; i < length; i++) {
        const double change = (double)line[i] - flat[i];
        total += change * change;
        moment += change * change * i;
    }
    return total > 0 ? moment / total : 0;
}

int magnification_measure(double *magnification, int axis, Runner *runner, const int size[AXES],
                          const OutputForm *form, VinferError *error)
{
    const Probe probe = {.runner = runner, .size = size, .form = form, .axis = axis};
    const int length = output_length(form, axis);
    const int move = max_int(round_down(size[axis] / 4, USUAL_STRIDE),
                             min_int(size[axis] / 4 + 1, USUAL_STRIDE));
    const int first = max_int(size[axis] - move - BAR_WIDTH, 0) / 2;
    float *flat = calloc(2 * (size_t)length, sizeof *flat);
    if (!flat)
        return OUT_OF_MEMORY(error);
    double centres[2] = {0};
    int status = run_bar(probe, NO_BAR, flat, error);
    for (int i = 0; i < 2 && status >= 0; i++) {
        status = run_bar(probe, first + i * move, flat + length, error);
        centres[i] = centre_of_change(flat + length, flat, length);
    }
    free(flat);
    *magnification = (centres[1] - centres[0]) / move;
    return status;
}
