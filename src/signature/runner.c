#include "signature/runner.h"

#include <libavutil/mem.h>

#include "base/error.h"
#include "base/numbers.h"
#include "execute/direct.h"

/* A job, with what its callbacks need to serve the model's ports. */
typedef struct PortJob {
    const Signature *signature;
    const Ports *ports;
    const OutputForm *form;
    const PictureJob *job;
    DirectJob direct;
} PortJob;

static void fill_row(float *values, int count, float value)
{
    for (int i = 0; i < count; i++)
        values[i] = value;
}

/* The channels that follow the frames, as ExtraChannels lists them. */
static ChannelFeed extra_feed(const PortJob *work, int input, int index)
{
    const Signature *signature = work->signature;
    const PictureShape shape = port_shape(&work->ports->inputs[input]);
    const float across = 2.0f / (float)max_int(shape.width - 1, 1),
                down = 2.0f / (float)max_int(shape.height - 1, 1);
    const ChannelFeed feeds[] = {
        {-1, .value = signature->extra == EXTRA_STRENGTH ? signature->config.picture->strength / 255
                                                         : work->job->time},
        {-1, .value = -1, .per_x = across},
        {-1, .value = -1, .per_y = down},
        {-1, .value = across},
        {-1, .value = down},
    };
    return feeds[index];
}

static void read_extra(const PortJob *work, int input, int x, int y, int count, float *values,
                       int stride)
{
    const int channels = work->signature->extra == EXTRA_TIME_AND_GRID ? 5 : 1;
    for (int c = 0; c < channels; c++, values += stride) {
        const ChannelFeed feed = extra_feed(work, input, c);
        for (int i = 0; i < count; i++)
            values[i] = (float)(feed.value + (double)feed.per_x * (x + i) + (double)feed.per_y * y);
    }
}

/* Of an input that holds one value throughout. */
static float plain_value(const PortJob *work, int port)
{
    return work->signature->inputs[port].role == INPUT_TIME ? work->job->time
                                                            : work->ports->inputs[port].value;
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
        const float value = plain_value(work, port);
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

/* What read_port gives, as a description. */
static ChannelFeed feed_of(void *opaque, int port, int channel)
{
    const PortJob *work = opaque;
    const Signature *signature = work->signature;
    const ModelInput *input = &signature->inputs[port];
    if (input->role != INPUT_FRAMES)
        return (ChannelFeed){-1, .value = plain_value(work, port)};
    const int frames = input->frame_count, extra = channel - frames * signature->channels;
    if (extra >= 0)
        return extra_feed(work, port, extra);
    return signature->frames_within_colours
               ? (ChannelFeed){input->first_frame + channel % frames, .channel = channel / frames}
               : (ChannelFeed){input->first_frame + channel / signature->channels,
                               .channel = channel % signature->channels};
}

/* Where the result's channels are in the picture output, which may hold a whole window. */
static void place_result(const PortJob *work, ptrdiff_t *first, int *step)
{
    const int frames = work->form->frames;
    place_frame(work->signature, frames > 1 ? frames - 1 - work->signature->lookahead : 0, frames,
                first, step);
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
    ptrdiff_t first;
    int step;
    place_result(work, &first, &step);
    job->write(job->opaque, x, y, count, values + first * stride, step * stride);
}

static void keep_area(void *opaque, int x, int y, int width, int height)
{
    const PictureJob *job = ((const PortJob *)opaque)->job;
    job->keep(job->opaque, x, y, width, height);
}

static void describe_job(PortJob *work)
{
    const Signature *signature = work->signature;
    const PictureJob *job = work->job;
    DirectJob *direct = &work->direct;
    *direct = (DirectJob){.planes = job->planes,
                          .feed = feed_of,
                          .picture_output = signature->picture_output,
                          .state = job->state ? &job->state->on_device : NULL,
                          .starts_state = job->starts_state};
    ptrdiff_t first;
    place_result(work, &first, &direct->channel_step);
    direct->first_channel = (int)first;
    for (int i = 0; i < signature->input_count; i++)
        direct->state_outputs[i] =
            signature->inputs[i].role == INPUT_STATE ? signature->inputs[i].output : -1;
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
        works[i] = (PortJob){runner->signature, ports, &call->form, .job = &jobs[i]};
        describe_job(&works[i]);
        rows[i] = (RowJob){.opaque = &works[i],
                           .read = read_port,
                           .write = write_port,
                           .changed = jobs[i].changed,
                           .keep = keep_area,
                           .direct = &works[i].direct};
    }
    RowRun run = {.ports = ports,
                  .jobs = rows,
                  .job_count = count,
                  .exact = runner->exact,
                  .depth = runner->depth,
                  .memory = runner->signature->config.base->memory,
                  .is_check = runner->is_check};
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
