/* Suppression and matching, which use an index, against the plain ways that compare all pairs. */
#include "unit.h"

#include <math.h>

#include "detect/matching.h"
#include "detect/suppress.h"

enum { MOST = 300 };

static Box random_box(uint64_t *seed, float spread)
{
    const float x = random_float(seed, 0, spread), y = random_float(seed, 0, spread);
    const float width = random_float(seed, 5, 40), height = random_float(seed, 5, 40);
    return box_around(x, y, width, height, 1, random_int(seed, 0, 2));
}

static void suppression_keeps_what_no_better_box_covers(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 40; round++) {
        const int count = random_int(&seed, 0, MOST);
        const float spread = random_float(&seed, 10, 300), iou = random_float(&seed, 0, 0.9f);
        Box boxes[MOST], kept[MOST];
        int kept_count = 0;
        for (int i = 0; i < count; i++) {
            Box *box = &boxes[count - 1 - i];
            *box = random_box(&seed, spread);
            box->score = 1 - (float)i / MOST;
            bool covered = false;
            for (int k = 0; k < kept_count; k++)
                covered |= kept[k].class_id == box->class_id && box_overlap(&kept[k], box) > iou;
            if (!covered)
                kept[kept_count++] = *box;
        }
        BoxList list = {boxes, .count = count};
        assert_int_equal(suppress_overlaps(&list, iou, NULL), VINFER_OK);
        assert_int_equal(list.count, kept_count);
        for (int k = 0; k < kept_count; k++)
            assert_true(boxes[k].score == kept[k].score);
    }
}

static void rotated_boxes_are_compared_as_they_are_turned(void **state)
{
    (void)state;
    /* A thin box, one that crosses it inside the same upright box, and one nearly on top of it. */
    const float angles[] = {0.785f, -0.785f, 0.8f};
    Box boxes[3];
    for (int i = 0; i < 3; i++) {
        boxes[i] = box_around(50, 50, 60, 8, 0.9f - 0.1f * (float)i, 0);
        box_turn(&boxes[i], angles[i]);
    }
    BoxList list = {boxes, .count = 3};
    assert_int_equal(suppress_overlaps(&list, 0.45f, NULL), VINFER_OK);
    assert_int_equal(list.count, 2);
    assert_true(boxes[1].turned.angle == angles[1]);
}

static float affinity(const Expectation *expected, const Box *box, bool by_class)
{
    if (by_class && expected->predicted.class_id != box->class_id)
        return 0;
    return fmaxf(box_overlap(&expected->predicted, box),
                 box_overlap(&expected->last_seen, box) / 2);
}

/* In a greedy matching, no two would both rather have each other than what they got. */
static void matching_is_greedy(void **state)
{
    (void)state;
    const float least = 0.2f;
    uint64_t seed = 2;
    for (int round = 0; round < 40; round++) {
        const int tracks = random_int(&seed, 0, MOST), count = random_int(&seed, 0, MOST);
        const float spread = random_float(&seed, 100, 400);
        const bool by_class = round % 2;
        Expectation expected[MOST];
        Box boxes[MOST];
        float got[MOST] = {0};
        for (int t = 0; t < tracks; t++) {
            expected[t].predicted = random_box(&seed, spread);
            expected[t].last_seen = random_box(&seed, spread);
            expected[t].last_seen.class_id = expected[t].predicted.class_id;
        }
        for (int b = 0; b < count; b++)
            boxes[b] = random_box(&seed, spread);
        assert_int_equal(match_boxes(expected, tracks, boxes, count, by_class, least, NULL), 0);
        for (int t = 0; t < tracks; t++) {
            const int b = expected[t].match;
            if (b >= 0) {
                assert_true(got[b] == 0);
                got[b] = affinity(&expected[t], &boxes[b], by_class);
                assert_true(got[b] >= least);
            }
        }
        for (int t = 0; t < tracks; t++) {
            const float own = expected[t].match < 0 ? least : got[expected[t].match];
            for (int b = 0; b < count; b++)
                assert_true(affinity(&expected[t], &boxes[b], by_class) <= fmaxf(own, got[b]));
        }
    }
}

/* Comparing all pairs of these would take 2,500 million steps, and as many bytes twelve times. */
static void a_pile_of_equal_boxes_is_all_matched(void **state)
{
    (void)state;
    enum { PILE = 50000 };
    Expectation *expected = test_malloc(PILE * sizeof *expected);
    Box *boxes = test_malloc(PILE * sizeof *boxes);
    for (int i = 0; i < PILE; i++)
        boxes[i] = expected[i].predicted = expected[i].last_seen = box_around(9, 9, 8, 8, 1, 0);
    assert_int_equal(match_boxes(expected, PILE, boxes, PILE, true, 0.2f, NULL), VINFER_OK);
    for (int i = 0; i < PILE; i++)
        assert_int_equal(expected[i].match, i);
    test_free(expected);
    test_free(boxes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(suppression_keeps_what_no_better_box_covers),
        cmocka_unit_test(rotated_boxes_are_compared_as_they_are_turned),
        cmocka_unit_test(matching_is_greedy),
        cmocka_unit_test(a_pile_of_equal_boxes_is_all_matched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
