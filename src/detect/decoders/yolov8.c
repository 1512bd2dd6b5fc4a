/* YOLOv8, 9, 11 and 12. For each candidate: centre and size in pixels, classes, and any extras. */
#include "detect/decoder.h"

/* Without metadata, the angle of a rotated box would pass for one more class: one that most
 * candidates of a blank picture have, each to a different degree, while they have no other. */
static bool last_class_is_an_angle(const Head *head, const Candidates *found)
{
    const int last = found->class_count - 1;
    if (!head->is_trial || head->hints->task || is_stated(head->hints, found->class_count) || !last)
        return false;
    int high = 0, others_high = 0, changes = 0;
    for (int i = 0; i < found->count; i++) {
        const float value = field_value(&found->classes, i, last);
        high += fabsf(value) > 0.05f;
        others_high += field_value(&found->classes, i, 0) > 0.05f;
        changes += i && value != field_value(&found->classes, i - 1, last);
    }
    return high > found->count / 4 && others_high < found->count / 8 && changes > found->count / 8;
}

static Fit fit_either(const Head *head, YoloTable *yolo, Candidates *found, VinferError *why)
{
    if (!only_table(head, &yolo->table))
        return FIT_NONE;
    const Fit by_shape = fit_yolo_table(head, yolo, found, why);
    if (by_shape && last_class_is_an_angle(head, found))
        return VINFER_FAIL(why, FIT_FORCED,
                           "its last class behaves as the angle of a rotated box does; if it is "
                           "one, set task=obb");
    return by_shape;
}

static Fit fit(const Head *head, Candidates *found, VinferError *why)
{
    return fit_either(head, &(YoloTable){.in_columns = true, .box_fields = 4, .per_cell = 1}, found,
                      why);
}

/* Many other kinds have a row for each candidate, so only the usual number of rows will do. */
static Fit fit_transposed(const Head *head, Candidates *found, VinferError *why)
{
    YoloTable yolo = {.box_fields = 4, .per_cell = 1};
    const Fit by_shape = fit_either(head, &yolo, found, why);
    if (by_shape && fills_pyramid(head, found->count, 1))
        return lower_fit(by_shape, fit_objectness(head, &yolo.table, false));
    return by_shape && is_stated(head->hints, found->class_count) ? FIT_FORCED : FIT_NONE;
}

const BoxDecoder yolov8_decoder = {&letterboxed_rgb, SUPPRESS_AT_IOU, .fit = fit};
const BoxDecoder yolov8_transposed_decoder = {&letterboxed_rgb, SUPPRESS_AT_IOU,
                                              .fit = fit_transposed};
