#include "unit.h"

#include <string.h>

#include <libavutil/detection_bbox.h>

#include <vinfer/vinfer.h>

#define TEN "éééééééééé"
static const char LONG[] = TEN TEN TEN TEN;

static AVDetectionBBox *box_of(const AVFrame *frame, unsigned index)
{
    const AVFrameSideData *side = av_frame_get_side_data(frame, AV_FRAME_DATA_DETECTION_BBOXES);
    return av_get_detection_bbox((const AVDetectionBBoxHeader *)side->data, index);
}

static VinferDetections *read_frame(const AVFrame *frame)
{
    VinferDetections *detections;
    assert_int_equal(vinfer_detections_read(&detections, frame, NULL), VINFER_OK);
    return detections;
}

static void extras_travel_with_the_boxes_and_edits_win(void **state)
{
    (void)state;
    VinferObject objects[] = {
        {LONG, 7, 0.123456f, 1, 2, 3, 4, INT64_C(1) << 40, 2, {{"a", 1, 0.5f}, {LONG, 2, 0.25f}}},
        {"cat", 3, 0.5f, .track = 2},
    };
    AVFrame *frame = av_frame_alloc(), *copy = av_frame_alloc();
    assert_int_equal(vinfer_detections_write(frame, &(VinferDetections){"m", objects, 2}, NULL), 0);
    assert_int_equal(av_frame_copy_props(copy, frame), 0);
    av_frame_free(&frame);
    assert_string_equal(box_of(copy, 0)->detect_label, TEN TEN TEN "é");
    box_of(copy, 0)->x = 100;
    memcpy(box_of(copy, 1)->detect_label, "dog", 4);

    VinferDetections *read = read_frame(copy);
    av_frame_free(&copy);
    const VinferObject *first = read->objects, *second = first + 1;
    assert_int_equal(read->count, 2);
    assert_string_equal(read->source, "m");
    assert_string_equal(first->label, LONG);
    assert_true(first->class_id == 7 && first->score == 0.123456f && first->x == 100);
    assert_true(first->height == 4 && first->track == objects->track &&
                first->attribute_count == 2);
    assert_string_equal(first->attributes[1].label, LONG);
    assert_int_equal(first->attributes[1].class_id, 2);
    assert_string_equal(second->label, "dog");
    assert_int_equal(second->class_id, -1);
    vinfer_detections_free(&read);
}

static void ffmpegs_own_boxes_are_read(void **state)
{
    (void)state;
    AVFrame *frame = av_frame_alloc();
    AVDetectionBBoxHeader *header = av_detection_bbox_create_side_data(frame, 1);
    *box_of(frame, 0) =
        (AVDetectionBBox){.w = 9, .detect_label = "face", .detect_confidence = {1, 4}};
    VinferDetections *read = read_frame(frame);
    assert_string_equal(read->objects->label, "face");
    assert_true(read->objects->class_id == -1 && read->objects->score == 0.25f);
    assert_true(read->objects->width == 9 && !read->objects->track);
    vinfer_detections_free(&read);

    header->nb_bboxes = 2;
    assert_int_equal(vinfer_detections_read(&read, frame, NULL), VINFER_ERROR_INVALID);
    av_frame_free(&frame);
}

static void a_wrong_object_changes_nothing_and_none_leave_no_side_data(void **state)
{
    (void)state;
    AVFrame *frame = av_frame_alloc();
    VinferDetections detections = {NULL, &(VinferObject){.label = "cat"}, 1};
    assert_int_equal(vinfer_detections_write(frame, &detections, NULL), VINFER_OK);
    detections.objects->attribute_count = VINFER_MAX_ATTRIBUTES + 1;
    assert_int_equal(vinfer_detections_write(frame, &detections, NULL), VINFER_ERROR_USAGE);
    assert_int_equal(frame->nb_side_data, 1);
    detections.count = 0;
    assert_int_equal(vinfer_detections_write(frame, &detections, NULL), VINFER_OK);
    assert_int_equal(frame->nb_side_data, 0);
    av_frame_free(&frame);
}

static void shapes_travel_too_and_follow_an_edited_box(void **state)
{
    (void)state;
    VinferObject objects[] = {{.label = "plain"},
                              {"cat", .x = 10, .y = 20, .width = 30, .height = 40}};
    VinferShape shapes[] = {{VINFER_SHAPE_KEYPOINTS, 1, (VinferPoint[]){{25, 30, 0.5f}}},
                            {VINFER_SHAPE_OUTLINE, 2, (VinferPoint[]){{10, 20, 1}, {40, 60, 1}}}};
    const VinferDetections detections = {"m", objects, 2};
    const VinferShapes all[] = {{0}, {shapes, 2}};
    AVFrame *frame = av_frame_alloc();
    assert_int_equal(vinfer_detections_write_shapes(frame, &detections, all, NULL), VINFER_OK);
    box_of(frame, 1)->x = 100;
    box_of(frame, 1)->h = 80;
    VinferDetections *read = read_frame(frame);
    const VinferShapes *got = vinfer_detections_shapes(read);
    assert_true(got[0].count == 0 && got[1].count == 2);
    assert_int_equal(got[1].items[1].kind, VINFER_SHAPE_OUTLINE);
    assert_memory_equal(got[1].items[0].points, (&(VinferPoint){115, 40, 0.5f}),
                        sizeof(VinferPoint));
    assert_memory_equal(got[1].items[1].points + 1, (&(VinferPoint){130, 100, 1}),
                        sizeof(VinferPoint));
    vinfer_detections_free(&read);

    shapes[0].count = 0;
    assert_int_equal(vinfer_detections_write_shapes(frame, &detections, all, NULL),
                     VINFER_ERROR_USAGE);
    av_frame_free(&frame);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(extras_travel_with_the_boxes_and_edits_win),
        cmocka_unit_test(shapes_travel_too_and_follow_an_edited_box),
        cmocka_unit_test(ffmpegs_own_boxes_are_read),
        cmocka_unit_test(a_wrong_object_changes_nothing_and_none_leave_no_side_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
