/* The public calls on plain images, with no header of FFmpeg's. */
#include <stdatomic.h>
#include <string.h>

#include <vinfer/vinfer.h>

#include "unit.h"

enum { WIDTH = 24, HEIGHT = 16, LEVEL = 90 };

static uint8_t samples[HEIGHT][WIDTH];

static VinferFilter *open_filter(void)
{
    VinferFilter *filter;
    assert_int_equal(vinfer_filter_create(&filter, "sr", NULL), VINFER_OK);
    assert_null(vinfer_filter_timing(filter));
    assert_int_equal(vinfer_filter_parse(filter, "model=fast:precision=exact", NULL), VINFER_OK);
    assert_int_equal(vinfer_filter_open(filter, NULL), VINFER_OK);
    return filter;
}

static VinferImage gray_image(int64_t pts)
{
    memset(samples, LEVEL, sizeof samples);
    return (VinferImage){WIDTH,   HEIGHT,     "gray",        {samples[0]},
                         {WIDTH}, .pts = pts, .time_num = 1, .time_den = 25};
}

static void receive_last(VinferFilter *filter, VinferImage *result)
{
    VinferImage none;
    assert_int_equal(vinfer_filter_send_image(filter, NULL, NULL), VINFER_OK);
    assert_int_equal(vinfer_filter_receive_image(filter, result, NULL), VINFER_OK);
    assert_int_equal(vinfer_filter_receive_image(filter, &none, NULL), VINFER_EOF);
}

static void tells_the_output_before_any_image(void **state)
{
    (void)state;
    VinferFilter *filter = open_filter();
    const VinferOutput *output;
    const VinferImage like = {101, 50, .format = "nv12"};
    assert_int_equal(vinfer_filter_configure(filter, &like, &output, NULL), VINFER_OK);
    assert_true(output->width == 202 && output->height == 100);
    assert_string_equal(output->format, "nv12");
    assert_string_equal(output->decisions, "");
    const VinferTiming *timing = vinfer_filter_timing(filter);
    assert_true(timing->factor == 1 && !timing->frames_before && !timing->frames_after);
    const VinferSignature *signature;
    assert_int_equal(vinfer_filter_signature(filter, &signature, NULL), VINFER_OK);
    assert_true(signature->scale[0] == 2 && signature->channels == 1 && signature->reach > 0);
    vinfer_filter_free(&filter);
}

static void copies_an_image_that_is_not_lent(void **state)
{
    (void)state;
    VinferFilter *filter = open_filter();
    VinferImage image = gray_image(7), result;
    image.planes[0] = samples[HEIGHT - 1]; /* bottom up */
    image.strides[0] = -WIDTH;
    image.user = &image;
    assert_int_equal(vinfer_filter_send_image(filter, &image, NULL), VINFER_OK);
    memset(samples, 0, sizeof samples);
    receive_last(filter, &result);
    vinfer_filter_free(&filter);

    assert_true(result.width == 2 * WIDTH && result.pts == 7 && result.time_den == 25);
    assert_ptr_equal(result.user, &image);
    assert_in_range(result.planes[0][5 * result.strides[0] + 5], LEVEL - 1, LEVEL + 1);
    assert_non_null(vinfer_image_frame(&result));
    vinfer_image_release(&result);
    assert_null(result.planes[0]);
}

static void count_release(void *owner)
{
    atomic_fetch_add((atomic_int *)owner, 1);
}

static void gives_back_each_image_that_it_took(void **state)
{
    (void)state;
    VinferFilter *filter = open_filter();
    atomic_int released = 0;
    VinferImage image = gray_image(0);
    image.release = count_release;
    image.owner = &released;
    int taken = 0;
    while (vinfer_filter_send_image(filter, &image, NULL) == VINFER_OK)
        taken++;
    assert_true(taken > 0 && atomic_load(&released) == 0);
    vinfer_filter_free(&filter);
    assert_int_equal(atomic_load(&released), taken);
}

static void starts_again_after_a_reset(void **state)
{
    (void)state;
    VinferFilter *filter = open_filter();
    VinferImage image = gray_image(1), result;
    for (int round = 0; round < 2; round++) { /* in the middle of a stream, and after its end */
        assert_int_equal(vinfer_filter_send_image(filter, &image, NULL),
                         round ? VINFER_EOF : VINFER_OK);
        assert_int_equal(vinfer_filter_reset(filter, NULL), VINFER_OK);
        image.pts++;
        assert_int_equal(vinfer_filter_send_image(filter, &image, NULL), VINFER_OK);
        receive_last(filter, &result);
        assert_int_equal(result.pts, image.pts);
        vinfer_image_release(&result);
    }
    vinfer_filter_free(&filter);
}

static void refuses(VinferFilter *filter, VinferImage image, const char *words)
{
    VinferError error;
    assert_int_equal(vinfer_filter_send_image(filter, &image, &error), VINFER_ERROR_USAGE);
    assert_non_null(strstr(error.message, words));
    assert_int_equal(vinfer_filter_reset(filter, NULL), VINFER_OK);
}

static void refuses_images_that_are_not_whole(void **state)
{
    (void)state;
    VinferFilter *filter = open_filter();
    refuses(filter, (VinferImage){8, 8, "yuv420p", {samples[0], samples[0]}, .strides = {8, 4, 4}},
            "plane 2");
    refuses(filter, (VinferImage){8, 8, "pal8", {samples[0]}, .strides = {8}}, "plane 1");
    refuses(filter, (VinferImage){8, 8, "rgb24", {samples[0]}, .strides = {8}}, "takes 24");
    refuses(filter, (VinferImage){8, 8, "yuv", {samples[0]}, .strides = {8}}, "yuv420p");
    refuses(filter, (VinferImage){0, 8, "gray", {samples[0]}, .strides = {8}}, "needs a size");
    vinfer_filter_free(&filter);
}

static void refuses_null_names(void **state)
{
    (void)state;
    VinferFilter *filter;
    VinferInspection *inspection;
    VinferRuntimeInfo info;
    assert_int_equal(vinfer_filter_create(&filter, NULL, NULL), VINFER_ERROR_USAGE);
    assert_int_equal(vinfer_filter_create(&filter, "sr", NULL), VINFER_OK);
    assert_int_equal(vinfer_filter_set(filter, NULL, "1", NULL), VINFER_ERROR_USAGE);
    assert_int_equal(vinfer_filter_set_binary(filter, NULL, "1", 1, NULL), VINFER_ERROR_USAGE);
    assert_int_equal(vinfer_filter_set(filter, "model", NULL, NULL), VINFER_OK);
    assert_int_equal(vinfer_filter_open(NULL, NULL), VINFER_ERROR_USAGE);
    assert_int_equal(vinfer_filter_send(NULL, NULL, NULL), VINFER_ERROR_USAGE);
    assert_int_equal(vinfer_inspect(&inspection, NULL, NULL), VINFER_ERROR_USAGE);
    assert_int_equal(vinfer_backend_probe(NULL, &info, NULL), VINFER_ERROR_USAGE);
    assert_false(vinfer_backend_reads(NULL, "ONNX"));
    vinfer_filter_free(&filter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tells_the_output_before_any_image),
        cmocka_unit_test(copies_an_image_that_is_not_lent),
        cmocka_unit_test(gives_back_each_image_that_it_took),
        cmocka_unit_test(starts_again_after_a_reset),
        cmocka_unit_test(refuses_images_that_are_not_whole),
        cmocka_unit_test(refuses_null_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
