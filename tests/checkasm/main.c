#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "checkasm.h"

void *allocate(size_t count, size_t size)
{
    const size_t bytes = (count * size / 64 + 1) * 64;
    void *memory = aligned_alloc(64, bytes);
    if (!memory)
        exit(2);
    return memset(memory, 0, bytes);
}

float *random_floats(uint64_t *seed, size_t count, float low, float high)
{
    float *values = allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = random_float(seed, low, high);
    return values;
}

double largest_error(const float *actual, const float *expected, size_t count)
{
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        if (actual[i] == expected[i] || (isnan(actual[i]) && isnan(expected[i])))
            continue;
        const double error = fabs((double)actual[i] - expected[i]) / (1 + fabsf(expected[i]));
        largest = isnan(error) ? INFINITY : fmax(largest, error);
    }
    return largest;
}

Finish random_finish(uint64_t *seed, const Kernels *kernels, const float *slopes, int channels)
{
    static const Function functions[] = {FUNCTION_NONE, FUNCTION_PRELU, FUNCTION_TANH,
                                         FUNCTION_CLIP, FUNCTION_CLIP};
    const int kind = random_int(seed, 0, COUNT_OF(functions) - 1);
    Finish finish = {functions[kind], kind == 4 ? NULL : slopes, .low = -0.5f, .high = 1};
    if (kind >= 2 && channels % 2 == 0 && kernels->enter_packed && random_int(seed, 0, 1))
        finish.packing = PACKED_LEVELS;
    return finish;
}

bool finished_alike(const float *actual, const float *expected, size_t count, Finish finish)
{
    if (!finish.packing)
        return largest_error(actual, expected, count) <=
               (finish.function == FUNCTION_TANH ? 1e-4 : 1e-5);
    for (size_t i = 0; i < count; i++) {
        int16_t a[2], b[2];
        memcpy(a, actual + i, sizeof a);
        memcpy(b, expected + i, sizeof b);
        if (abs(a[0] - b[0]) > 1 || abs(a[1] - b[1]) > 1)
            return false;
    }
    return true;
}

float pair_of(int even, int odd)
{
    const int16_t pair[] = {(int16_t)even, (int16_t)odd};
    float bits;
    memcpy(&bits, pair, sizeof bits);
    return bits;
}

static const struct {
    const char *name;
    Check check;
    int rounds;
    WeightForm form; /* that it needs */
} checks[] = {
    {"multiply_f32", check_multiply_f32, 150, FORM_F32},
    {"multiply_int16", check_multiply_int16, 150, FORM_INT16},
    {"multiply_packed", check_multiply_packed, 20, FORM_INT16},
    {"tiles", check_tiles, 60, FORM_F32},
    {"enter_packed", check_enter_packed, 20, FORM_INT16},
    {"activate", check_activate, 200, FORM_F32},
    {"combine", check_combine, 40, FORM_F32},
    {"shuffles", check_shuffles, 20, FORM_F32},
    {"exact networks", check_exact_networks, 60, FORM_F32},
    {"fast networks", check_fast_networks, 2, FORM_F32},
    {"packed networks", check_packed_networks, 10, FORM_INT16},
    {"int8 networks", check_int8_networks, 60, FORM_INT8},
    {"reuse", check_reuse, 20, FORM_F32},
    {"fallback", check_fallback, 1, FORM_F32},
};

/* usage: checkasm [--peak | ISA [SEED]] */
int main(int argc, char **argv)
{
    if (argc > 1 && !strcmp(argv[1], "--peak")) {
        print_peak(kernels_at(0));
        return 0;
    }
    int passed = 0, failed = 0;
    for (int set = 0; kernels_at(set); set++) {
        const Kernels *kernels = kernels_at(set);
        if (argc > 1 && strcmp(argv[1], kernels->name) != 0)
            continue;
        for (int i = 0; i < COUNT_OF(checks); i++) {
            if (!kernels->multiply[checks[i].form])
                continue;
            uint64_t seed = (argc > 2 ? strtoull(argv[2], NULL, 10) : 1) * 1000 + i;
            const char *fault = NULL;
            int round = 0;
            while (!fault && round++ < checks[i].rounds)
                fault = checks[i].check(kernels, &seed);
            if (fault)
                printf("%-7s %-15s FAILED in round %d: %s\n", kernels->name, checks[i].name, round,
                       fault);
            else
                printf("%-7s %-15s ok\n", kernels->name, checks[i].name);
            *(fault ? &failed : &passed) += 1;
        }
    }
    printf("checkasm: %d checks passed and %d failed\n", passed, failed);
    return failed != 0 || passed == 0;
}
