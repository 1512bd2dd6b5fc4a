/* The kernels other than the products. Outputs start as NaN, with room to show an overrun. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "checkasm.h"
#include "execute/cpu/kernels/winograd.h"

enum {
    CHANNELS = 4,
    MOST_BUNDLES = 3,
    STRIDE = MOST_BUNDLES * TILE_STRIDE,
    SIZE = (CHANNELS + 1) * STRIDE
};

/* The tested kernel writes outputs[0], and its twin outputs[1]. */
typedef struct Twins {
    const Kernels *kernels[2];
    float *outputs[2];
    float *input;
    int bundles;
} Twins;

static Twins make_twins(const Kernels *kernels, uint64_t *seed, float range)
{
    Twins twins = {.kernels = {kernels, &kernels_c}, .bundles = random_int(seed, 1, MOST_BUNDLES)};
    twins.input = random_floats(seed, SIZE, -range, range);
    twins.input[random_int(seed, 1, BUNDLE)] = NAN;
    for (int i = 0; i < 2; i++)
        twins.outputs[i] = random_floats(seed, SIZE, NAN, NAN);
    return twins;
}

static const char *end_twins(Twins *twins, bool alike)
{
    free(twins->outputs[0]);
    free(twins->outputs[1]);
    free(twins->input);
    return alike ? NULL : "differs from its twin";
}

static const char *compare_twins(Twins *twins, double tolerance)
{
    return end_twins(twins, largest_error(twins->outputs[0], twins->outputs[1], SIZE) <= tolerance);
}

static TileWindow window_on(float *data, int bundles)
{
    TileWindow window = {.stride = STRIDE};
    for (int i = 0; i < TILE_INPUT; i++) {
        window.rows[i] = data + i * TILE_INPUT * bundles * BUNDLE;
        window.columns[i] = i * bundles * BUNDLE;
    }
    return window;
}

const char *check_tiles(const Kernels *kernels, uint64_t *seed)
{
    Twins twins = make_twins(kernels, seed, 1);
    /* The twin multiplies by the zeros of its matrices, so a NaN would go further there. */
    for (int i = 1; i <= BUNDLE; i++)
        twins.input[i] = random_float(seed, -1, 1);
    const bool leaving = random_int(seed, 0, 2);
    const float slopes[CHANNELS] = {0, -0.5f, 1.5f, 1};
    const Finish finish = leaving ? random_finish(seed, kernels, slopes, CHANNELS) : (Finish){0};
    const bool has_sums = leaving && kernels->leave_sums && random_int(seed, 0, 1);
    const Matrices scales = {.units = (float[CHANNELS]){0x1p-31f, 0x1p-33f, 0x1p-32f, 0},
                             .bias = (float[CHANNELS]){0.25f, -0.5f, 0, 1}};
    for (int i = 0; has_sums && i < SIZE; i++)
        memcpy(twins.input + i, &(uint32_t){(uint32_t)random_bits(seed)}, sizeof(float));
    for (int i = 0; i < 2; i++) {
        const TileWindow window =
            window_on(leaving ? twins.outputs[i] : twins.input + 1, twins.bundles);
        const Tiles tiles = {leaving ? twins.input : twins.outputs[i], CHANNELS, twins.bundles};
        if (has_sums)
            twins.kernels[i]->leave_sums(&window, &tiles, &scales, finish);
        else if (leaving)
            twins.kernels[i]->leave_tiles(&window, &tiles, finish);
        else
            twins.kernels[i]->enter_tiles(&tiles, &window);
    }
    return end_twins(&twins, finished_alike(twins.outputs[0], twins.outputs[1], SIZE, finish));
}

/* The worst case for int16 is a whole tile at the limit, with the signs of one point's matrix. */
static int tile_value(uint64_t *seed, int point, int i, int j)
{
    if (point >= TILE_POINTS)
        return random_int(seed, -PACKED_LEVELS, PACKED_LEVELS);
    const float weight =
        winograd_enter[point / TILE_INPUT][i] * winograd_enter[point % TILE_INPUT][j];
    return weight < 0 ? -PACKED_LEVELS : PACKED_LEVELS;
}

/* The odd channels are the even ones negated, and `evens` gets those as floats. */
static void fill_packed_tiles(float *packed, float *evens, int bundles, uint64_t *seed)
{
    for (int c = 0; c < CHANNELS; c++) {
        for (int lane = 0; lane < bundles * BUNDLE; lane++) {
            const int point = random_int(seed, 0, 2 * TILE_POINTS);
            for (int pixel = 0; pixel < TILE_POINTS; pixel++) {
                const int value = tile_value(seed, point, pixel / TILE_INPUT, pixel % TILE_INPUT);
                const int at = c * STRIDE + pixel * bundles * BUNDLE + lane;
                packed[at] = pair_of(value, -value);
                evens[at] = (float)value;
            }
        }
    }
}

