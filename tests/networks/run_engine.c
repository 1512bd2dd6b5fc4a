/* run_engine MODEL WIDTH HEIGHT: runs the planar f32 picture on standard input at exactly that
 * size, which the filters would pad for some networks. For each set of kernels, it writes the
 * result to standard output and the set's name to standard error. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "execute/cpu/program.h"
#include "execute/model_file.h"

typedef struct Planes {
    int channels, height, width;
    size_t count;
    float *samples;
} Planes;

static float *sample_at(const Planes *planes, int channel, int x, int y)
{
    return planes->samples + ((size_t)channel * planes->height + y) * planes->width + x;
}

static void read_row(void *opaque, int port, int x, int y, int count, float *values, int stride)
{
    (void)port;
    const Planes *input = opaque;
    for (int c = 0; c < input->channels; c++)
        memcpy(values + c * stride, sample_at(input, c, x, y), count * sizeof *values);
}

static void write_row(void *opaque, int port, int x, int y, int count, const float *values,
                      int stride)
{
    (void)port;
    const Planes *output = (const Planes *)opaque + 1;
    for (int c = 0; c < output->channels; c++)
        memcpy(sample_at(output, c, x, y), values + c * stride, count * sizeof *values);
}

static Planes new_planes(int channels, int height, int width)
{
    const size_t count = (size_t)channels * height * width;
    float *samples = calloc(count, sizeof *samples);
    if (!samples)
        abort();
    return (Planes){channels, height, width, count, samples};
}

static int run(const Model *model, const Lowering *lowering, Planes input, const Kernels *kernels,
               Pool *pool, VinferError *error)
{
    Graph *graph;
    Layout layout;
    TRY(model_lower(&graph, &layout, model, lowering, error));
    const Node last = graph->nodes[graph->node_count - 1];
    Program *program;
    TRY(program_create(&program, graph, kernels, (Arithmetic){true, 0, 1}, pool, error));

    Planes ends[] = {input, new_planes(last.channels, last.height, last.width)};
    const RowJob job = {input.width, input.height, .opaque = ends, .read = read_row,
                        .write = write_row};
    const int status = program_run(program, &job, 1, error);
    (void)fwrite(ends[1].samples, sizeof(float), ends[1].count, stdout);
    (void)fprintf(stderr, "%s\n", kernels->name);
    free(ends[1].samples);
    program_free(&program);
    return status;
}

static int run_all(const Model *model, int width, int height, VinferError *error)
{
    Lowering lowering = {.height = height, .width = width};
    model_infer_input(model, NULL, &lowering.layout, &lowering.channels);
    Pool *pool;
    TRY(pool_create(&pool, 2, error));
    const Planes input = new_planes(lowering.channels, height, width);
    int status = VINFER_OK;
    if (fread(input.samples, sizeof(float), input.count, stdin) != input.count)
        status = VINFER_FAIL(error, VINFER_ERROR_IO, "the picture is cut short");
    for (int i = 0; status == VINFER_OK && kernels_at(i); i++)
        status = run(model, &lowering, input, kernels_at(i), pool, error);
    free(input.samples);
    pool_free(&pool);
    return status;
}

int main(int count, char **arguments)
{
    if (count != 4)
        return 2;
    ModelFile file;
    VinferError error;
    int status = model_file_open(&file, arguments[1], (VinferBinary){0}, (VinferBinary){0}, &error);
    if (status == VINFER_OK)
        status = run_all(file.model, (int)strtol(arguments[2], NULL, 10),
                         (int)strtol(arguments[3], NULL, 10), &error);
    if (status < 0)
        (void)fprintf(stderr, "%s\n", error.message);
    model_file_close(&file);
    return status < 0;
}
