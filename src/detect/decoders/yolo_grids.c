/* YOLO 1 to 4: grids in which each cell holds a box for each anchor. The three kinds differ only in
 * the unit of their anchors and in their activation. */
#include "base/tensor.h"
#include "detect/decoder.h"

enum { BOX_FIELDS = 5 };

typedef struct AnchorGrid {
    int64_t width, height, anchors;
    bool channels_last;
} AnchorGrid;

/* Whether a tensor has `width` by `height` cells and a whole number of boxes in each. */
static bool has_cells(const Head *head, const VinferTensor *tensor, AnchorGrid *grid)
{
    const int64_t elements = (int64_t)tensor_elements(tensor);
    const int64_t fields = BOX_FIELDS + (int64_t)head->hints->classes;
    const int64_t cells = grid->width * grid->height;
    if (cells <= 0 || !elements || elements % cells || elements / cells % fields)
        return false;
    grid->anchors = elements / cells / fields;
    return true;
}

/* How far a grid's cells are from square. */
static double skew(const Head *head, const AnchorGrid *grid)
{
    return fabs(log((double)grid->width * head->height / ((double)grid->height * head->width)));
}

static bool grid_from_shape(const Head *head, const VinferTensor *tensor, AnchorGrid *grid)
{
    const int64_t *shape = tensor->shape;
    if (tensor->rank < 4 || tensor->rank > 5 || shape[0] != 1)
        return false;
    AnchorGrid first = {shape[3], shape[2], .channels_last = false};
    AnchorGrid last = {shape[2], shape[1], .channels_last = true};
    const bool first_fits = tensor->rank == 4 && has_cells(head, tensor, &first);
    const bool last_fits =
        has_cells(head, tensor, &last) &&
        (tensor->rank == 4 || (shape[3] == last.anchors && skew(head, &last) < 0.1));
    *grid = first_fits && (!last_fits || skew(head, &first) <= skew(head, &last)) ? first : last;
    return first_fits || last_fits;
}

/* The first kind's output is often flat. */
static bool grid_from_options(const Head *head, const VinferTensor *tensor, AnchorGrid *grid)
{
    const Hints *hints = head->hints;
    const bool shaped = grid_from_shape(head, tensor, grid);
    if (shaped && (!hints->cell_width || hints->cell_width == grid->width) &&
        (!hints->cell_height || hints->cell_height == grid->height))
        return true;
    *grid = (AnchorGrid){hints->cell_width, hints->cell_height, .channels_last = false};
    return has_cells(head, tensor, grid);
}

static bool find_grid(const Head *head, int output, bool one_grid, AnchorGrid *grid)
{
    return (one_grid ? grid_from_options : grid_from_shape)(head, &head->outputs[output], grid);
}

static Fit fit_grids(const Head *head, bool one_grid, VinferError *why)
{
    const Hints *hints = head->hints;
    if (one_grid && head->count != 1)
        return FIT_NONE;
    int64_t anchors = 0;
    for (int i = 0; i < head->count; i++) {
        AnchorGrid grid;
        if (!hints->classes || !hints->anchor_count) {
            /* Enough for model_type=auto to list this kind. */
            const VinferTensor *output = &head->outputs[i];
            if (output->rank != 4 || output->shape[1] <= BOX_FIELDS)
                return FIT_NONE;
        } else if (find_grid(head, i, one_grid, &grid)) {
            anchors += grid.anchors;
        } else if (one_grid) {
            return VINFER_FAIL(why, FIT_NONE, "check cell_w=%d, cell_h=%d and nb_classes=%d",
                               hints->cell_width, hints->cell_height, hints->classes);
        } else {
            return VINFER_FAIL(why, FIT_NONE, "check nb_classes=%d", hints->classes);
        }
    }
    if (anchors && anchors != hints->anchor_count)
        return VINFER_FAIL(why, FIT_NONE, "that takes %lld pairs of anchors, and `anchors` has %d",
                           (long long)anchors, hints->anchor_count);
    return FIT_POSSIBLE;
}

/* One anchor's boxes. */
typedef struct GridLayer {
    const float *values;
    ptrdiff_t cell_stride, field_stride;
    float anchor_width, anchor_height; /* in pixels */
    float (*activate)(float);
} GridLayer;

