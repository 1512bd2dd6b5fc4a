#include "execute/cpu/plan/quantised.h"

#include <math.h>
#include <stdlib.h>

#include "model/graph/builder.h"

enum {
    BYTE_RANGE = 255,     /* also of a weight: an unsigned one less its zero point */
    MAX_FILTER = 1 << 14, /* so that no sum leaves int32 */
    MAX_LOOK_BACK = 6,    /* nodes between the rounding and the convolution */
};

/* ---- Recognising ---- */

/* The values of a picture are `step` times whole numbers from `low` to `high`. */
typedef struct WholeRange {
    float step, low, high;
} WholeRange;

static bool is_plain_scaling(const Node *node)
{
    const Activation *activation = &node->activation;
    bool is_plain = activation->function == FUNCTION_NONE && activation->scale &&
                    isnormal(activation->scale[0]);
    for (int c = 0; is_plain && c < node->channels; c++)
        is_plain = activation->scale[c] == activation->scale[0] &&
                   (!activation->bias || activation->bias[c] == 0);
    return is_plain;
}

/* The range always takes in zero, which padding may add. */
static bool find_range(const Graph *graph, const Node *node, int look_back, WholeRange *range)
{
    if (node->op == OP_ACTIVATION && node->activation.function == FUNCTION_ROUND) {
        *range = (WholeRange){1, fminf(rintf(node->activation.low), 0),
                              fmaxf(rintf(node->activation.high), 0)};
        return true;
    }
    const bool scales = node->op == OP_ACTIVATION && is_plain_scaling(node);
    const bool moves = node->op == OP_SELECT || node->op == OP_PAD ||
                       node->op == OP_DEPTH_TO_SPACE || node->op == OP_SPACE_TO_DEPTH;
    /* Each branch shortens the search, which could otherwise grow as a power. */
    look_back = node->input_count > 1 ? look_back / 2 : look_back - 1;
    if ((!scales && !moves) || look_back <= 0 ||
        !find_range(graph, &graph->nodes[node->inputs[0]], look_back, range))
        return false;
    for (int i = 1; i < node->input_count; i++) {
        WholeRange other;
        if (!find_range(graph, &graph->nodes[node->inputs[i]], look_back, &other) ||
            other.step != range->step)
            return false;
        range->low = fminf(range->low, other.low);
        range->high = fmaxf(range->high, other.high);
    }
    range->step *= scales ? node->activation.scale[0] : 1;
    return isnormal(range->step) && isnormal(1 / range->step);
}

/* The largest unit of which each weight is a multiple, of at most BYTE_RANGE; 0 if there is none.
 */
static double common_unit(const float *weights, int count)
{
    double largest = 0;
    for (int i = 0; i < count; i++)
        largest = fmax(largest, fabsf(weights[i]));
    for (int multiple = 1; multiple <= BYTE_RANGE; multiple++) {
        const double unit = largest ? largest / multiple : 1;
        int whole = 0; /* but for the rounding of the steps that were folded in */
        while (whole < count && fabs(weights[whole] / unit - rint(weights[whole] / unit)) < 1e-3)
            whole++;
        if (whole == count)
            return unit;
    }
    return 0;
}

bool conv_is_quantised(const Graph *graph, const Node *node, ByteScale *scale)
{
    const Node *input = &graph->nodes[node->inputs[0]];
    const int size = conv_filter_size(&node->conv, input->channels);
    WholeRange range;
    if (node->conv.groups != 1 || size > MAX_FILTER ||
        !find_range(graph, input, MAX_LOOK_BACK, &range) || range.high - range.low > BYTE_RANGE)
        return false;
    for (int output = 0; output < node->channels; output++)
        if (common_unit(node->conv.weights + (size_t)output * size, size) == 0)
            return false;
    *scale = (ByteScale){range.step, (int)range.low};
    return true;
}

/* ---- Packing ---- */

/* A layer's weights as whole numbers. */
typedef struct WholeFilters {
    int16_t *weights; /* [output][input, rounded up to quads][position] */
    int outputs, quads, area;
    int pair_limit;
} WholeFilters;

static int16_t *weight_at(const WholeFilters *filters, int output, Tap tap, int byte)
{
    const size_t input = ((size_t)output * filters->quads + tap.channel) * 4 + byte;
    return &filters->weights[input * filters->area + tap.position];
}