static bool is_near_f32(const float *packed, const float *exact)
{
    for (int at = 0; at < SIZE; at++) {
        if (isnan(exact[at]))
            continue;
        const int point = at % TILE_STRIDE / BUNDLE;
        const float expected = exact[at] * winograd_packed_gain[point / TILE_INPUT] *
                               winograd_packed_gain[point % TILE_INPUT];
        int16_t pair[2];
        memcpy(pair, packed + at, sizeof pair);
        if (fabsf(pair[0] - expected) > 5 || fabsf(pair[1] + expected) > 5)
            return false;
    }
    return true;
}

const char *check_enter_packed(const Kernels *kernels, uint64_t *seed)
{
    Twins twins = make_twins(kernels, seed, 1), f32 = make_twins(kernels, seed, 1);
    fill_packed_tiles(twins.input + 1, f32.input, twins.bundles, seed);
    const TileWindow window = window_on(twins.input + 1, twins.bundles);
    const TileWindow evens = window_on(f32.input, twins.bundles);
    for (int i = 0; i < 2; i++)
        twins.kernels[i]->enter_packed(&(Tiles){twins.outputs[i], CHANNELS, twins.bundles},
                                       &window);
    kernels_c.enter_tiles(&(Tiles){f32.outputs[0], CHANNELS, twins.bundles}, &evens);

    const bool near = is_near_f32(twins.outputs[0], f32.outputs[0]);
    (void)end_twins(&f32, near);
    const char *fault = end_twins(
        &twins, !memcmp((char *)twins.outputs[0], (char *)twins.outputs[1], SIZE * sizeof(float)));
    return near ? fault : "is far from f32";
}

const char *check_activate(const Kernels *kernels, uint64_t *seed)
{
    Twins twins = make_twins(kernels, seed, powf(10, random_float(seed, -1, 3)));
    float scale[CHANNELS] = {2, -0.5f, 1, 3}, bias[CHANNELS] = {0.25f, 0, -1, 2},
          slopes[CHANNELS] = {0, -0.5f, 1.5f, 1};
    Activation activation = {.function = random_int(seed, FUNCTION_NONE, FUNCTION_LAST),
                             .slopes = slopes,
                             .low = -0.25f};
    activation.scale = random_int(seed, 0, 2) ? NULL : scale;
    activation.bias = random_int(seed, 0, 2) ? NULL : bias;
    activation.high = random_int(seed, 0, 1) ? 2.5f : INFINITY;
    const bool rough = random_int(seed, 0, 1);
    for (int i = 0; i < 2; i++)
        twins.kernels[i]->activate((ChannelsOut){twins.outputs[i], STRIDE},
                                   (ChannelsIn){twins.input + 1, STRIDE}, CHANNELS, twins.bundles,
                                   &activation, rough);
    return compare_twins(&twins, rough ? 2e-4 : activation.function == FUNCTION_EXP ? 1e-5 : 1e-6);
}

const char *check_combine(const Kernels *kernels, uint64_t *seed)
{
    Twins twins = make_twins(kernels, seed, 10);
    const Binary binary = random_int(seed, BINARY_ADD, BINARY_MAX);
    for (int i = 0; i < 2; i++)
        twins.kernels[i]->combine((ChannelsOut){twins.outputs[i], STRIDE},
                                  (ChannelsIn){twins.input + 1, STRIDE},
                                  (ChannelsIn){twins.input, 0}, CHANNELS, twins.bundles, binary);
    return compare_twins(&twins, 0);
}

const char *check_shuffles(const Kernels *kernels, uint64_t *seed)
{
    Twins twins = make_twins(kernels, seed, 1);
    const int stride = PHASES * random_int(seed, 1, 4);
    const bool inverse = random_int(seed, 0, 1);
    for (int i = 0; i < 2; i++) {
        float *phases[PHASES];
        for (int s = 0; s < PHASES; s++)
            phases[s] = (inverse ? twins.outputs[i] : twins.input + 1) + s * STRIDE;
        if (inverse)
            twins.kernels[i]->deinterleave(phases, twins.input + 1, stride, twins.bundles);
        else
            twins.kernels[i]->interleave(twins.outputs[i] + 1, stride, (const float **)phases,
                                         twins.bundles);
    }
    return compare_twins(&twins, 0);
}