static int decode_layer(const Head *head, const AnchorGrid *grid, const GridLayer *layer,
                        float threshold, BoxList *boxes, VinferError *error)
{
    const ptrdiff_t step = layer->field_stride;
    for (int64_t cell = 0; cell < grid->width * grid->height; cell++) {
        const float *field = layer->values + cell * layer->cell_stride;
        const float objectness = layer->activate(field[4 * step]);
        /* Without a sigmoid, a class may exceed 1 and lift a low objectness. */
        if (objectness < (layer->activate == sigmoid ? threshold : 0))
            continue;
        const int best = best_class(field + BOX_FIELDS * step, head->hints->classes, step);
        const float score = objectness * layer->activate(field[(BOX_FIELDS + best) * step]);
        if (score < threshold)
            continue;
        const int64_t column = cell % grid->width, row = cell / grid->width;
        const float x = (column + layer->activate(field[0])) * head->width / grid->width;
        const float y = (row + layer->activate(field[step])) * head->height / grid->height;
        TRY(box_list_add(boxes,
                         box_around(x, y, expf(field[2 * step]) * layer->anchor_width,
                                    expf(field[3 * step]) * layer->anchor_height, score, best),
                         error));
    }
    return VINFER_OK;
}

static int decode_grids(const Head *head, bool one_grid, float (*activate)(float), float threshold,
                        BoxList *boxes, VinferError *error)
{
    const float *anchor = head->hints->anchors;
    const ptrdiff_t fields = BOX_FIELDS + (ptrdiff_t)head->hints->classes;
    for (int i = 0; i < head->count; i++) {
        AnchorGrid grid;
        if (!find_grid(head, i, one_grid, &grid))
            continue;
        const ptrdiff_t field_stride = grid.channels_last ? 1 : grid.width * grid.height;
        for (int a = 0; a < grid.anchors; a++, anchor += 2) {
            const GridLayer layer = {
                .values = (const float *)head->outputs[i].data + a * fields * field_stride,
                .cell_stride = grid.channels_last ? grid.anchors * fields : 1,
                .field_stride = field_stride,
                .anchor_width = anchor[0] * (one_grid ? (float)head->width / grid.width : 1),
                .anchor_height = anchor[1] * (one_grid ? (float)head->height / grid.height : 1),
                .activate = activate,
            };
            TRY(decode_layer(head, &grid, &layer, threshold, boxes, error));
        }
    }
    return VINFER_OK;
}

static float unchanged(float value)
{
    return value;
}

static Fit fit_one(const Head *head, Candidates *found, VinferError *why)
{
    found->class_count = head->hints->classes;
    return fit_grids(head, true, why);
}

static Fit fit_all(const Head *head, Candidates *found, VinferError *why)
{
    found->class_count = head->hints->classes;
    return fit_grids(head, false, why);
}

static int decode_yolo(const Head *head, const Candidates *found, float threshold, BoxList *boxes,
                       VinferError *error)
{
    (void)found;
    return decode_grids(head, true, unchanged, threshold, boxes, error);
}

static int decode_yolov3(const Head *head, const Candidates *found, float threshold, BoxList *boxes,
                         VinferError *error)
{
    (void)found;
    return decode_grids(head, false, unchanged, threshold, boxes, error);
}

static int decode_yolov4(const Head *head, const Candidates *found, float threshold, BoxList *boxes,
                         VinferError *error)
{
    (void)found;
    return decode_grids(head, false, sigmoid, threshold, boxes, error);
}

static const InputStyle input = {
    .framing = {.multiple = 32}, .bgr = true, .rgb_for_tensorflow = true};

const BoxDecoder yolo_decoder = {&input, SUPPRESS_AT_CONFIDENCE, .needs_anchors = true,
                                 .fit = fit_one, .decode = decode_yolo};
const BoxDecoder yolov3_decoder = {&input, SUPPRESS_AT_CONFIDENCE, .needs_anchors = true,
                                   .fit = fit_all, .decode = decode_yolov3};
const BoxDecoder yolov4_decoder = {&input, SUPPRESS_AT_CONFIDENCE, .needs_anchors = true,
                                   .fit = fit_all, .decode = decode_yolov4};
