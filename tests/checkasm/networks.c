/* The whole engine, on generated graphs. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "checkasm.h"
#include "execute/cpu/program.h"

typedef struct NetworkRun {
    const Node *in, *out; /* shapes */
    const float *input, *previous;
    float *output;
    size_t kept;
    bool int16, int8, has_stages;
} NetworkRun;

static size_t index_of(const Node *shape, int c, int y, int x)
{
    return ((size_t)c * shape->height + y) * shape->width + x;
}

static void read_row(void *opaque, int port, int x, int y, int count, float *values, int stride)
{
    (void)port;
    const NetworkRun *run = opaque;
    for (int c = 0; c < run->in->channels; c++)
        memcpy(values + c * stride, run->input + index_of(run->in, c, y, x),
               count * sizeof *values);
}

/* A pixel that comes twice is spoilt; one that never comes stays NaN. */
static void put(const NetworkRun *run, size_t index, float value)
{
    run->output[index] = isnan(run->output[index]) ? value : INFINITY;
}

static void write_row(void *opaque, int port, int x, int y, int count, const float *values,
                      int stride)
{
    (void)port;
    const NetworkRun *run = opaque;
    for (int c = 0; c < run->out->channels; c++)
        for (int i = 0; i < count; i++)
            put(run, index_of(run->out, c, y, x + i), values[c * stride + i]);
}

static void keep_area(void *opaque, int x, int y, int width, int height)
{
    NetworkRun *run = opaque;
    run->kept += (size_t)width * height;
    for (int row = y; row < y + height; row++)
        write_row(run, 0, x, row, width, run->previous + index_of(run->out, 0, row, x),
                  run->out->height * run->out->width);
}

static NetworkRun start_run(const Graph *graph, const float *input)
{
    NetworkRun run = {
        .in = graph->nodes, .out = &graph->nodes[graph->node_count - 1], .input = input};
    uint64_t unused = 0;
    run.output = random_floats(&unused, node_size(run.out), NAN, NAN);
    return run;
}

/* Takes the graph. A failure leaves the output NaN. */
static void execute(NetworkRun *run, Graph *graph, const Kernels *kernels, bool exact, int threads,
                    const uint8_t *changed)
{
    const RowJob job = {
        .opaque = run, .read = read_row, .write = write_row, .changed = changed, .keep = keep_area};
    const Ports ports = {
        .inputs = {{.white = 1}}, .outputs = {{.white = 1}}, .input_count = 1, .output_count = 1};
    ThreadPool *pool;
    Program *program;
    if (pool_create(&pool, threads, NULL) < 0)
        exit(2);
    if (program_create(&program, graph, kernels, NULL) == VINFER_OK &&
        (exact || program_hasten(program, NULL, &ports, 8, NULL) == VINFER_OK)) {
        run->int16 = !strcmp(program_arithmetic(program), "int16");
        run->int8 = !strcmp(program_arithmetic(program), "int8");
        run->has_stages = program_has_stages(program);
        (void)program_run(program, pool, &job, 1, INT64_MAX, NULL);
    }
    graph_free(&graph);
    program_free(&program);
    pool_free(&pool);
}

static bool same_bits(const NetworkRun *a, const NetworkRun *b)
{
    return !memcmp((const char *)a->output, (const char *)b->output,
                   node_size(a->out) * sizeof(float));
}

const char *check_exact_networks(const Kernels *kernels, uint64_t *seed)
{
    const uint64_t network = random_bits(seed);
    Graph *graph = random_network(network);
    float *input = random_floats(seed, node_size(graph->nodes), 0, 1);
    float *expected = evaluate(graph, input);
    NetworkRun alone = start_run(graph, input), shared = start_run(graph, input);
    execute(&alone, random_network(network), kernels, true, 1, NULL);
    execute(&shared, random_network(network), kernels, true, random_int(seed, 2, 7), NULL);

    const char *fault = largest_error(alone.output, expected, node_size(alone.out)) > 5e-5
                            ? "differs from the naive evaluator"
                        : !same_bits(&alone, &shared) ? "depends on the number of threads"
                                                      : NULL;
    free(alone.output);
    free(shared.output);
    free(expected);
    free(input);
    graph_free(&graph);
    return fault;
}

