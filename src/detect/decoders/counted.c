#include "detect/decoders/counted.h"

/* A name that merely ends the same, such as raw_detection_boxes, is some other tensor. */
static const VinferTensor *final_output(const Head *head, const char *word)
{
    for (int i = 0; i < head->count; i++) {
        const Head one = {.outputs = &head->outputs[i], .count = 1};
        if (output_named(&one, word) && !output_named(&one, "raw") && !output_named(&one, "multi"))
            return one.outputs;
    }
    return NULL;
}

bool describe_counted(const Head *head, const CountedOrder *order, Candidates *found)
{
    const VinferTensor *count = final_output(head, "num"), *boxes = final_output(head, "box");
    const VinferTensor *scores = final_output(head, "score");
    const VinferTensor *classes = final_output(head, "class");
    if (!count)
        count = final_output(head, "count");
    if (!count || !scores || !classes || !boxes) {
        if (!head->outputs || head->count != 4)
            return false;
        count = &head->outputs[order->count];
        boxes = &head->outputs[order->boxes];
        scores = &head->outputs[order->scores];
        classes = &head->outputs[order->classes];
    }
    Table table;
    Field used;
    if (!as_table(boxes, &table) || table.columns != 4 || !as_list(count, 1, &used) ||
        !as_list(scores, table.rows, &found->score) ||
        !as_list(classes, table.rows, &found->classes))
        return false;
    found->box = row_field(&table, 0);
    while (used.at && found->count < table.rows && (float)found->count < *used.at)
        found->count++;
    return true;
}
