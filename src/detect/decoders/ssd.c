/* Detectors that end in their own suppression, in the three forms that FFmpeg reads. */
#include "base/tensor.h"
#include "detect/decoder.h"

/* Each form is columns of a table, or tensors of their own. */
typedef struct Columns {
    int rows;
    const float *images; /* optional, with the stride of the boxes; a negative one ends the rows */
    const float *count;  /* optional */
    const float *boxes, *scores, *classes;
    int box_stride, score_stride, class_stride;
    bool y_first, in_pixels;
} Columns;

static const float *column(const Table *table, int index)
{
    return table->values ? table->values + index : NULL;
}

static bool one_table(const Head *head, Columns *columns)
{
    Table table;
    if (head->count != 1 || !as_table(head->outputs, &table) || table.columns != 7)
        return false;
    *columns = (Columns){
        .rows = table.rows,
        .images = column(&table, 0),
        .classes = column(&table, 1),
        .scores = column(&table, 2),
        .boxes = column(&table, 3),
        .box_stride = 7,
        .score_stride = 7,
        .class_stride = 7,
    };
    return true;
}

static bool boxes_and_classes(const Head *head, Columns *columns)
{
    for (int i = 0; i < 2 && head->count == 2; i++) {
        const VinferTensor *classes = &head->outputs[1 - i];
        Table table;
        if (!as_table(&head->outputs[i], &table) || table.columns != 5 ||
            tensor_elements(classes) != (size_t)table.rows)
            continue;
        *columns = (Columns){
            .rows = table.rows,
            .boxes = column(&table, 0),
            .scores = column(&table, 4),
            .classes = classes->data,
            .box_stride = 5,
            .score_stride = 5,
            .class_stride = 1,
            .in_pixels = true,
        };
        return true;
    }
    return false;
}

/* A name that merely ends the same, such as raw_detection_boxes, is some other tensor. */
static const VinferTensor *tensorflow_output(const Head *head, const char *word)
{
    for (int i = 0; i < head->count; i++) {
        const Head one = {.outputs = &head->outputs[i], .count = 1};
        if (output_named(&one, word) && !output_named(&one, "raw") && !output_named(&one, "multi"))
            return one.outputs;
    }
    return NULL;
}

static bool tensorflow_four(const Head *head, Columns *columns)
{
    const VinferTensor *count = tensorflow_output(head, "num");
    const VinferTensor *scores = tensorflow_output(head, "score");
    const VinferTensor *classes = tensorflow_output(head, "class");
    const VinferTensor *boxes = tensorflow_output(head, "box");
    if (!count)
        count = tensorflow_output(head, "count");
    if (!count || !scores || !classes || !boxes) {
        if (!head->outputs || head->count != 4)
            return false;
        count = &head->outputs[0];
        scores = &head->outputs[1];
        classes = &head->outputs[2];
        boxes = &head->outputs[3];
    }
    Table table;
    if (!as_table(boxes, &table) || table.columns != 4 || tensor_elements(count) != 1 ||
        tensor_elements(scores) != (size_t)table.rows ||
        tensor_elements(classes) != (size_t)table.rows)
        return false;
    *columns = (Columns){
        .rows = table.rows,
        .count = count->data,
        .boxes = table.values,
        .scores = scores->data,
        .classes = classes->data,
        .box_stride = 4,
        .score_stride = 1,
        .class_stride = 1,
        .y_first = true,
    };
    return true;
}

static bool find_columns(const Head *head, Columns *columns)
{
    return one_table(head, columns) || boxes_and_classes(head, columns) ||
           tensorflow_four(head, columns);
}

static Fit fit(const Head *head, VinferError *why)
{
    (void)why;
    Columns columns;
    if (!find_columns(head, &columns))
        return FIT_NONE;
    if (head->count > 1 || head->outputs->rank != 3)
        return FIT_LIKELY;
    /* [1,N,7] is also the shape of a YOLO with two classes, whose rows start with a position. */
    for (int i = 0; columns.images && i < columns.rows; i++)
        if (columns.images[i * columns.box_stride] > 0)
            return FIT_FORCED;
    return FIT_POSSIBLE;
}

static int decode(const Head *head, float threshold, BoxList *boxes, VinferError *error)
{
    Columns in;
    if (!find_columns(head, &in) || !in.boxes || !in.scores || !in.classes)
        return VINFER_OK; /* an empty tensor may have no data */
    for (int i = 0; i < in.rows; i++) {
        if ((in.count && !((float)i < *in.count)) ||
            (in.images && in.images[i * in.box_stride] < 0))
            break;
        const float *corners = in.boxes + i * in.box_stride;
        const int x = in.y_first, y = !in.y_first;
        const Box box = {corners[x],
                         corners[y],
                         corners[2 + x],
                         corners[2 + y],
                         .score = in.scores[i * in.score_stride],
                         .class_id = class_number(in.classes[i * in.class_stride])};
        if (box.score >= threshold)
            TRY(box_list_add(boxes, in.in_pixels ? box : box_in_pixels(head, box), error));
    }
    return VINFER_OK;
}

const Decoder ssd_decoder = {
    .expects = "[1,1,N,7]; or boxes [N,5] and classes [N]; or count [1], scores [1,N], classes "
               "[1,N] and boxes [1,N,4]",
    .input = {.bgr = true, .rgb_for_tensorflow = true},
    .fit = fit,
    .decode = decode,
};
