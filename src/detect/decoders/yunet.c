/* The YuNet face detector: class, objectness and box tensors for each of three strides. */
#include <libavutil/common.h>

#include "base/numbers.h"
#include "detect/decoder.h"

enum { LEVELS = 3, FIRST_STRIDE = 8, LAST_STRIDE = 32 };
enum { CLASS, OBJECTNESS, BOX, PARTS };

/* By name, or else by its place among the twelve outputs. */
static bool find_part(const Head *head, int level, int part, Table *table)
{
    static const char *const names[PARTS] = {"cls", "obj", "bbox"};
    const int stride = FIRST_STRIDE << level;
    char name[16];
    (void)snprintf(name, sizeof name, "%s_%d", names[part], stride);
    const VinferTensor *output = output_named(head, name);
    if (!output && head->count == 4 * LEVELS)
        output = &head->outputs[part * LEVELS + level];
    return output && as_table(output, table) && table->columns == (part == BOX ? 4 : 1) &&
           table->rows == divide_up(head->width, stride) * divide_up(head->height, stride);
}

static Fit fit(const Head *head, VinferError *why)
{
    (void)why;
    Table table;
    for (int i = 0; i < LEVELS * PARTS; i++)
        if (!find_part(head, i / PARTS, i % PARTS, &table))
            return FIT_NONE;
    return FIT_LIKELY;
}

static int decode(const Head *head, float threshold, BoxList *boxes, VinferError *error)
{
    for (int level = 0; level < LEVELS; level++) {
        const int stride = FIRST_STRIDE << level, width = divide_up(head->width, stride);
        Table classes, objectness, offsets;
        if (!find_part(head, level, CLASS, &classes) ||
            !find_part(head, level, OBJECTNESS, &objectness) ||
            !find_part(head, level, BOX, &offsets))
            continue;
        for (int cell = 0; cell < offsets.rows; cell++) {
            const float score = sqrtf(av_clipf(classes.values[cell], 0, 1) *
                                      av_clipf(objectness.values[cell], 0, 1));
            if (score >= threshold)
                TRY(box_list_add(
                    boxes, box_from_cell(offsets.values + 4 * cell, cell, width, stride, score, 0),
                    error));
        }
    }
    return VINFER_OK;
}

const Decoder yunet_decoder = {
    .expects = "cls_S [1,N,1], obj_S [1,N,1] and bbox_S [1,N,4] for each stride S of 8, 16 and 32",
    .only_label = "face",
    .input = {.framing = {FITTING_PAD, .multiple = LAST_STRIDE}, .bgr = true},
    .suppression = SUPPRESS_AT_IOU,
    .fit = fit,
    .decode = decode,
};
