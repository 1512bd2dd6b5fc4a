/* What binding.h promises and no binding's own tests reach. */
#include <stdlib.h>
#include <string.h>

#include <vinfer/binding.h>

#include "filters/api/kept_results.h"
#include "unit.h"

enum { SIDE = 16, FRAMES = 6 };

static void json_is_unicode_whatever_a_label_holds(void **state)
{
    (void)state;
    VinferObject object = {"a\"\n\xff\xc3\xa9", 3, 0.99996f, 1, 2, 3, 4, .track = 7};
    VinferShape corners = {VINFER_SHAPE_CORNERS, 1, &(VinferPoint){-0.25f, 10.004f, 1}};
    AVFrame *frame = av_frame_alloc();
    assert_int_equal(vinfer_detections_write_shapes(frame, &(VinferDetections){"", &object, 1},
                                                    &(VinferShapes){&corners, 1}, NULL),
                     VINFER_OK);
    VinferDetections *detections;
    char *json;
    assert_int_equal(vinfer_detections_read(&detections, frame, NULL), VINFER_OK);
    assert_int_equal(vinfer_detections_json(&json, detections, NULL), VINFER_OK);
    assert_string_equal(json, "[{\"label\": \"a\\u0022\\u000a\\ufffd\xc3\xa9\", \"class\": 3, "
                              "\"score\": 1.0000, \"box\": [1, 2, 3, 4], \"track\": 7, "
                              "\"attributes\": [], \"corners\": [-0.25, 10.00]}]");
    free(json);
    vinfer_detections_free(&detections);
    av_frame_free(&frame);
}

static void formats_are_found_by_their_layout(void **state)
{
    (void)state;
    VinferLayout layout;
    assert_int_equal(vinfer_format_layout(&layout, "nv12", NULL), VINFER_OK);
    assert_true(layout.components[2].offset == 1 && layout.components[2].step == 2);
    assert_string_equal(vinfer_format_for(&layout), "yuv420p");
    layout.depth = 32;
    assert_null(vinfer_format_for(&layout));
    assert_int_equal(vinfer_format_layout(&layout, "p010", NULL), VINFER_ERROR_UNSUPPORTED);
    assert_int_equal(vinfer_format_layout(&layout, "none", NULL), VINFER_ERROR_UNSUPPORTED);
}

static void the_oldest_results_make_room(void **state)
{
    (void)state;
    static KeptResults kept = {.room = (int64_t)2 * SIDE * SIDE};
    for (int number = 0; number < 3; number++) {
        AVFrame *frame = av_frame_alloc();
        frame->format = AV_PIX_FMT_GRAY8;
        frame->width = frame->height = SIDE;
        frame->pts = number;
        kept_results_add(&kept, number, frame);
    }
    assert_null(kept_results_take(&kept, 0));
    AVFrame *frame = kept_results_take(&kept, 1);
    assert_true(frame && frame->pts == 1 && kept.count == 1);
    av_frame_free(&frame);
    kept_results_free(&kept);
    assert_int_equal(kept.bytes, 0);
}

/* Frame n is flat, at level 40 n. *opaque is the frame that cannot be had. */
static int fetch(void *opaque, int64_t frame, VinferImage *image, VinferError *error)
{
    (void)error;
    static uint8_t samples[SIDE * SIDE];
    memset(samples, 40 * (int)frame, sizeof samples);
    *image = (VinferImage){SIDE, SIDE, "gray", {samples}, .strides = {SIDE}};
    return frame == *(const int *)opaque ? -1 : VINFER_OK;
}

static int get(VinferClip *clip, int64_t result, int missing)
{
    VinferImage image;
    const VinferSpan span = vinfer_clip_announce(clip, result);
    const int status = vinfer_clip_get(clip, result, span, fetch, &missing, &image, NULL);
    if (status >= 0)
        assert_true(image.pts == result && abs(image.planes[0][0] - 40 * (int)result) < 10);
    vinfer_image_release(&image);
    return status;
}

static void a_clip_outlasts_a_failure(void **state)
{
    (void)state;
    VinferFilter *filter;
    VinferClip *clip;
    assert_int_equal(vinfer_filter_create_for_images(&filter, "sr", NULL), VINFER_OK);
    assert_int_equal(vinfer_filter_parse(filter, "model=fast:precision=exact", NULL), VINFER_OK);
    const VinferClipConfig config = {.frames = FRAMES};
    assert_int_equal(vinfer_clip_create(&clip, filter, &config, NULL), VINFER_ERROR_USAGE);
    assert_int_equal(vinfer_filter_open(filter, NULL), VINFER_OK);
    assert_int_equal(vinfer_clip_create(&clip, filter, &config, NULL), VINFER_OK);
    assert_int_equal(get(clip, 3, 3), VINFER_ERROR_IO);
    assert_int_equal(get(clip, -1, -1), VINFER_ERROR_USAGE);
    assert_int_equal(get(clip, FRAMES, -1), VINFER_ERROR_USAGE);
    for (int i = 0; i < 2 * FRAMES; i++)
        assert_int_equal(get(clip, (i + 3) % FRAMES, -1), VINFER_OK);
    vinfer_clip_free(&clip);
    vinfer_filter_free(&filter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_is_unicode_whatever_a_label_holds),
        cmocka_unit_test(formats_are_found_by_their_layout),
        cmocka_unit_test(the_oldest_results_make_room),
        cmocka_unit_test(a_clip_outlasts_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
