/* RT-DETR, D-FINE and DEIM, exported with their last step, which picks the best queries. */
#include "detect/decoder.h"

/* The makers' own export: labels, corners and scores. The corners are scaled to the size that the
 * model is told. Without that input, they are in pixels of the picture input, or in fractions. */
static Fit fit_lists(const Head *head, Candidates *found)
{
    const VinferTensor *classes = output_named(head, "label"), *boxes = output_named(head, "box");
    const VinferTensor *scores = output_named(head, "score");
    if (!classes)
        classes = output_named(head, "class");
    const bool named = classes && boxes && scores;
    if (head->count != 3 && (!named || output_named(head, "num") || output_named(head, "count")))
        return FIT_NONE;
    Table table;
    if (!as_table(named ? boxes : &head->outputs[1], &table) || table.columns != 4 ||
        !as_list(named ? classes : &head->outputs[0], table.rows, &found->classes) ||
        !as_list(named ? scores : &head->outputs[2], table.rows, &found->score))
        return FIT_NONE;
    found->count = table.rows;
    found->box = row_field(&table, 0);
    found->box_coding = BOX_CORNERS;
    return named || head->hints->takes_size ? FIT_LIKELY : FIT_POSSIBLE;
}

static Fit fit_pixels(const Head *head, Candidates *found, VinferError *why)
{
    (void)why;
    return fit_lists(head, found);
}

static Fit fit_fractions(const Head *head, Candidates *found, VinferError *why)
{
    (void)why;
    found->in_fractions = true;
    return head->hints->takes_size ? FIT_NONE : fit_lists(head, found);
}

/* PaddleDetection's export: rows of class, score and corners in pixels, and then their number. */
static Fit fit_paddle(const Head *head, Candidates *found, VinferError *why)
{
    (void)why;
    Table table;
    Field number;
    if (!head->hints->takes_size || head->count > 2 || !as_table(head->outputs, &table) ||
        table.columns != 6 || (head->count == 2 && !as_list(&head->outputs[1], 1, &number)))
        return FIT_NONE;
    *found = (Candidates){table.rows, row_field(&table, 2), BOX_CORNERS,
                          .classes = row_field(&table, 0), .score = row_field(&table, 1)};
    return FIT_LIKELY;
}

/* Ultralytics' exports have a row for each query, which starts with centre and size in fractions.
 */
static Fit fit_rows(const Head *head, Table *table, Candidates *found)
{
    if (head->count != 1 || head->outputs->rank != 3 || !as_table(head->outputs, table) ||
        table->columns < 5)
        return FIT_NONE;
    *found = (Candidates){table->rows, row_field(table, 0), .in_fractions = true};
    if (head->hints->is_rtdetr)
        return FIT_LIKELY;
    /* A YOLO may have no objects to show for a blank picture, but a query always has a box. */
    bool has_boxes = !head->is_trial;
    for (int i = 0; i < table->rows && !has_boxes; i++)
        has_boxes = field_value(&found->box, i, 2) > 0;
    return has_boxes && table->rows == END_TO_END_ROWS ? FIT_LIKELY : FIT_FORCED;
}

/* The newer ones go on with a score and a class. */
static Fit fit_ranked(const Head *head, Candidates *found, VinferError *why)
{
    (void)why;
    Table table;
    const Fit fit = fit_rows(head, &table, found);
    if (!fit || table.columns != 6)
        return FIT_NONE;
    found->score = row_field(&table, 4);
    found->classes = row_field(&table, 5);
    /* With two classes, the older form has this shape too, but no whole numbers in this column. */
    for (int i = 0; head->is_trial && i < table.rows; i++)
        if (field_value(&found->classes, i, 0) != rintf(field_value(&found->classes, i, 0)))
            return FIT_NONE;
    return fit;
}

/* The older ones go on with a probability for each class. */
static Fit fit_scores(const Head *head, Candidates *found, VinferError *why)
{
    Table table;
    const Fit fit = fit_rows(head, &table, found);
    if (!fit || !(found->class_count = class_count(head->hints, table.columns - 4, why)))
        return FIT_NONE;
    found->classes = row_field(&table, 4);
    found->class_coding = CLASS_SCORES;
    const bool named_otherwise =
        head->hints->named_classes && !is_stated(head->hints, found->class_count);
    return named_otherwise ? FIT_FORCED : fit;
}

static const InputStyle ultralytics_input = {
    .framing = {FITTING_STRETCH, .long_side = 640, .square = true},
    .scale = {255, 255, 255},
};

const BoxDecoder rtdetr_pixels_decoder = {&stretched_rgb, .fit = fit_pixels};
const BoxDecoder rtdetr_fractions_decoder = {&stretched_rgb, .fit = fit_fractions};
const BoxDecoder rtdetr_paddle_decoder = {&stretched_rgb, .fit = fit_paddle};
const BoxDecoder rtdetr_ranked_decoder = {&ultralytics_input, .fit = fit_ranked};
const BoxDecoder rtdetr_scores_decoder = {&ultralytics_input, .fit = fit_scores};
