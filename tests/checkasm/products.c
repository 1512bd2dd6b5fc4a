#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "checkasm.h"

/* A Product if there is one matrix, and otherwise a TileProduct. */
typedef struct Problem {
    Matrices shape;
    int bundles;
    Finish finish;
    float *weights, *bias; /* [count][outputs][depth] and [count][outputs] */
    float *inputs;         /* [depth][lanes], from the second float */
    float *packed;         /* the same, for FORM_PACKED */
} Problem;

typedef struct Prepared {
    Matrices f32, quantised;
    Product product;
    float *tiles; /* an aligned copy of the inputs */
} Prepared;

static size_t row_floats(const Problem *problem)
{
    return (size_t)problem->bundles * (problem->shape.count > 1 ? TILE_STRIDE : BUNDLE);
}

static Problem make_problem(uint64_t *seed, Matrices shape, int bundles)
{
    Problem problem = {.shape = shape, .bundles = bundles};
    problem.weights = random_floats(seed, (size_t)shape.count * shape.outputs * shape.depth, -1, 1);
    problem.bias = random_floats(seed, (size_t)shape.count * shape.outputs, -1, 1);
    problem.inputs = random_floats(seed, shape.depth * row_floats(&problem) + 1, -1, 1);
    return problem;
}

static Problem tile_problem(const Kernels *kernels, uint64_t *seed, int depth)
{
    const Matrices shape = {
        .count = TILE_POINTS, .outputs = random_int(seed, 1, 20), .depth = depth};
    return make_problem(seed, shape, random_int(seed, 1, kernels->block_bundles));
}

static Problem random_problem(const Kernels *kernels, uint64_t *seed)
{
    Matrices shape = {.count = 1, .depth = random_int(seed, 1, 70)};
    if (random_int(seed, 0, 4) == 0)
        return tile_problem(kernels, seed, shape.depth);
    shape.outputs = random_int(seed, 1, 20);
    Problem problem = make_problem(seed, shape, random_int(seed, 1, 7));
    problem.finish = random_finish(seed, kernels, problem.bias, shape.outputs);
    return problem;
}

static void free_problem(Problem *problem)
{
    free(problem->weights);
    free(problem->bias);
    free(problem->inputs);
    free(problem->packed);
}

/* What the rows of FORM_PACKED stand for is this much smaller than what they hold. */
static float gain_at(int point)
{
    return point % 3 ? 1 : 1.5f;
}

/* The output starts as NaN, with a guard row after it. */
static void prepare(Prepared *prepared, const Kernels *kernels, const Problem *problem,
                    WeightForm form)
{
    Matrices *matrices = &prepared->f32;
    *matrices = problem->shape;
    matrices->panel = kernels->panels[FORM_F32];
    if (!matrices_allocate(matrices))
        exit(2);
    for (int i = 0; i < matrices->count * matrices->outputs; i++) {
        matrices->bias[i] = problem->bias[i];
        for (int k = 0; k < matrices->depth; k++)
            matrices->weights[matrices_index(matrices, matrices->depth, i / matrices->outputs,
                                             i % matrices->outputs, k)] =
                problem->weights[i * matrices->depth + k];
    }
    float gains[TILE_POINTS];
    for (int point = 0; point < TILE_POINTS; point++)
        gains[point] = gain_at(point);
    prepared->quantised = (Matrices){0};
    if ((form == FORM_INT16 &&
         !matrices_to_int16(&prepared->quantised, matrices, kernels->panels[form])) ||
        (form == FORM_PACKED &&
         !matrices_to_packed(&prepared->quantised, matrices, kernels->panels[form], gains)))
        exit(2);

    const size_t stride = row_floats(problem);
    const float *inputs = (form == FORM_PACKED ? problem->packed : problem->inputs) + 1;
    const float **rows = allocate(matrices->depth, sizeof *rows);
    for (int k = 0; k < matrices->depth; k++)
        rows[k] = inputs + k * stride;
    const size_t bytes = matrices->depth * stride * sizeof *inputs;
    prepared->tiles = memcpy(allocate(bytes, 1), inputs, bytes);
    uint64_t unused = 0;
    prepared->product = (Product){
        .matrices = form == FORM_F32 ? matrices : &prepared->quantised,
        .rows = rows,
        .to = {random_floats(&unused, (matrices->outputs + 1) * stride, NAN, NAN),
               (ptrdiff_t)stride},
        .finish = problem->finish,
        .bundles = problem->bundles,
        .scratch = allocate(matrices->depth / 2 + 1, sizeof(float[QUANTISED_BUNDLES][BUNDLE])),
    };
}

static void free_prepared(Prepared *prepared)
{
    matrices_free(&prepared->f32);
    matrices_free(&prepared->quantised);
    free((void *)prepared->product.rows);
    free(prepared->product.to.data);
    free(prepared->product.scratch);
    free(prepared->tiles);
}

static void run_product(const Kernels *kernels, const Prepared *prepared)
{
    const Product *product = &prepared->product;
    const Matrices *matrices = product->matrices;
    const int channels = matrices->depth / (matrices->form == FORM_PACKED ? 2 : 1);
    if (matrices->count == 1)
        kernels->multiply[matrices->form](product);
    else
        kernels->multiply_tiles[matrices->form](
            &(TileProduct){matrices,
                           {product->to.data, matrices->outputs, product->bundles},
                           {prepared->tiles, channels, product->bundles},
                           product->scratch});
}

