/* Jobs that take more than one run of the model: a larger factor from a model that doubles, and
 * any time from an interpolator that makes only midpoints. */
#include <math.h>
#include <string.h>

#include <libavutil/mem.h>

#include "base/error.h"
#include "base/numbers.h"
#include "picture/resample.h"
#include "signature/runner.h"

enum { MAX_HALVINGS = 4, HALVING_PICTURES = 3 };

static bool makes_only_midpoints(const Signature *signature)
{
    return signature->config.purpose == PURPOSE_INTERPOLATION && !signature->has_time;
}

int runner_pixel_bytes(const Runner *runner)
{
    int values = !runner->factor ? 0 : runner->factor == 4 ? 2 * 2 : 2 * 2 + 4 * 4;
    if (makes_only_midpoints(runner->signature))
        values = HALVING_PICTURES * runner->signature->channels;
    return values * (int)sizeof(float);
}

static int reserve_between(Runner *runner, const Call *call, VinferError *error)
{
    av_fast_malloc((void *)&runner->between, &runner->between_bytes,
                   (size_t)call->width * call->height * runner_pixel_bytes(runner));
    return runner->between ? VINFER_OK : OUT_OF_MEMORY(error);
}

/* ---- Doubling twice ---- */

/* One job's way through both passes. */
typedef struct Relay {
    const PictureJob *job;
    const Port *input;
    Plane doubled, quadrupled; /* the second has no data when the job takes that result itself */
} Relay;

static void read_source(void *opaque, int frame, int x, int y, int count, float *values, int stride)
{
    const PictureJob *job = ((const Relay *)opaque)->job;
    job->read(job->opaque, frame, x, y, count, values, stride);
}

static void write_doubled(void *opaque, int x, int y, int count, const float *values, int stride)
{
    (void)stride;
    const Relay *relay = opaque;
    memcpy(plane_at(&relay->doubled, x, y), values, count * sizeof *values);
}

static void read_doubled(void *opaque, int frame, int x, int y, int count, float *values,
                         int stride)
{
    (void)frame;
    (void)stride;
    const Relay *relay = opaque;
    const Port *input = relay->input;
    const bool invalid =
        loops()->map(values, (const float *)plane_at(&relay->doubled, x, y), count, (Affine){1, 0});
    /* Clipping would hide a NaN. */
    if (!invalid && input->black != input->white)
        loops()->clip(values, count, input->black, input->white);
}

static void write_quadrupled(void *opaque, int x, int y, int count, const float *values, int stride)
{
    const Relay *relay = opaque;
    if (relay->quadrupled.data)
        memcpy(plane_at(&relay->quadrupled, x, y), values, count * sizeof *values);
    else
        relay->job->write(relay->job->opaque, x, y, count, values, stride);
}

static void write_tripled(const Relay *relay)
{
    const PictureJob *job = relay->job;
    const Grid pixels[AXES] = {{1, 0.5f}, {1, 0.5f}};
    Resampler reducer;
    resampler_init(&reducer, pixels, pixels, (const Scaling[]){{3, 4, 0}, {3, 4, 0}},
                   KERNEL_BICUBIC);
    for (int y = 0; y < 3 * relay->doubled.height / 2; y++)
        for (int x = 0; x < 3 * relay->doubled.width / 2; x += SPAN) {
            float values[SPAN];
            const int count = min_int(3 * relay->doubled.width / 2 - x, SPAN);
            resample_row(&reducer, &relay->quadrupled, x, y, count, values);
            job->write(job->opaque, x, y, count, values, SPAN);
        }
}

static Plane float_plane(float *data, int width, int height)
{
    return (Plane){.data = (uint8_t *)data,
                   .stride = width * (ptrdiff_t)sizeof *data,
                   .width = width,
                   .height = height,
                   .size = sizeof *data,
                   .step = sizeof *data,
                   .max = 1};
}