/* One of `copies` nearly equal parts of a weight, the largest first. */
static int share_of(int weight, int copy, int copies)
{
    const int share = (abs(weight) + copies - 1 - copy) / copies;
    return weight < 0 ? -share : share;
}

static bool pair_fits(int a, int b, int limit)
{
    return min_int(a, b) >= INT8_MIN && max_int(a, b) <= INT8_MAX &&
           (!limit || abs(a + b) <= limit);
}

/* A row whose weights are too large for the instructions is read several times, each with a share
 * of them. One whose weights are all zero is not read. */
static int copies_needed(const WholeFilters *filters, Tap tap)
{
    int copies = 0;
    for (int output = 0; output < filters->outputs; output++) {
        for (int byte = 0; byte < 4; byte += 2) {
            const int a = *weight_at(filters, output, tap, byte);
            const int b = *weight_at(filters, output, tap, byte + 1);
            copies = max_int(copies, a || b);
            while (copies &&
                   !pair_fits(share_of(a, 0, copies), share_of(b, 0, copies), filters->pair_limit))
                copies++;
        }
    }
    return copies;
}

/* Gives how many there are: at least one. */
static int list_taps(const WholeFilters *filters, Tap *taps)
{
    int count = 0;
    for (int k = 0; k < filters->quads * filters->area; k++) {
        const Tap tap = {k / filters->area, k % filters->area};
        for (int copies = copies_needed(filters, tap); copies; copies--)
            taps[count++] = tap;
    }
    return max_int(count, 1);
}

static void fill_quads(Matrices *matrix, const WholeFilters *filters, const Tap *taps)
{
    for (int first = 0, copies; first < matrix->depth; first += copies) {
        copies = max_int(copies_needed(filters, taps[first]), 1);
        for (int output = 0; output < matrix->outputs; output++) {
            for (int byte = 0; byte < 4; byte++) {
                const int weight = *weight_at(filters, output, taps[first], byte);
                matrix->totals[output] += weight;
                for (int copy = 0; copy < copies; copy++)
                    matrix->quads[matrices_index(matrix, matrix->depth, 0, output, first + copy)]
                        .at[byte] = (int8_t)share_of(weight, copy, copies);
            }
        }
    }
}

static bool pack(const StagePlan *plan, RowStep *step, const WholeFilters *filters)
{
    const Conv *conv = &step->node->conv;
    const RowStep *input = &plan->steps[step->inputs[0]];
    const int size = conv_filter_size(conv, input->channels);
    for (int output = 0; output < step->channels; output++) {
        const float *weights = conv->weights + (size_t)output * size;
        const double unit = common_unit(weights, size);
        for (int i = 0; i < size; i++)
            weight_at(filters, output, (Tap){0}, 0)[i] = (int16_t)lrint(weights[i] / unit);
    }
    Matrices *matrix = step->matrices;
    *matrix = (Matrices){.count = 1,
                         .outputs = step->channels,
                         .depth = list_taps(filters, step->taps),
                         .panel = plan->kernels->panels[FORM_INT8],
                         .form = FORM_INT8,
                         .lowest = input->bytes.lowest};
    if (!matrices_allocate(matrix))
        return false;
    fill_quads(matrix, filters, step->taps);
    for (int output = 0; output < step->channels; output++) {
        const double unit = common_unit(conv->weights + (size_t)output * size, size);
        matrix->units[output] = (float)(unit * input->bytes.step);
        matrix->bias[output] = conv->bias ? conv->bias[output] : 0;
    }
    return true;
}

bool pack_quantised(const StagePlan *plan, RowStep *step)
{
    const Conv *conv = &step->node->conv;
    WholeFilters filters = {.outputs = step->channels,
                            .quads = divide_up(plan->steps[step->inputs[0]].channels, 4),
                            .area = conv->kernel_height * conv->kernel_width,
                            .pair_limit = plan->kernels->int8_pair_limit};
    const size_t size = (size_t)filters.quads * 4 * filters.area;
    filters.weights = calloc(size * filters.outputs, sizeof *filters.weights);
    step->taps = calloc(size, sizeof *step->taps); /* no row needs more than four copies */
    const bool packed = filters.weights && step->taps && pack(plan, step, &filters);
    free(filters.weights);
    return packed;
}
