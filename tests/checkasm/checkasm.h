/* Checks each instruction set's kernels against their C twins, and whole networks against a naive
 * evaluator. It needs only libc, so that it can be cross-compiled and run under an emulator. */
#pragma once

#include "../unit/random.h"
#include "execute/cpu/kernels/kernels.h"

/* Each gives NULL, or what went wrong. */
typedef const char *(*Check)(const Kernels *kernels, uint64_t *seed);

const char *check_multiply_f32(const Kernels *kernels, uint64_t *seed);
const char *check_multiply_int16(const Kernels *kernels, uint64_t *seed);
const char *check_multiply_packed(const Kernels *kernels, uint64_t *seed);
const char *check_tiles(const Kernels *kernels, uint64_t *seed);
const char *check_enter_packed(const Kernels *kernels, uint64_t *seed);
const char *check_activate(const Kernels *kernels, uint64_t *seed);
const char *check_combine(const Kernels *kernels, uint64_t *seed);
const char *check_shuffles(const Kernels *kernels, uint64_t *seed);

const char *check_exact_networks(const Kernels *kernels, uint64_t *seed);
const char *check_fast_networks(const Kernels *kernels, uint64_t *seed);
const char *check_packed_networks(const Kernels *kernels, uint64_t *seed);
const char *check_int8_networks(const Kernels *kernels, uint64_t *seed);
const char *check_reuse(const Kernels *kernels, uint64_t *seed);
const char *check_fallback(const Kernels *kernels, uint64_t *seed);

/* Prints each product kernel's best rate on one core, in G multiply-adds a second. */
void print_peak(const Kernels *kernels);

/* Zeroed and aligned; exits when memory runs out. */
void *allocate(size_t count, size_t size);
float *random_floats(uint64_t *seed, size_t count, float low, float high);

/* The largest difference, relative to 1 + |expected|. NaN matches NaN alone. */
double largest_error(const float *actual, const float *expected, size_t count);

Finish random_finish(uint64_t *seed, const Kernels *kernels, const float *slopes, int channels);

/* Whether two results of one finish are as close as its arithmetic allows. */
bool finished_alike(const float *actual, const float *expected, size_t count, Finish finish);

/* Two int16 in the place of a float. */
float pair_of(int even, int odd);

/* ---- Networks ---- */

/* The same seed gives the same network. */
Graph *random_network(uint64_t seed);

/* Layers wide enough for int16 to pay; and the same, with one layer that int16 would ruin. */
Graph *wide_network(uint64_t seed);
Graph *fragile_network(uint64_t seed);

/* Narrow 3x3 layers with bounded activations, so that int16 pays only if they are packed. */
Graph *bounded_network(uint64_t seed);

/* Rounded pictures and whole weights, whose sums f32 holds exactly. */
Graph *quantised_network(uint64_t seed);

/* Pictures are [channel][row][column]. The caller frees the output. */
float *evaluate(const Graph *graph, const float *input);

static inline size_t node_size(const Node *node)
{
    return (size_t)node->channels * node->height * node->width;
}
