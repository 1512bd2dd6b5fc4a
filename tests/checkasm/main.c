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

static const struct {
    const char *name;
    Check check;
    int rounds;
} checks[] = {
    {"multiply_f32", check_multiply_f32, 150},
    {"multiply_int16", check_multiply_int16, 150},
    {"tiles", check_tiles, 20},
    {"activate", check_activate, 100},
    {"combine", check_combine, 40},
    {"shuffles", check_shuffles, 20},
    {"exact networks", check_exact_networks, 40},
    {"fast networks", check_fast_networks, 2},
    {"reuse", check_reuse, 20},
    {"fallback", check_fallback, 1},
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
            if (checks[i].check == check_multiply_int16 && !kernels->multiply_int16)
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
