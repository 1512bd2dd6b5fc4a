#include "detect/decoder.h"

#include <libavutil/avstring.h>

#include "base/numbers.h"
#include "base/tensor.h"

const InputStyle letterboxed_rgb = {
    .framing = {FITTING_CENTRE, .long_side = 640, .multiple = 32},
    .padding = 114,
    .scale = {255, 255, 255},
};

const InputStyle stretched_rgb = {
    .framing = {FITTING_STRETCH, .long_side = 640, .square = true},
    .antialias = true,
    .scale = {255, 255, 255},
};

bool as_table(const VinferTensor *tensor, Table *table)
{
    if (!tensor || tensor->rank < 2)
        return false;
    for (int i = 0; i < tensor->rank - 2; i++)
        if (tensor->shape[i] != 1)
            return false;
    const int64_t rows = tensor->shape[tensor->rank - 2], columns = tensor->shape[tensor->rank - 1];
    *table = (Table){tensor->data, (int)rows, (int)columns};
    return rows <= INT32_MAX && columns <= INT32_MAX && rows * columns <= INT32_MAX;
}

/* The planes that a segmentation YOLO mixes its masks from; NULL if it has none. */
static const VinferTensor *prototypes(const Head *head)
{
    const ModelTask task = head->hints->task;
    for (int i = 0; i < head->count && (task == TASK_AUTO || task == TASK_SEGMENT); i++) {
        const VinferTensor *output = &head->outputs[i];
        if (output->rank == 4 && output->shape[0] == 1 && tensor_elements(output) > 0 &&
            tensor_elements(output) <= INT32_MAX && head->count > 1 &&
            head->outputs[!i].rank == 3 && (task == TASK_SEGMENT || head->count == 2))
            return output;
    }
    return NULL;
}

bool only_table(const Head *head, Table *table)
{
    const VinferTensor *masks = prototypes(head);
    const int first = masks && masks == head->outputs;
    /* Older YOLOv5 exports also give the raw grids that the table is made from. */
    for (int i = first + 1; i < head->count && head->hints->task <= TASK_DETECT; i++)
        if (head->outputs[i].rank != 5 && &head->outputs[i] != masks)
            return false;
    return head->count > first && as_table(&head->outputs[first], table);
}

bool flat_table(const Head *head, Table *table)
{
    return head->count == 1 && head->outputs->rank == 2 && as_table(head->outputs, table) &&
           table->columns == 7;
}

Field row_field(const Table *table, int index)
{
    return (Field){table->values ? table->values + index : NULL, table->columns, 1};
}

Field column_field(const Table *table, int index)
{
    return (Field){table->values ? table->values + (ptrdiff_t)index * table->columns : NULL, 1,
                   table->columns};
}

bool as_list(const VinferTensor *tensor, int count, Field *field)
{
    if (!tensor || tensor_elements(tensor) != (size_t)count)
        return false;
    *field = (Field){tensor->data, 1, 0};
    return true;
}

const VinferTensor *output_named(const Head *head, const char *word)
{
    for (int i = 0; i < head->count; i++)
        if (head->outputs[i].name && av_stristr(head->outputs[i].name, word))
            return &head->outputs[i];
    return NULL;
}

bool holds_probabilities(const Table *table)
{
    for (int i = 0; i < table->rows * table->columns; i++)
        if (table->values[i] < 0 || table->values[i] > 1)
            return false;
    return true;
}

int pyramid_cells(const Head *head, int last_stride)
{
    int cells = 0;
    for (int stride = 8; stride <= last_stride; stride *= 2)
        cells += divide_up(head->width, stride) * divide_up(head->height, stride);
    return cells;
}

bool fills_pyramid(const Head *head, int count, int per_cell)
{
    /* Models for small objects have a grid of stride 4 too. */
    const int finest = divide_up(head->width, 4) * divide_up(head->height, 4);
    return count == per_cell * pyramid_cells(head, 32) ||
           count == per_cell * pyramid_cells(head, 64) ||
           count == per_cell * (finest + pyramid_cells(head, 32));
}

bool is_stated(const Hints *hints, int classes)
{
    return classes > 0 && (classes == hints->named_classes || classes == hints->classes);
}

int class_count(const Hints *hints, int available, VinferError *why)
{
    if (hints->classes && available > 0 && hints->classes != available)
        return VINFER_FAIL(why, 0, "that makes %d classes, not nb_classes=%d", available,
                           hints->classes);
    return max_int(available, 0);
}

bool describe_extras(const Head *head, Field extras, int count, Candidates *found)
{
    const Hints *hints = head->hints;
    const VinferTensor *masks = prototypes(head);
    if (masks) {
        found->mask_weights = extras;
        found->masks = (MaskPlanes){masks->data, count, (int)masks->shape[3], (int)masks->shape[2]};
        return count == masks->shape[1];
    }
    if (hints->task == TASK_POSE) {
        const int size = hints->keypoint_size ? hints->keypoint_size : count % 3 ? 2 : 3;
        found->keypoints = extras;
        found->keypoint_size = size;
        found->keypoint_count = count / size;
        return count % size == 0;
    }
    if (hints->task == TASK_OBB)
        found->angle = extras;
    /* The weights of masks are passed over if `output` has left their prototypes out. */
    return hints->task == TASK_SEGMENT || count == (hints->task == TASK_OBB);
}