static int run_twice(Runner *runner, const Call *call, const PictureJob *job, VinferError *error)
{
    TRY(reserve_between(runner, call, error));
    const int width = call->width, height = call->height;
    Relay relay = {.job = job,
                   .input = &call->passes[1].inputs[runner->signature->picture_input],
                   .doubled = float_plane(runner->between, 2 * width, 2 * height)};
    if (runner->factor == 3)
        relay.quadrupled =
            float_plane(runner->between + 4 * (size_t)width * height, 4 * width, 4 * height);

    const PictureJob passes[] = {
        {.opaque = &relay, .read = read_source, .write = write_doubled},
        {.opaque = &relay, .read = read_doubled, .write = write_quadrupled},
    };
    for (int pass = 0; pass < 2; pass++)
        TRY(runner_pass(runner, call, pass, &passes[pass], 1, error));
    if (relay.quadrupled.data)
        write_tripled(&relay);
    return VINFER_OK;
}

/* ---- Halving the time ---- */

/* The two pictures on either side of the time that is wanted, and where their midpoint goes. Each
 * is planes of floats, or NULL for the job's own. */
typedef struct Halving {
    const Signature *signature;
    const PictureJob *job;
    int width, height;
    float *ends[2], *middle;
} Halving;

static float *halving_row(const Halving *halving, float *picture, int channel, int x, int y)
{
    return picture + ((size_t)channel * halving->height + y) * halving->width + x;
}

static void read_end(void *opaque, int frame, int x, int y, int count, float *values, int stride)
{
    const Halving *halving = opaque;
    const Signature *signature = halving->signature;
    float *end = halving->ends[frame >= signature->frames - signature->lookahead];
    if (!end)
        halving->job->read(halving->job->opaque, frame, x, y, count, values, stride);
    for (int c = 0; end && c < signature->channels; c++)
        memcpy(values + (ptrdiff_t)c * stride, halving_row(halving, end, c, x, y),
               count * sizeof *values);
}

static void write_middle(void *opaque, int x, int y, int count, const float *values, int stride)
{
    const Halving *halving = opaque;
    const Signature *signature = halving->signature;
    if (!halving->middle)
        halving->job->write(halving->job->opaque, x, y, count, values, stride);
    for (int c = 0; halving->middle && c < signature->channels; c++) {
        float *row = halving_row(halving, halving->middle, c, x, y);
        for (int i = 0; i < count; i++)
            row[i] = encode_pixel(
                &signature->input_encoding, c,
                decode_value(&signature->output_encoding, c, values[(ptrdiff_t)c * stride + i]));
    }
}

/* Takes midpoints of midpoints, until one is at the nearest sixteenth to the job's time. */
static int run_by_halves(Runner *runner, const Call *call, const PictureJob *job,
                         VinferError *error)
{
    enum { STEPS = 1 << MAX_HALVINGS };
    const int wanted = clamp_int((int)lroundf(job->time * STEPS), 1, STEPS - 1);
    if (wanted != STEPS / 2)
        TRY(reserve_between(runner, call, error));
    const size_t size = (size_t)call->width * call->height * runner->signature->channels;
    Halving halving = {runner->signature, job, call->width, call->height, {NULL, NULL}, NULL};
    const PictureJob pass = {.opaque = &halving, .read = read_end, .write = write_middle};
    for (int middle = STEPS / 2, step = STEPS / 4; middle != wanted; step /= 2) {
        halving.middle = runner->between;
        while (halving.middle == halving.ends[0] || halving.middle == halving.ends[1])
            halving.middle += size;
        TRY(runner_pass(runner, call, 0, &pass, 1, error));
        halving.ends[wanted < middle] = halving.middle;
        middle += wanted < middle ? -step : step;
    }
    halving.middle = NULL;
    return runner_pass(runner, call, 0, &pass, 1, error);
}

/* ---- Any job ---- */

int runner_run(Runner *runner, const Call *call, const PictureJob *jobs, int count,
               VinferError *error)
{
    const Signature *signature = runner->signature;
    bool are_simple = !runner->factor && !signature->has_state;
    for (int i = 0; i < count && makes_only_midpoints(signature); i++)
        are_simple &= jobs[i].time == 0.5f;
    if (are_simple)
        return runner_pass(runner, call, 0, jobs, count, error);
    for (const PictureJob *job = jobs; job < jobs + count; job++) {
        if (job->starts_state)
            state_clear(job->state);
        TRY(runner->factor ? run_twice(runner, call, job, error)
            : makes_only_midpoints(signature) && !job->state
                ? run_by_halves(runner, call, job, error)
                : runner_pass(runner, call, 0, job, 1, error));
        if (job->state)
            state_advance(job->state);
    }
    return VINFER_OK;
}