/* Turns the sums of FORM_PACKED into what FORM_F32 makes of the same rows. */
static void finish_sums(const Prepared *prepared)
{
    const Matrices *matrices = prepared->product.matrices;
    const ChannelsOut to = prepared->product.to;
    for (int n = 0; matrices->form == FORM_PACKED && n < matrices->outputs; n++) {
        for (int lane = 0; lane < to.stride; lane++) {
            const int point = lane % TILE_STRIDE / BUNDLE;
            float *result = to.data + n * to.stride + lane;
            int32_t sum;
            memcpy(&sum, result, sizeof sum);
            if (point < TILE_POINTS)
                *result = (float)sum * matrices->units[n] * gain_at(point) +
                          matrices->bias[point * matrices->outputs + n];
        }
    }
}

/* With no tolerance, the finish decides how close is enough. */
static bool agrees(const Problem *problem, const Kernels *kernels, WeightForm form,
                   WeightForm twin_form, double tolerance)
{
    Prepared tested, twin;
    prepare(&tested, kernels, problem, form);
    prepare(&twin, &kernels_c, problem, twin_form);
    run_product(kernels, &tested);
    run_product(&kernels_c, &twin);
    finish_sums(&tested);
    finish_sums(&twin);
    /* Past the packed channels, the room of the unpacked ones may hold anything. */
    const int rows =
        problem->finish.packing ? problem->shape.outputs / 2 : problem->shape.outputs + 1;
    const size_t count = rows * row_floats(problem);
    const float *actual = tested.product.to.data, *expected = twin.product.to.data;
    const bool alike = tolerance ? largest_error(actual, expected, count) <= tolerance
                                 : finished_alike(actual, expected, count, problem->finish);
    free_prepared(&tested);
    free_prepared(&twin);
    return alike;
}

/* Frees the problem. */
static const char *check_form(Problem *problem, const Kernels *kernels, WeightForm form)
{
    const bool like_twin = agrees(problem, kernels, form, form, 0);
    problem->finish.packing = 0;
    const bool near_f32 = agrees(problem, kernels, form, FORM_F32, 5e-3);
    free_problem(problem);
    return !like_twin ? "differs from its twin" : !near_f32 ? "is far from f32" : NULL;
}

/* A NaN must reach its own lane and no other. Packed results have no way to hold one. */
static void spoil_a_lane(Problem *problem, uint64_t *seed)
{
    if (!problem->finish.packing)
        problem->inputs[random_int(seed, 1, BUNDLE)] = NAN;
}

const char *check_multiply_f32(const Kernels *kernels, uint64_t *seed)
{
    Problem problem = random_problem(kernels, seed);
    spoil_a_lane(&problem, seed);
    return check_form(&problem, kernels, FORM_F32);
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
    Problem problem = random_problem(kernels, seed);
    if (random_int(seed, 0, 1))
        saturate(&problem, seed);
    spoil_a_lane(&problem, seed);
    return check_form(&problem, kernels, FORM_INT16);
}

/* In the worst case, which a third of the lanes are, every input is at the limit with the sign of
 * its weight for the first output. */
static void fill_packed(Problem *problem, uint64_t *seed)
{
    const int depth = problem->shape.depth;
    const size_t stride = row_floats(problem);
    problem->packed = allocate(depth * stride + 1, sizeof(float));
    for (int i = 0; i < problem->shape.count * problem->shape.outputs * depth; i++)
        problem->weights[i] /= INT16_MAX;
    for (size_t lane = 0; lane < stride; lane++) {
        const float *weights = problem->weights + lane % TILE_STRIDE / BUNDLE % TILE_POINTS *
                                                      problem->shape.outputs * depth;
        float *inputs = problem->inputs + 1 + lane;
        for (int k = 0; k < depth; k++)
            inputs[k * stride] = (float)(lane % 3         ? random_int(seed, INT16_MIN, INT16_MAX)
                                         : weights[k] < 0 ? INT16_MIN
                                                          : INT16_MAX);
        for (int k = 0; k < depth; k += 2)
            problem->packed[1 + lane + k / 2 * stride] =
                pair_of((int)inputs[k * stride], (int)inputs[(k + 1) * stride]);
    }
}

const char *check_multiply_packed(const Kernels *kernels, uint64_t *seed)
{
    Problem problem = tile_problem(kernels, seed, 2 * random_int(seed, 1, 35));
    fill_packed(&problem, seed);
    return check_form(&problem, kernels, FORM_PACKED);
}

static double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void print_peak(const Kernels *kernels)
{
    /* Whole panels on every instruction set. */
    enum { OUTPUTS = 24, DEPTH = 32, CALLS = 100 };
    uint64_t seed = 1;
    Problem problem =
        make_problem(&seed, (Matrices){.count = TILE_POINTS, .outputs = OUTPUTS, .depth = DEPTH},
                     kernels->block_bundles);
    fill_packed(&problem, &seed);
    for (int int16 = 0; int16 <= (kernels->enter_packed != NULL); int16++) {
        Prepared prepared;
        prepare(&prepared, kernels, &problem, int16 ? FORM_PACKED : FORM_F32);
        double best = INFINITY;
        for (int round = 0; round < 100; round++) {
            const double start = thread_seconds();
            for (int call = 0; call < CALLS; call++)
                run_product(kernels, &prepared);
            best = fmin(best, thread_seconds() - start);
        }
        printf("%s %.1f\n", int16 ? "int16" : "f32",
               1e-9 * CALLS * OUTPUTS * DEPTH * TILE_POINTS * problem.bundles * BUNDLE / best);
        free_prepared(&prepared);
    }
    free_problem(&problem);
}
