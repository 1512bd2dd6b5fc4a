/* The YuNet face detector: class, objectness, box and landmark tensors for each of three strides.
 */
#include <libavutil/common.h>

#include "base/numbers.h"
#include "detect/decoder.h"

enum { LEVELS = 3, FIRST_STRIDE = 8, LAST_STRIDE = 32, LANDMARKS = 5 };
enum { CLASS, OBJECTNESS, BOX, KEYPOINTS, PARTS };

/* By name, or else by its place among the twelve outputs. */
static bool find_part(const Head *head, int level, int part, Table *table)
{
    static const char *const names[PARTS] = {"cls", "obj", "bbox", "kps"};
    static const int columns[PARTS] = {1, 1, 4, 2 * LANDMARKS};
    const int stride = FIRST_STRIDE << level;
    char name[16];
    (void)snprintf(name, sizeof name, "%s_%d", names[part], stride);
    const VinferTensor *output = output_named(head, name);
    if (!output && head->count == PARTS * LEVELS)
        output = &head->outputs[part * LEVELS + level];
    return as_table(output, table) && table->columns == columns[part] &&
           table->rows == divide_up(head->width, stride) * divide_up(head->height, stride);
}

static Fit fit(const Head *head, Candidates *found, VinferError *why)
{
    (void)why;
    Table table;
    for (int level = 0; level < LEVELS; level++)
        for (int part = 0; part < KEYPOINTS; part++)
            if (!find_part(head, level, part, &table))
                return FIT_NONE;
    found->class_count = 1;
    return FIT_LIKELY;
}

static int decode(const Head *head, const Candidates *found, float threshold, BoxList *boxes,
                  VinferError *error)
{
    (void)found;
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
            if (!(score >= threshold))
                continue;
            Box box = box_from_cell(offsets.values + 4 * cell, cell, width, stride, score, 0);
            box.candidate = cell * LEVELS + level;
            TRY(box_list_add(boxes, box, error));
        }
    }
    return VINFER_OK;
}

/* The eyes, the nose and the corners of the mouth, as offsets from the box's cell. */
static int trace(const Head *head, const Candidates *found, const Box *box, ShapeList *shapes,
                 VinferError *error)
{
    (void)found;
    const int level = box->candidate % LEVELS, cell = box->candidate / LEVELS;
    const int stride = FIRST_STRIDE << level, width = divide_up(head->width, stride);
    const int column = cell % width, row = cell / width;
    Table table;
    if (!find_part(head, level, KEYPOINTS, &table))
        return VINFER_OK;
    VinferPoint *points = shape_list_add(shapes, VINFER_SHAPE_KEYPOINTS, LANDMARKS);
    if (!points)
        return OUT_OF_MEMORY(error);
    const float *offset = table.values + cell * table.columns;
    for (int i = 0; i < LANDMARKS; i++, offset += 2)
        points[i] = (VinferPoint){(offset[0] + column) * stride, (offset[1] + row) * stride, 1};
    return VINFER_OK;
}

static const InputStyle input = {.framing = {FITTING_PAD, .multiple = LAST_STRIDE}, .bgr = true};

const BoxDecoder yunet_decoder = {&input,     SUPPRESS_AT_IOU,  .only_label = "face",
                                  .fit = fit, .decode = decode, .trace = trace};
