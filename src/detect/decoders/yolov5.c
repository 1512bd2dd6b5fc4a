/* YOLOv5, 6 and 7. A row for each candidate: centre and size in pixels, objectness, classes. */
#include "detect/decoder.h"

static bool has_negative_sizes(const Candidates *found)
{
    for (int i = 0; i < found->count; i++)
        if (field_value(&found->box, i, 2) < 0 || field_value(&found->box, i, 3) < 0)
            return true;
    return false;
}

static bool objectness_is_always_one(const Candidates *found)
{
    for (int i = 0; i < found->count; i++)
        if (fabsf(field_value(&found->score, i, 0) - 1) > 0.01f)
            return false;
    return true;
}

static Fit fit(const Head *head, Candidates *found, VinferError *why)
{
    YoloTable yolo = {.box_fields = 5, .per_cell = 3};
    if (!only_table(head, &yolo.table))
        return FIT_NONE;
    const Fit by_shape = fit_yolo_table(head, &yolo, found, why);
    if (!by_shape || !fills_pyramid(head, found->count, 1))
        return by_shape;
    /* One row for each cell is YOLOX's shape too. YOLOv6 has it, with an objectness of 1. */
    if (head->is_trial && has_negative_sizes(found))
        return VINFER_FAIL(why, FIT_NONE, "its boxes are not in pixels");
    const bool is_yolov6 = !head->is_trial || objectness_is_always_one(found);
    return by_shape == FIT_POSSIBLE && is_yolov6 ? FIT_LIKELY : FIT_FORCED;
}

const BoxDecoder yolov5_decoder = {&letterboxed_rgb, SUPPRESS_AT_IOU, .fit = fit};
