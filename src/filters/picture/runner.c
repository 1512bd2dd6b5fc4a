#include "filters/picture/runner.h"

#include <string.h>

#include <libavutil/mem.h>

#include "base/error.h"
#include "base/numbers.h"
#include "picture/resample.h"

/* One job's way through both passes. */
typedef struct Relay {
    const RowJob *job;
    Plane doubled, quadrupled; /* the second has no data when the job takes that result itself */
} Relay;

int runner_try(Runner *runner, int width, int height, OutputForm *form, VinferError *error)
{
    TRY(feed_try(runner->network, runner->context, width, height, runner->exact, form, error));
    if (runner->factor) {
        form->shape.width = width * runner->factor;
        form->shape.height = height * runner->factor;
    }
    return VINFER_OK;
}

int runner_pixel_bytes(const Runner *runner)
{
    const int values = !runner->factor ? 0 : runner->factor == 4 ? 2 * 2 : 2 * 2 + 4 * 4;
    return values * (int)sizeof(float);
}

static void read_source(void *opaque, int port, int x, int y, int count, float *values, int stride)
{
    (void)port;
    const RowJob *job = ((const Relay *)opaque)->job;
    job->read(job->opaque, 0, x, y, count, values, stride);
}

static void write_doubled(void *opaque, int port, int x, int y, int count, const float *values,
                          int stride)
{
    (void)port;
    (void)stride;
    const Relay *relay = opaque;
    memcpy(plane_at(&relay->doubled, x, y), values, count * sizeof *values);
}

static void read_doubled(void *opaque, int port, int x, int y, int count, float *values, int stride)
{
    (void)port;
    (void)stride;
    const Relay *relay = opaque;
    const RowJob *job = relay->job;
    const bool invalid =
        loops()->map(values, (const float *)plane_at(&relay->doubled, x, y), count, (Affine){1, 0});
    /* Clipping would hide a NaN. */
    if (!invalid && job->black != job->white)
        loops()->clip(values, count, job->black, job->white);
}

static void write_quadrupled(void *opaque, int port, int x, int y, int count, const float *values,
                             int stride)
{
    (void)port;
    const Relay *relay = opaque;
    if (relay->quadrupled.data)
        memcpy(plane_at(&relay->quadrupled, x, y), values, count * sizeof *values);
    else
        relay->job->write(relay->job->opaque, 0, x, y, count, values, stride);
}

static void write_tripled(const Relay *relay)
{
    const RowJob *job = relay->job;
    const Grid pixels[AXES] = {{1, 0.5f}, {1, 0.5f}};
    Resampler reducer;
    resampler_init(&reducer, pixels, pixels, (const Scaling[]){{3, 4, 0}, {3, 4, 0}},
                   KERNEL_BICUBIC);
    for (int y = 0; y < 3 * job->height; y++)
        for (int x = 0; x < 3 * job->width; x += SPAN) {
            float values[SPAN];
            const int count = min_int(3 * job->width - x, SPAN);
            resample_row(&reducer, &relay->quadrupled, x, y, count, values);
            job->write(job->opaque, 0, x, y, count, values, SPAN);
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

static int run_pass(Runner *runner, const RowJob *pass, OutputForm form, VinferError *error)
{
    form.shape = (PictureShape){1, 2 * pass->width, 2 * pass->height};
    return feed_run(runner->network, runner->context, pass, 1, runner->exact, &form, error);
}

static int run_twice(Runner *runner, const RowJob *job, const OutputForm *form, VinferError *error)
{
    const size_t area = (size_t)job->width * job->height;
    av_fast_malloc((void *)&runner->between, &runner->between_bytes,
                   area * runner_pixel_bytes(runner));
    if (!runner->between)
        return OUT_OF_MEMORY(error);
    Relay relay = {.job = job,
                   .doubled = float_plane(runner->between, 2 * job->width, 2 * job->height)};
    if (runner->factor == 3)
        relay.quadrupled = float_plane(runner->between + 4 * area, 4 * job->width, 4 * job->height);

    RowJob pass = {.width = job->width,
                   .height = job->height,
                   .black = job->black,
                   .white = job->white,
                   .opaque = &relay,
                   .read = read_source,
                   .write = write_doubled};
    TRY(run_pass(runner, &pass, *form, error));
    pass.width *= 2;
    pass.height *= 2;
    pass.read = read_doubled;
    pass.write = write_quadrupled;
    TRY(run_pass(runner, &pass, *form, error));
    if (relay.quadrupled.data)
        write_tripled(&relay);
    return VINFER_OK;
}

int runner_run(Runner *runner, const RowJob *jobs, int count, const OutputForm *expected,
               VinferError *error)
{
    if (!runner->factor)
        return feed_run(runner->network, runner->context, jobs, count, runner->exact, expected,
                        error);
    for (int i = 0; i < count; i++)
        TRY(run_twice(runner, &jobs[i], expected, error));
    return VINFER_OK;
}

void runner_free(Runner *runner)
{
    av_freep((void *)&runner->between);
    runner->between_bytes = 0;
}
