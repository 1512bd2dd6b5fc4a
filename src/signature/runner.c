#include "signature/runner.h"

#include <libavutil/mem.h>

#include "base/error.h"
#include "base/numbers.h"

/* A job, with what its callbacks need to serve the model's ports. */
typedef struct PortJob {
    const Signature *signature;
    const Ports *ports;
    const OutputForm *form;
    const PictureJob *job;
} PortJob;

static void fill_row(float *values, int count, float value)
{
    for (int i = 0; i < count; i++)
        values[i] = value;
}

static void read_extra(const PortJob *work, int input, int x, int y, int count, float *values,
                       int stride)
{
    const Signature *signature = work->signature;
    fill_row(values, count,
             signature->extra == EXTRA_STRENGTH ? signature->config.picture->strength / 255
                                                : work->job->time);
    if (signature->extra != EXTRA_TIME_AND_GRID)
        return;
    const PictureShape shape = port_shape(&work->ports->inputs[input]);
    const double across = 2.0 / max_int(shape.width - 1, 1),
                 down = 2.0 / max_int(shape.height - 1, 1);
    for (int i = 0; i < count; i++)
        values[stride + i] = (float)((x + i) * across - 1);
    fill_row(values + 2 * (ptrdiff_t)stride, count, (float)(y * down - 1));
    fill_row(values + 3 * (ptrdiff_t)stride, count, (float)across);
    fill_row(values + 4 * (ptrdiff_t)stride, count, (float)down);
}

/* Where a frame's channels are among those of `frames` frames: the first, and the step between. */
static void place_frame(const Signature *signature, int frame, int frames, ptrdiff_t *first,
                        int *step)
{
    const bool within = signature->frames_within_colours;
    *first = within ? frame : frame * signature->channels;
    *step = within ? frames : 1;
}

static void read_port(void *opaque, int port, int x, int y, int count, float *values, int stride)
{
    const PortJob *work = opaque;
    const Signature *signature = work->signature;
    const ModelInput *input = &signature->inputs[port];
    const PictureJob *job = work->job;
    if (input->role == INPUT_STATE && job->state) {
        state_read(job->state, port, x, y, count, values, stride);
        return;
    }
    if (input->role != INPUT_FRAMES) {
        const float value = input->role == INPUT_TIME ? job->time : work->ports->inputs[port].value;
        for (int c = port_shape(&work->ports->inputs[port]).channels - 1; c >= 0; c--)
            fill_row(values + (ptrdiff_t)c * stride, count, value);
        return;
    }
    for (int frame = 0; frame < input->frame_count; frame++) {
        ptrdiff_t first;
        int step;
        place_frame(signature, frame, input->frame_count, &first, &step);
        job->read(job->opaque, input->first_frame + frame, x, y, count, values + first * stride,
                  step * stride);
    }
    if (signature->extra)
        read_extra(work, port, x, y, count,
                   values + (ptrdiff_t)input->frame_count * signature->channels * stride, stride);
}

static void write_port(void *opaque, int port, int x, int y, int count, const float *values,
                       int stride)
{
    const PortJob *work = opaque;
    const Signature *signature = work->signature;
    const PictureJob *job = work->job;
    for (int i = 0; job->state && i < signature->input_count; i++)
        if (signature->inputs[i].role == INPUT_STATE && signature->inputs[i].output == port)
            state_write(job->state, i, x, y, count, values, stride);
    if (port != signature->picture_output)
        return;
    const int frames = work->form->frames;
    ptrdiff_t first;
    int step;
    place_frame(signature, frames > 1 ? frames - 1 - signature->lookahead : 0, frames, &first,
                &step);
    job->write(job->opaque, x, y, count, values + first * stride, step * stride);
}

static void keep_area(void *opaque, int x, int y, int width, int height)
{
    const PictureJob *job = ((const PortJob *)opaque)->job;
    job->keep(job->opaque, x, y, width, height);
}

int runner_pass(Runner *runner, const Call *call, int pass, const PictureJob *jobs, int count,
                VinferError *error)
{
    av_fast_malloc((void *)&runner->rows, &runner->rows_bytes,
                   count * (sizeof(RowJob) + sizeof(PortJob)));
    if (!runner->rows)
        return OUT_OF_MEMORY(error);
    const Ports *ports = &call->passes[pass];
    RowJob *rows = runner->rows;
    PortJob *works = (PortJob *)(rows + count);
    for (int i = 0; i < count; i++) {
        works[i] = (PortJob){runner->signature, ports, &call->form, &jobs[i]};
        rows[i] = (RowJob){.opaque = &works[i],
                           .read = read_port,
                           .write = write_port,
                           .changed = jobs[i].changed,
                           .keep = keep_area};
    }
    RowRun run = {.ports = ports,
                  .jobs = rows,
                  .job_count = count,
                  .exact = runner->exact,
                  .depth = runner->depth,
                  .memory = runner->signature->config.base->memory};
    return network_run_rows(runner->context, &run, error);
}

int runner_run_once(Runner *runner, const int size[AXES], const OutputForm *form, PictureJob job,
                    VinferError *error)
{
    /* A trial sets no levels, which the native engine needs to choose faster arithmetic. */
    const bool was_exact = runner->exact;
    runner->exact |= network_info(runner->signature->network)->measures;
    job.time = 0.5f;
    Call call;
    int status = runner_bind(runner, &call, size[AXIS_X], size[AXIS_Y], form, NULL, error);
    if (status >= 0)
        status = runner_run(runner, &call, &job, 1, error);
    runner->exact = was_exact;
    return status;
}

void runner_free(Runner *runner)
{
    av_freep((void *)&runner->rows);
    av_freep((void *)&runner->between);
    runner->rows_bytes = runner->between_bytes = 0;
}