/* Every sum is exact, so there is one right result, to the bit. */
const char *check_int8_networks(const Kernels *kernels, uint64_t *seed)
{
    const uint64_t network = random_bits(seed);
    Graph *graph = quantised_network(network);
    float *input = allocate(node_size(graph->nodes), sizeof *input);
    for (size_t i = 0; i < node_size(graph->nodes); i++) /* a fifth are at each limit */
        input[i] = (float)random_int(seed, -400, 400) / 2;
    NetworkRun expected = {.out = &graph->nodes[graph->node_count - 1],
                           .output = evaluate(graph, input)};
    NetworkRun run = start_run(graph, input);
    Kernels eager = *kernels;
    eager.int8_cost = -1000;
    execute(&run, quantised_network(network), &eager, true, 2, NULL);

    const char *fault = !run.int8 ? "left every layer in f32"
                        : largest_error(run.output, expected.output, node_size(run.out)) != 0
                            ? "differs from the naive evaluator"
                            : NULL;
    free(run.output);
    free(expected.output);
    free(input);
    graph_free(&graph);
    return fault;
}

const char *check_reuse(const Kernels *kernels, uint64_t *seed)
{
    const uint64_t network = random_bits(seed);
    Graph *graph = random_network(network);
    const Node *in = graph->nodes;
    float *input = random_floats(seed, node_size(in), 0, 1);
    NetworkRun before = start_run(graph, input), fresh = start_run(graph, input),
               reused = start_run(graph, input);
    execute(&before, random_network(network), kernels, false, 1, NULL);

    const int blocks_across = divide_up(in->width, CHANGE_BLOCK), changes = random_int(seed, 0, 3);
    uint8_t *changed = allocate(blocks_across, divide_up(in->height, CHANGE_BLOCK));
    for (int i = 0; i < changes; i++) {
        const int x = random_int(seed, 0, in->width - 1), y = random_int(seed, 0, in->height - 1);
        input[index_of(in, 0, y, x)] += 100;
        changed[y / CHANGE_BLOCK * blocks_across + x / CHANGE_BLOCK] = 1;
    }
    reused.previous = before.output;
    execute(&fresh, random_network(network), kernels, false, 1, NULL);
    execute(&reused, random_network(network), kernels, false, 3, changed);

    const char *fault = !same_bits(&fresh, &reused) ? "differs from a full run"
                        : !changes && !reused.has_stages &&
                                reused.kept != (size_t)reused.out->height * reused.out->width
                            ? "computed a picture that had not changed"
                            : NULL;
    free(before.output);
    free(fresh.output);
    free(reused.output);
    free(changed);
    free(input);
    graph_free(&graph);
    return fault;
}

/* As if int16 were fast here, so that it is tried wherever it exists. */
static Kernels eager_for_int16(const Kernels *kernels)
{
    Kernels eager = *kernels;
    eager.int16_cost = 0.5f;
    return eager;
}

static float code(float value)
{
    return value < 0 ? 0 : value > 1 ? 255 : rintf(value * 255);
}

/* On noise, a checkerboard and white, side by side. */
static const char *check_int16_network(const Kernels *kernels, uint64_t *seed,
                                       Graph *(*make)(uint64_t), double decibels)
{
    const uint64_t network = random_bits(seed);
    Graph *graph = make(network);
    const Node *in = graph->nodes;
    float *input = random_floats(seed, node_size(in), 0, 1);
    for (int y = 0; y < in->height; y++)
        for (int x = in->width / 3; x < in->width; x++)
            input[index_of(in, 0, y, x)] = x > in->width * 2 / 3 || (x + y) % 2 ? 1 : 0;

    const Kernels eager = eager_for_int16(kernels);
    NetworkRun exact = start_run(graph, input), fast = start_run(graph, input),
               alone = start_run(graph, input);
    execute(&exact, make(network), &eager, true, 1, NULL);
    execute(&fast, make(network), &eager, false, 3, NULL);
    execute(&alone, make(network), &eager, false, 1, NULL);
    double squares = 0;
    for (size_t i = 0; i < node_size(fast.out); i++)
        squares += pow(code(fast.output[i]) - code(exact.output[i]), 2);

    const bool close = 10 * log10(255.0 * 255 * (double)node_size(fast.out) / squares) >= decibels;
    const char *fault = !close                      ? "is too far from exact"
                        : !same_bits(&fast, &alone) ? "depends on the number of threads"
                        : exact.int16               ? "used int16 when exact"
                        : kernels->multiply[FORM_INT16] && !fast.int16 ? "left every layer in f32"
                                                                       : NULL;
    free(exact.output);
    free(fast.output);
    free(alone.output);
    free(input);
    graph_free(&graph);
    return fault;
}

const char *check_fast_networks(const Kernels *kernels, uint64_t *seed)
{
    return check_int16_network(kernels, seed, wide_network, 58);
}

const char *check_fallback(const Kernels *kernels, uint64_t *seed)
{
    return check_int16_network(kernels, seed, fragile_network, 55);
}

const char *check_packed_networks(const Kernels *kernels, uint64_t *seed)
{
    return check_int16_network(kernels, seed, bounded_network, 55);
}
