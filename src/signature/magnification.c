#include "signature/magnification.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"

enum { BAR_WIDTH = 4, NO_BAR = -BAR_WIDTH, USUAL_STRIDE = 8 };

/* A bar across a flat picture, and the line through the middle of the result. */
typedef struct BarTrial {
    Runner *runner;
    const int *size;
    const OutputForm *form;
    int axis, bar;
    float *line;
} BarTrial;

static void read_bar(void *opaque, int frame, int x, int y, int count, float *values, int stride)
{
    (void)frame;
    const BarTrial *trial = opaque;
    const Signature *signature = trial->runner->signature;
    const float white = signature->type == VINFER_TYPE_U8 ? 255 : 1;
    for (int c = 0; c < signature->channels; c++)
        for (int i = 0; i < count; i++) {
            const int along = (trial->axis == AXIS_X ? x + i : y) - trial->bar;
            values[(ptrdiff_t)c * stride + i] =
                white * (along >= 0 && along < BAR_WIDTH ? 0.75f : 0.25f);
        }
}

static void write_line(void *opaque, int x, int y, int count, const float *values, int stride)
{
    (void)stride;
    const BarTrial *trial = opaque;
    const PictureShape shape = trial->form->shape;
    for (int i = 0; i < count; i++)
        if (trial->axis == AXIS_X ? y == shape.height / 2 : x + i == shape.width / 2)
            trial->line[trial->axis == AXIS_X ? x + i : y] = values[i];
}

static int run_bar(BarTrial trial, int bar, float *line, VinferError *error)
{
    trial.bar = bar;
    trial.line = line;
    const PictureJob job = {.opaque = &trial, .read = read_bar, .write = write_line};
    return runner_run_once(trial.runner, trial.size, trial.form, job, error);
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
    const BarTrial trial = {.runner = runner, .size = size, .form = form, .axis = axis};
    const int length = output_length(form, axis);
    const int move = max_int(round_down(size[axis] / 4, USUAL_STRIDE),
                             min_int(size[axis] / 4 + 1, USUAL_STRIDE));
    const int first = max_int(size[axis] - move - BAR_WIDTH, 0) / 2;
    float *flat = calloc(2 * (size_t)length, sizeof *flat);
    if (!flat)
        return OUT_OF_MEMORY(error);
    double centres[2] = {0};
    int status = run_bar(trial, NO_BAR, flat, error);
    for (int i = 0; i < 2 && status >= 0; i++) {
        status = run_bar(trial, first + i * move, flat + length, error);
        centres[i] = centre_of_change(flat + length, flat, length);
    }
    free(flat);
    *magnification = (centres[1] - centres[0]) / move;
    return status;
}
