#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "checkasm.h"

typedef struct Problem {
    Matrices shape;
    int runs;
    Finish finish;
    float *weights, *bias; /* [count][outputs][depth] and [count][outputs] */
    float *inputs;         /* [depth][count][lanes], from the second float */
} Problem;

typedef struct Prepared {
    Matrices f32, int16;
    Product product;
} Prepared;

static size_t row_floats(const Problem *problem)
{
    return (size_t)problem->shape.count * problem->runs * RUN;
}

static Problem make_problem(uint64_t *seed, Matrices shape, int runs)
{
    Problem problem = {.shape = shape, .runs = runs};
    problem.weights = random_floats(seed, (size_t)shape.count * shape.outputs * shape.depth, -1, 1);
    problem.bias = random_floats(seed, (size_t)shape.count * shape.outputs, -1, 1);
    problem.inputs = random_floats(seed, shape.depth * row_floats(&problem) + 1, -1, 1);
    return problem;
}

static Problem random_problem(uint64_t *seed)
{
    Matrices shape = {.count = random_int(seed, 1, 3)};
    shape.outputs = random_int(seed, 1, 20);
    shape.depth = random_int(seed, 1, 70);
    Problem problem = make_problem(seed, shape, random_int(seed, 1, 7));
    problem.finish = random_finish(seed, problem.bias);
    return problem;
}

static void free_problem(Problem *problem)
{
    free(problem->weights);
    free(problem->bias);
    free(problem->inputs);
}

/* The output starts as NaN, with a guard row after it. */
static void prepare(Prepared *prepared, const Kernels *kernels, const Problem *problem, bool int16,
                    int misalign)
{
    Matrices *matrices = &prepared->f32;
    *matrices = problem->shape;
    matrices->panel = kernels->panel;
    if (!matrices_allocate(matrices))
        exit(2);
    for (int i = 0; i < matrices->count * matrices->outputs; i++) {
        matrices->bias[i] = problem->bias[i];
        for (int k = 0; k < matrices->depth; k++)
            matrices->weights[matrices_index(matrices, matrices->depth, i / matrices->outputs,
                                             i % matrices->outputs, k)] =
                problem->weights[i * matrices->depth + k];
    }
    if (!matrices_quantise(&prepared->int16, matrices))
        exit(2);

    const size_t stride = row_floats(problem);
    const float **rows = allocate(matrices->depth, sizeof *rows);
    for (int k = 0; k < matrices->depth; k++)
        rows[k] = problem->inputs + misalign + k * stride;
    uint64_t unused = 0;
    prepared->product = (Product){
        .matrices = int16 ? &prepared->int16 : matrices,
        .rows = rows,
        .to = {random_floats(&unused, (matrices->outputs + 1) * stride, NAN, NAN),
               (ptrdiff_t)stride},
        .run_stride = matrices->count * RUN,
        .finish = problem->finish,
        .runs = problem->runs,
        .scratch = allocate(matrices->depth / 2 + 1, sizeof(float[QUANTISED_RUNS][RUN])),
    };
}

static void free_prepared(Prepared *prepared)
{
    matrices_free(&prepared->f32);
    matrices_free(&prepared->int16);
    free((void *)prepared->product.rows);
    free(prepared->product.to.data);
    free(prepared->product.scratch);
}

static double difference(const Problem *problem, const Kernels *kernels, bool int16,
                         bool twin_int16)
{
    Prepared tested, twin;
    prepare(&tested, kernels, problem, int16, 1);
    prepare(&twin, &kernels_c, problem, twin_int16, 1);
    (int16 ? kernels->multiply_int16 : kernels->multiply_f32)(&tested.product);
    (twin_int16 ? kernels_c.multiply_int16 : kernels_c.multiply_f32)(&twin.product);
    const double error = largest_error(tested.product.to.data, twin.product.to.data,
                                       (problem->shape.outputs + 1) * row_floats(problem));
    free_prepared(&tested);
    free_prepared(&twin);
    return error;
}

const char *check_multiply_f32(const Kernels *kernels, uint64_t *seed)
{
    Problem problem = random_problem(seed);
    problem.inputs[random_int(seed, 1, RUN)] = NAN;
    const double error = difference(&problem, kernels, false, false);
    free_problem(&problem);
    return error < finish_tolerance(problem.finish) ? NULL : "differs from its twin";
}

/* The worst case for the int32 sums: every input parallel to the weights, over a range of sizes. */
static void saturate(Problem *problem, uint64_t *seed)
{
    const int depth = problem->shape.depth, large = random_int(seed, 1, depth);
    for (int i = 0; i < problem->shape.count * problem->shape.outputs * depth; i++)
        problem->weights[i] = i % depth < large ? 1 : 0;
    for (size_t lane = 0; lane < row_floats(problem); lane++) {
        const float value = random_float(seed, -1, 1) * powf(10, random_float(seed, -12, 12));
        for (int k = 0; k < depth; k++)
            problem->inputs[1 + k * row_floats(problem) + lane] = k < large ? value : 0;
    }
}

const char *check_multiply_int16(const Kernels *kernels, uint64_t *seed)
{
    Problem problem = random_problem(seed);
    if (random_int(seed, 0, 1))
        saturate(&problem, seed);
    problem.inputs[random_int(seed, 1, RUN)] = NAN;
    const double from_twin = difference(&problem, kernels, true, true);
    const double from_f32 = difference(&problem, kernels, true, false);
    free_problem(&problem);
    return from_twin > finish_tolerance(problem.finish) ? "differs from its twin"
           : from_f32 > 5e-3                            ? "is far from f32"
                                                        : NULL;
}

static double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void print_peak(const Kernels *kernels)
{
    /* Small enough for the nearest cache, and whole blocks on every instruction set. */
    enum { OUTPUTS = 24, DEPTH = 64, RUNS = 3, CALLS = 2000 };
    uint64_t seed = 1;
    Problem problem =
        make_problem(&seed, (Matrices){.count = 1, .outputs = OUTPUTS, .depth = DEPTH}, RUNS);
    for (int int16 = 0; int16 <= (kernels->multiply_int16 != NULL); int16++) {
        Prepared prepared;
        prepare(&prepared, kernels, &problem, int16, 0);
        double best = INFINITY;
        for (int round = 0; round < 100; round++) {
            const double start = thread_seconds();
            for (int call = 0; call < CALLS; call++)
                (int16 ? kernels->multiply_int16 : kernels->multiply_f32)(&prepared.product);
            best = fmin(best, thread_seconds() - start);
        }
        printf("%s %.1f\n", int16 ? "int16" : "f32",
               1e-9 * CALLS * OUTPUTS * DEPTH * RUNS * RUN / best);
        free_prepared(&prepared);
    }
    free_problem(&problem);
}
