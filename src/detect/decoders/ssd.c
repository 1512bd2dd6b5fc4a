/* Detectors that end in their own suppression, in the three forms that FFmpeg reads. */
#include "detect/decoders/counted.h"

/* Rows of picture, class, score, and corners in fractions. A negative picture ends them. */
static Fit fit_table(const Head *head, Candidates *found, VinferError *why)
{
    (void)why;
    Table table;
    if (head->count != 1 || !as_table(head->outputs, &table) || table.columns != 7)
        return FIT_NONE;
    *found = (Candidates){0,
                          row_field(&table, 3),
                          BOX_CORNERS,
                          .in_fractions = true,
                          .classes = row_field(&table, 1),
                          .score = row_field(&table, 2)};
    const Field pictures = row_field(&table, 0);
    bool is_first_picture = true;
    for (; pictures.at && found->count < table.rows; found->count++) {
        const float picture = field_value(&pictures, found->count, 0);
        if (picture < 0)
            break;
        is_first_picture &= picture == 0;
    }
    if (head->outputs->rank > 3)
        return FIT_LIKELY;
    /* This is also the shape of a YOLO with two classes, whose rows start with a position. */
    return is_first_picture ? FIT_POSSIBLE : FIT_FORCED;
}

/* Rows of corners in pixels and a score, and a list of classes. */
static Fit fit_pair(const Head *head, Candidates *found, VinferError *why)
{
    (void)why;
    for (int i = 0; i < 2 && head->count == 2; i++) {
        Table table;
        Field classes;
        if (!as_table(&head->outputs[i], &table) || table.columns != 5 ||
            !as_list(&head->outputs[!i], table.rows, &classes))
            continue;
        *found = (Candidates){table.rows, row_field(&table, 0), BOX_CORNERS, .classes = classes,
                              .score = row_field(&table, 4)};
        return FIT_LIKELY;
    }
    return FIT_NONE;
}

static Fit fit_tensorflow(const Head *head, Candidates *found, VinferError *why)
{
    (void)why;
    static const CountedOrder order = {.count = 0, .scores = 1, .classes = 2, .boxes = 3};
    if (!describe_counted(head, &order, found))
        return FIT_NONE;
    found->box_coding = BOX_CORNERS_Y_FIRST;
    found->in_fractions = true;
    return has_yolonas_names(head) ? FIT_FORCED : FIT_LIKELY;
}

static const InputStyle input = {.bgr = true, .rgb_for_tensorflow = true};

const BoxDecoder ssd_table_decoder = {&input, .fit = fit_table};
const BoxDecoder ssd_pair_decoder = {&input, .fit = fit_pair};
const BoxDecoder ssd_tensorflow_decoder = {&input, .fit = fit_tensorflow};
