#include "unit.h"

#include "detect/tracker.h"

static Box at(float x, float score)
{
    return box_around(x, 0.5f, 0.1f, 0.2f, score, 0);
}

/* Gives the track of the one box. */
static int64_t see(Tracker *tracker, Box box)
{
    assert_int_equal(tracker_update(tracker, &(BoxList){&box, .count = 1}, 0.5f, NULL), VINFER_OK);
    return box.track;
}

static void see_nothing(Tracker *tracker, int frames)
{
    for (int i = 0; i < frames; i++)
        assert_int_equal(tracker_update(tracker, &(BoxList){0}, 0.5f, NULL), VINFER_OK);
}

static void objects_that_cross_keep_their_ids(void **state)
{
    (void)state;
    Tracker tracker = {0};
    uint64_t seed = 1;
    for (int frame = 0; frame < 40; frame++) {
        const int first = frame ? random_int(&seed, 0, 1) : 0;
        Box boxes[2];
        boxes[first] = at(0.11f + 0.02f * frame + random_float(&seed, -0.003f, 0.003f), 0.9f);
        boxes[!first] = at(0.9f - 0.02f * frame + random_float(&seed, -0.003f, 0.003f), 0.9f);
        assert_int_equal(tracker_update(&tracker, &(BoxList){boxes, .count = 2}, 0.5f, NULL),
                         VINFER_OK);
        assert_int_equal(boxes[first].track, 1);
        assert_int_equal(boxes[!first].track, 2);
    }
    tracker_free(&tracker);
}

static void a_hidden_object_is_found_further_on(void **state)
{
    (void)state;
    Tracker tracker = {0};
    for (int frame = 0; frame < 10; frame++)
        see(&tracker, at(0.02f * frame, 0.9f));
    see_nothing(&tracker, 20);
    assert_int_equal(see(&tracker, at(0.6f, 0.9f)), 1);
    see_nothing(&tracker, 40);
    assert_int_equal(tracker.count, 0);
    assert_int_equal(see(&tracker, at(0.6f, 0.9f)), 2);
    tracker_free(&tracker);
}

static void doubtful_boxes_keep_a_track_but_start_none(void **state)
{
    (void)state;
    Tracker tracker = {0};
    assert_int_equal(see(&tracker, at(0.5f, 0.2f)), 0);
    assert_int_equal(see(&tracker, at(0.5f, 0.9f)), 1);
    for (int frame = 0; frame < 100; frame++)
        see(&tracker, at(0.5f, 0.2f));
    BoxList carried = {0};
    assert_int_equal(tracker_carry(&tracker, &carried, NULL), VINFER_OK);
    assert_int_equal(carried.count, 0);
    assert_int_equal(see(&tracker, at(0.5f, 0.9f)), 1);
    tracker_free(&tracker);
}

static void a_fast_object_and_a_changing_class_keep_their_id(void **state)
{
    (void)state;
    Tracker tracker = {0};
    for (int frame = 0; frame < 8; frame++)
        assert_int_equal(see(&tracker, at(0.11f * frame, 0.9f)), 1);
    Box other = at(0.88f, 0.9f);
    other.class_id = 5;
    assert_int_equal(see(&tracker, other), 1);
    tracker_free(&tracker);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(objects_that_cross_keep_their_ids),
        cmocka_unit_test(a_hidden_object_is_found_further_on),
        cmocka_unit_test(doubtful_boxes_keep_a_track_but_start_none),
        cmocka_unit_test(a_fast_object_and_a_changing_class_keep_their_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
