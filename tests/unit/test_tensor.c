/* Element conversion, and the dividing of a batch's outputs. */
#include "unit.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/tensor.h"
#include "execute/items.h"

static uint16_t to_half(float value)
{
    uint16_t half;
    elements_from_float(&half, VINFER_TYPE_F16, &value, 1);
    return half;
}

static float from_half(int bits)
{
    float value;
    elements_to_float(&value, &(uint16_t){bits}, VINFER_TYPE_F16, 1);
    return value;
}

static void every_half_survives_and_ties_go_to_even(void **state)
{
    (void)state;
    for (int bits = 0; bits < 0x7c00; bits++) {
        const int exponent = bits >> 10, mantissa = bits & 0x3ff;
        const float value =
            exponent ? ldexpf(1024 + mantissa, exponent - 25) : ldexpf(mantissa, -24);
        assert_true(from_half(bits) == value && from_half(bits | 0x8000) == -value);
        assert_int_equal(to_half(value), bits);
        assert_int_equal(to_half(-value), bits | 0x8000);

        const float middle = (value + (bits == 0x7bff ? 65536 : from_half(bits + 1))) / 2;
        assert_int_equal(to_half(middle), bits + (bits & 1));
        assert_int_equal(to_half(nextafterf(middle, 0)), bits);
        assert_int_equal(to_half(nextafterf(middle, INFINITY)), bits + 1);
    }
    assert_true(isinf(from_half(to_half(1e9f))) && isnan(from_half(to_half(NAN))));
}

static void integers_round_and_saturate(void **state)
{
    (void)state;
    const float values[] = {-1e30f, -0.6f, 0.4f, 127.6f, 254.6f, 1e30f, NAN};
    uint8_t bytes[COUNT_OF(values)];
    int64_t longs[COUNT_OF(values)];
    elements_from_float(bytes, VINFER_TYPE_U8, values, COUNT_OF(values));
    elements_from_float(longs, VINFER_TYPE_I64, values, COUNT_OF(values));
    assert_memory_equal(bytes, ((uint8_t[]){0, 0, 0, 128, 255, 255, 0}), sizeof bytes);
    assert_memory_equal(longs, ((int64_t[]){INT64_MIN, -1, 0, 128, 255, INT64_MAX, 0}),
                        sizeof longs);
}

static void detection_rows_go_to_their_own_image(void **state)
{
    (void)state;
    /* Image 1 has none, and the row after the end mark is stale. */
    float rows[6][7] = {{0, 10}, {2, 11}, {0, 12}, {0, 13}, {-1}, {1, 14}};
    const VinferTensor output = {"rows", VINFER_TYPE_F32, 4, {1, 1, 6, 7}, rows};
    Items items = {.output_count = 1};
    assert_int_equal(items_reserve(&items, 3, NULL), VINFER_OK);
    assert_true(items_can_divide(&items, &output, 3));
    assert_int_equal(items_divide(&items, 0, 3, &output, 3, false, NULL), VINFER_OK);

    const float expected[3][3][7] = {{{0, 10}, {0, 12}, {0, 13}}, {{-1}}, {{0, 11}, {-1}}};
    for (int i = 0; i < 3; i++) {
        assert_string_equal(tensor_shape_text(&items.tensors[i]).text,
                            i ? "[1,1,2,7]" : "[1,1,3,7]");
        assert_memory_equal(items.tensors[i].data, expected[i], tensor_bytes(&items.tensors[i]));
    }
    items_free(&items);
}

static void outputs_without_the_batch_are_not_divided(void **state)
{
    (void)state;
    const Items items = {.output_count = 1};
    const VinferTensor boxes = {"boxes", VINFER_TYPE_F32, 2, {100, 5}, NULL};
    assert_true(items_can_divide(&items, &boxes, 1));
    assert_false(items_can_divide(&items, &boxes, 4));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_half_survives_and_ties_go_to_even),
        cmocka_unit_test(integers_round_and_saturate),
        cmocka_unit_test(detection_rows_go_to_their_own_image),
        cmocka_unit_test(outputs_without_the_batch_are_not_divided),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
