/* YOLOX. A row for each cell of three grids: a box, objectness, classes. The box is raw offsets and
 * logarithms of sizes, or, from an export with --decode_in_inference, centre and size in pixels. */
#include "base/numbers.h"
#include "detect/decoder.h"

enum { LAST_STRIDE = 32 };

/* No offset or logarithm is this large. */
static bool has_pixels(const Candidates *found)
{
    for (int i = 0; i < found->count; i++)
        for (int k = 0; k < 4; k++)
            if (field_value(&found->box, i, k) > 16)
                return true;
    return false;
}

static Fit fit_cells(const Head *head, YoloTable *yolo, Candidates *found, VinferError *why)
{
    *yolo = (YoloTable){.box_fields = 5, .per_cell = 1};
    if (!only_table(head, &yolo->table))
        return FIT_NONE;
    const int cells = pyramid_cells(head, LAST_STRIDE);
    if (yolo->table.rows != cells)
        return VINFER_FAIL(why, FIT_NONE, "N must be %d for an input of %dx%d", cells, head->width,
                           head->height);
    return fit_yolo_table(head, yolo, found, why);
}

static Fit fit_raw(const Head *head, Candidates *found, VinferError *why)
{
    YoloTable yolo;
    const Fit by_shape = fit_cells(head, &yolo, found, why);
    return by_shape && head->is_trial && has_pixels(found) ? FIT_NONE : by_shape;
}

static Fit fit_decoded(const Head *head, Candidates *found, VinferError *why)
{
    YoloTable yolo;
    const Fit by_shape = fit_cells(head, &yolo, found, why);
    if (!by_shape || (head->is_trial && !has_pixels(found)))
        return FIT_NONE;
    /* A blank picture has no objects. YOLOv6 says that it is full of them. */
    int objects = 0;
    for (int i = 0; head->is_trial && i < found->count; i++)
        objects += field_value(&found->score, i, 0) > 0.99f;
    return objects == found->count ? FIT_FORCED
                                   : lower_fit(by_shape, fit_objectness(head, &yolo.table, true));
}

static int decode_raw(const Head *head, const Candidates *found, float threshold, BoxList *boxes,
                      VinferError *error)
{
    int candidate = 0;
    for (int stride = 8; stride <= LAST_STRIDE; stride *= 2) {
        const int width = divide_up(head->width, stride);
        const int cells = width * divide_up(head->height, stride);
        for (int cell = 0; cell < cells; cell++, candidate++) {
            const float *row = found->box.at + candidate * found->box.step;
            if (row[4] < threshold)
                continue;
            const int best = best_class(row + 5, found->class_count, 1);
            const float score = row[4] * row[5 + best];
            if (!(score >= threshold))
                continue;
            Box box = box_from_cell(row, cell, width, stride, score, best);
            box.candidate = candidate;
            TRY(box_list_add(boxes, box, error));
        }
    }
    return VINFER_OK;
}

static const InputStyle input = {
    .framing = {FITTING_CORNER, .long_side = 640, .multiple = LAST_STRIDE},
    .bgr = true,
    .padding = 114,
};

const BoxDecoder yolox_decoder = {&input, SUPPRESS_AT_IOU, .fit = fit_raw, .decode = decode_raw};
const BoxDecoder yolox_decoded_decoder = {&input, SUPPRESS_AT_IOU, .fit = fit_decoded};
