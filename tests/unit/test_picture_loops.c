/* Each instruction set's loops give the very bits of the portable ones, and write no further. */
#include <math.h>
#include <string.h>

#include "picture/loops/loops.h"
#include "unit.h"

enum { LONGEST = 140, ROOM = 2 * LONGEST + 16 };

typedef struct Inputs {
    uint8_t bytes[CUBIC_TAPS][ROOM];
    uint16_t words[CUBIC_TAPS][ROOM];
    float floats[3 * ROOM], weights[HALVING_TAPS];
} Inputs;

typedef struct Outputs {
    uint8_t bytes[ROOM];
    uint16_t words[ROOM];
    float floats[11][ROOM];
} Outputs;

static void run_all(const Loops *set, const Inputs *in, int count, Outputs *out)
{
    const Affine affine = {in->weights[0] * 900, in->weights[1]};
    const Mix mix = {{in->weights[0], in->weights[1], in->weights[2]}, in->weights[3], -1, 1};
    const uint8_t *bytes[] = {in->bytes[0], in->bytes[1], in->bytes[2], in->bytes[3]};
    const uint16_t *words[] = {in->words[0], in->words[1], in->words[2], in->words[3]};
    memset(out, 0x42, sizeof *out);
    assert_false(set->store_u8(out->bytes, in->floats, count, affine));
    assert_false(set->store_u16(out->words, in->floats, count, affine, 1023));
    set->load_u8(out->floats[0], bytes[0], count, affine);
    set->load_u16(out->floats[1], words[0], count, affine);
    assert_false(set->map(out->floats[2], in->floats, count, affine));
    memcpy(out->floats[3], in->floats, sizeof out->floats[3]);
    set->clip(out->floats[3], count, 0, 1);
    set->add(out->floats[4], in->floats, count, in->weights[0]);
    set->mix(out->floats[5], in->floats, ROOM, count, &mix);
    set->blend_u8(out->floats[6], bytes, count, in->weights);
    set->blend_u16(out->floats[7], words, count, in->weights);
    set->filter(out->floats[8], in->floats, count, in->weights);
    set->twice(out->floats[9], in->floats, in->floats + 1, count, in->weights);
    set->halve(out->floats[10], in->floats, count, in->weights);
}

static void every_set_matches_the_portable_one(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int count = 0; count <= LONGEST; count++) {
        Inputs in;
        for (int i = 0; i < CUBIC_TAPS * ROOM; i++)
            in.bytes[i / ROOM][i % ROOM] = in.words[i / ROOM][i % ROOM] = random_bits(&seed);
        for (int i = 0; i < 3 * ROOM; i++)
            in.floats[i] = random_float(&seed, -2, 2);
        for (int i = 0; i < HALVING_TAPS; i++)
            in.weights[i] = random_float(&seed, -1, 1);
        Outputs expected, got;
        run_all(&portable_loops, &in, count, &expected);
        assert_int_equal(expected.bytes[count], 0x42);
        for (int i = 0; loops_at(i); i++) {
            run_all(loops_at(i), &in, count, &got);
            assert_memory_equal(&got, &expected, sizeof got);
        }
    }
}

static void stores_round_and_clip(void **state)
{
    (void)state;
    const float values[] = {-INFINITY, -1e20f, -0.6f, 0.49f, 0.51f, 254.6f, 1e20f, INFINITY};
    const uint8_t codes[] = {0, 0, 0, 0, 1, 255, 255, 255};
    float row[LONGEST];
    uint8_t bytes[LONGEST];
    for (int x = 0; x < LONGEST; x++)
        row[x] = values[x % 8];
    for (int i = 0; loops_at(i); i++) {
        assert_false(loops_at(i)->store_u8(bytes, row, LONGEST, (Affine){1, 0}));
        for (int x = 0; x < LONGEST; x++)
            assert_int_equal(bytes[x], codes[x % 8]);
    }
}

static void nan_is_found_anywhere(void **state)
{
    (void)state;
    Outputs out;
    for (int i = 0; loops_at(i); i++)
        for (int x = 0; x < LONGEST; x++) {
            float row[LONGEST] = {0};
            row[x] = NAN;
            assert_true(loops_at(i)->store_u8(out.bytes, row, LONGEST, (Affine){1, 0}));
            assert_true(loops_at(i)->store_u16(out.words, row, LONGEST, (Affine){1, 0}, 1023));
            assert_true(loops_at(i)->map(out.floats[0], row, LONGEST, (Affine){1, 0}));
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_set_matches_the_portable_one),
        cmocka_unit_test(stores_round_and_clip),
        cmocka_unit_test(nan_is_found_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