/* How many of the `available` values after a candidate's box are not classes. */
static int extra_count(const Head *head, int available)
{
    const Hints *hints = head->hints;
    const VinferTensor *masks = prototypes(head);
    const int stated = hints->classes ? hints->classes : hints->named_classes;
    if (masks)
        return (int)masks->shape[1];
    if (hints->task == TASK_POSE && hints->keypoints)
        return hints->keypoints * hints->keypoint_size;
    if (hints->task != TASK_POSE && hints->task != TASK_SEGMENT)
        return hints->task == TASK_OBB;
    const int labelled = hints->labelled_classes < available ? hints->labelled_classes : 0;
    return max_int(available - (stated ? stated : max_int(labelled, 1)), 0);
}

static Fit judge_yolo_table(const Head *head, const YoloTable *yolo, const Candidates *found,
                            int fields, VinferError *why)
{
    const Hints *hints = head->hints;
    const bool usual = fills_pyramid(head, found->count, yolo->per_cell);
    const bool named = is_stated(hints, found->class_count);
    if (!usual && !named && fields > found->count &&
        (fills_pyramid(head, fields, 1) || fills_pyramid(head, fields, 3) ||
         fields == END_TO_END_ROWS))
        return VINFER_FAIL(why, FIT_NONE, "its last two dimensions are the other way round");
    /* Read with an objectness, the first class would hide every other. */
    const int expected = hints->named_classes ? hints->named_classes : COCO_CLASSES;
    if (!named && !(usual && yolo->per_cell > 1) && yolo->box_fields > 4 &&
        found->class_count + 1 == expected)
        return VINFER_FAIL(
            why, FIT_NONE,
            "that is a box and %d classes, with no objectness; if it has %d classes, "
            "set nb_classes=%d",
            expected, found->class_count, found->class_count);
    if (hints->end_to_end || hints->is_rtdetr || (hints->named_classes && !named))
        return FIT_FORCED;
    if (usual)
        return FIT_LIKELY;
    return named || fields <= found->count ? FIT_POSSIBLE : FIT_FORCED;
}

Fit fit_yolo_table(const Head *head, const YoloTable *yolo, Candidates *found, VinferError *why)
{
    const Table *table = &yolo->table;
    Field (*const field)(const Table *, int) = yolo->in_columns ? column_field : row_field;
    const int fields = yolo->in_columns ? table->rows : table->columns;
    const int extras = extra_count(head, fields - yolo->box_fields);
    found->class_count = class_count(head->hints, fields - yolo->box_fields - extras, why);
    if (!found->class_count || !describe_extras(head, field(table, fields - extras), extras, found))
        return FIT_NONE;
    found->count = yolo->in_columns ? table->columns : table->rows;
    found->box = field(table, 0);
    if (yolo->box_fields > 4)
        found->score = field(table, 4);
    found->classes = field(table, yolo->box_fields);
    found->class_coding = CLASS_SCORES;
    return judge_yolo_table(head, yolo, found, fields, why);
}

/* Behind an objectness, the classes say which it would be if there were an object, and so are high
 * in a blank picture too. Without one, they are all near zero there. */
static Fit weigh_objectness(const Table *table, bool has_objectness)
{
    double firsts = 0, bests = 0;
    int raised = 0;
    bool both_high = false;
    for (int i = 0; i < table->rows; i++) {
        const float *row = table->values + i * table->columns;
        const float best = row[5 + best_class(row + 5, table->columns - 5, 1)];
        firsts += row[4];
        bests += best;
        raised += best > 0.02f;
        both_high |= row[4] > 0.5f && best > 0.5f;
    }
    if (both_high || (2 * raised > table->rows && bests > 10 * firsts))
        return has_objectness ? FIT_LIKELY : FIT_FORCED;
    if (bests + firsts > 0 && 4 * raised < table->rows)
        return has_objectness ? FIT_FORCED : FIT_LIKELY;
    return FIT_POSSIBLE;
}

Fit fit_objectness(const Head *head, const Table *table, bool has_objectness)
{
    const Hints *hints = head->hints;
    const int fields = table->columns - 4 - extra_count(head, table->columns - 4);
    const int counts[] = {hints->classes, hints->named_classes, COCO_CLASSES};
    for (int i = 0; i < COUNT_OF(counts); i++)
        if (counts[i] && (counts[i] == fields || counts[i] == fields - 1))
            return counts[i] == fields - has_objectness ? FIT_LIKELY : FIT_FORCED;
    if (!head->is_trial || fields < 2)
        return FIT_LIKELY;
    const Fit by_values =
        fields == table->columns - 4 ? weigh_objectness(table, has_objectness) : FIT_POSSIBLE;
    return by_values == FIT_POSSIBLE && hints->labelled_classes == fields - has_objectness
               ? FIT_LIKELY
               : by_values;
}
