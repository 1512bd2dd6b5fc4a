/* Transformers, cut before their last step: for each query, logits, and a box as centre and size in
 * fractions. The first DETR has a softmax, whose last class means "no object". Its successors have
 * a sigmoid for each class. */
#include "base/tensor.h"
#include "detect/decoder.h"

/* COCO's own numbering, with its gaps. The families that use it take ImageNet's normalisation. */
enum { SPARSE_COCO_CLASSES = 91 };

static bool has_rfdetr_names(const Head *head)
{
    return output_named(head, "dets") && output_named(head, "labels");
}

static bool find_tables(const Head *head, Table *logits, Table *boxes)
{
    const bool rfdetr = has_rfdetr_names(head);
    const VinferTensor *first = output_named(head, rfdetr ? "labels" : "logits");
    const VinferTensor *second = output_named(head, rfdetr ? "dets" : "boxes");
    if (!first || !second) {
        if (head->count != 2)
            return false;
        const bool swapped = as_table(&head->outputs[1], boxes) && boxes->columns != 4;
        first = &head->outputs[swapped];
        second = &head->outputs[!swapped];
    }
    return as_table(first, logits) && as_table(second, boxes) && boxes->columns == 4 &&
           logits->rows == boxes->rows;
}

/* In a blank picture, nearly all of a softmax's queries choose "no object", and nearly all of the
 * sigmoids' logits are well below zero. */
static Fit weigh_logits(const Table *logits, ClassCoding coding)
{
    int choose_last = 0, all_low = 0;
    for (int i = 0; i < logits->rows; i++) {
        const float *row = logits->values + i * logits->columns;
        choose_last += softmax_of(row, logits->columns, logits->columns - 1) > 0.5f;
        all_low += row[best_class(row, logits->columns, 1)] < -0.5f;
    }
    const bool may_be_softmax = logits->columns > 1 && 2 * choose_last >= logits->rows;
    /* Among many sigmoids, the last would not stand out so. */
    const bool may_be_sigmoids =
        2 * all_low >= logits->rows && !(may_be_softmax && logits->columns > 10);
    return (coding == CLASS_SOFTMAX ? may_be_softmax : may_be_sigmoids) ? FIT_POSSIBLE : FIT_FORCED;
}

static Fit fit_logits(const Head *head, ClassCoding coding, Candidates *found, VinferError *why)
{
    const Hints *hints = head->hints;
    Table logits, boxes;
    if (!find_tables(head, &logits, &boxes))
        return FIT_NONE;
    *found = (Candidates){
        boxes.rows,
        row_field(&boxes, 0),
        .in_fractions = true,
        .classes = row_field(&logits, 0),
        .class_coding = coding,
        .class_count = class_count(hints, logits.columns - (coding == CLASS_SOFTMAX), why),
    };
    if (!found->class_count)
        return FIT_NONE;
    const VinferTensor *masks = output_named(head, "masks");
    if (masks && masks->rank == 4 && masks->shape[1] == boxes.rows && tensor_elements(masks) > 0 &&
        tensor_elements(masks) <= INT32_MAX)
        found->masks =
            (MaskPlanes){masks->data, boxes.rows, (int)masks->shape[3], (int)masks->shape[2]};

    if (head->is_trial && holds_probabilities(&logits))
        return VINFER_FAIL(why, FIT_FORCED, "its class values are not logits");
    if (is_stated(hints, found->class_count) || has_rfdetr_names(head))
        return FIT_LIKELY;
    return head->is_trial ? weigh_logits(&logits, coding) : FIT_POSSIBLE;
}

static Fit fit_detr(const Head *head, Candidates *found, VinferError *why)
{
    const Fit fit = fit_logits(head, CLASS_SOFTMAX, found, why);
    return has_rfdetr_names(head) ? lower_fit(fit, FIT_FORCED) : fit;
}

static bool is_rfdetr(const Head *head, const Candidates *found)
{
    return has_rfdetr_names(head) || found->class_count == SPARSE_COCO_CLASSES;
}

static Fit fit_rfdetr(const Head *head, Candidates *found, VinferError *why)
{
    const Fit fit = fit_logits(head, CLASS_SIGMOIDS, found, why);
    return is_rfdetr(head, found) ? fit : lower_fit(fit, FIT_FORCED);
}

static Fit fit_rtdetr(const Head *head, Candidates *found, VinferError *why)
{
    const Fit fit = fit_logits(head, CLASS_SIGMOIDS, found, why);
    return is_rfdetr(head, found) ? lower_fit(fit, FIT_FORCED) : fit;
}

#define IMAGENET_VALUES .mean = {123.675f, 116.28f, 103.53f}, .scale = {58.395f, 57.12f, 57.375f}

static const InputStyle detr_input = {
    .framing = {FITTING_STRETCH, .long_side = 1333, .short_side = 800},
    .antialias = true,
    IMAGENET_VALUES,
};

/* RF-DETR's sizes are multiples of 24, 32 or 56, and this is one of each. */
static const InputStyle rfdetr_input = {
    .framing = {FITTING_STRETCH, .long_side = 672, .square = true},
    IMAGENET_VALUES,
};

const BoxDecoder detr_decoder = {&detr_input, .fit = fit_detr};
const BoxDecoder rfdetr_decoder = {&rfdetr_input, .fit = fit_rfdetr};
const BoxDecoder rtdetr_logits_decoder = {&stretched_rgb, .fit = fit_rtdetr};
