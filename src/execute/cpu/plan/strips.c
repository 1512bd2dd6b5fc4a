/* Cutting the picture into strips. Narrow ones stay in the cache; wide ones repeat less work at
 * their edges. The choice uses a nominal cache, so that it is the same on every machine. */
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "execute/cpu/plan/plan.h"

enum { CACHE_BYTES = 1 << 20, MAX_ROW_FLOATS = 1 << 26, MAX_SLICES = 1 << 22 };

double step_cost(const StagePlan *plan, const RowStep *step)
{
    const double inputs = step->input_count ? plan->steps[step->inputs[0]].channels : 0;
    if (step->kind == STEP_WINOGRAD)
        return 2.25 * inputs / step->node->conv.groups * step->channels + 14 * inputs +
               10.0 * step->channels;
    if (step->kind == STEP_SAMPLE && step->node->op != OP_BROADCAST)
        return 30.0 * step->channels; /* a pixel at a time */
    if (step->kind != STEP_DIRECT)
        return 3.0 * step->channels;
    const Conv *conv = &step->node->conv;
    const double each = step_reads_bytes(plan, step) ? plan->kernels->int8_cost : 1;
    return (each * inputs / conv->groups * conv->kernel_height * conv->kernel_width + 4) *
           step->channels;
}

void plan_slices(const StagePlan *plan, Span columns, Slice *slices)
{
    for (int s = 0; s < plan->step_count; s++)
        slices[s] = (Slice){0};
    slices[plan->step_count - 1].read = columns;

    for (int s = plan->step_count - 1; s >= 0; s--) {
        const RowStep *step = &plan->steps[s];
        Slice *slice = &slices[s];
        slice->made = fold_span(slice->read, step->columns.size, step->border);
        const Span needed = mapping_inputs(&step->columns, slice->made);
        const int overhang = -span_length(slice->made) & (step->columns.group - 1);
        for (int i = 0; i < step->input_count; i++) {
            Slice *input = &slices[step->inputs[i]];
            input->tiles_end = span_length(input->read)
                                   ? max_int(input->tiles_end, needed.end + overhang)
                                   : needed.end + overhang;
            input->read = span_union(input->read, needed);
        }
    }
}

void plan_rows(const StagePlan *plan, Span rows, Span *made)
{
    for (int s = 0; s < plan->step_count; s++)
        made[s] = (Span){0};
    made[plan->step_count - 1] = rows;

    for (int s = plan->step_count - 1; s >= 0; s--) {
        const RowStep *step = &plan->steps[s];
        made[s] = mapping_groups(&step->rows, made[s]);
        for (int i = 0; i < step->input_count; i++)
            made[step->inputs[i]] =
                span_union(made[step->inputs[i]],
                           step_input_rows(step, &plan->steps[step->inputs[i]], made[s]));
    }
}

typedef struct Cutter {
    const StagePlan *plan;
    Slice *slices;           /* of the strip being tried */
    const RowStep *heaviest; /* strips are measured in its columns */
} Cutter;

static double frame_cost(const StagePlan *plan, const RowStep *step)
{
    return step_cost(plan, step) * step->rows.size * step->columns.size;
}

/* Whether no convolution at the heaviest one's scale needs more than `bundles` for these columns.
 */
static bool strip_fits(const Cutter *cutter, Span columns, int bundles)
{
    const StagePlan *plan = cutter->plan;
    plan_slices(plan, columns, cutter->slices);
    for (int s = 0; s < plan->step_count; s++) {
        const RowStep *step = &plan->steps[s];
        const bool counts =
            step == cutter->heaviest ||
            (step_convolves(step) && step->columns.size < cutter->heaviest->columns.size * 3 / 2);
        if (counts && bundles_of(cutter->slices[s].made) > bundles)
            return false;
    }
    return true;
}

/* The widest strip from `begin` that fits, left in cutter->slices. Gives its end. One that would be
 * nearly all overlap is widened instead. */
static int widest_strip(const Cutter *cutter, int begin, int bundles)
{
    const int width = plan_output(cutter->plan)->columns.size;
    int low = min_int(begin + BUNDLE_COLUMNS / 2, width), high = width;
    while (low < high) {
        const int middle = (low + high + 1) / 2;
        if (strip_fits(cutter, (Span){begin, middle}, bundles))
            low = middle;
        else
            high = middle - 1;
    }
    plan_slices(cutter->plan, (Span){begin, low}, cutter->slices);
    return low;
}

/* The memory that a thread keeps coming back to: all the weights, the rows that each step holds for
 * its next group, and the rows and tiles of the widest step.
 */
static double working_bytes(const StagePlan *plan, const Slice *slices)
{
    double held = 0, passing = 0;
    for (int s = 1; s < plan->step_count; s++) {
        const RowStep *step = &plan->steps[s];
        const double inputs = step->input_count ? plan->steps[step->inputs[0]].channels : 0;
        const double columns = bundles_of(slices[s].made) * BUNDLE_COLUMNS;
        held += inputs * step->rows.reach * columns;
        double floats = (inputs + step->channels) * step->rows.group * columns;
        if (step->kind == STEP_WINOGRAD) {
            const int groups = step->node->conv.groups;
            held += TILE_POINTS * inputs * step->channels / groups;
            floats += TILE_POINTS * fmax(inputs, step->channels) / groups *
                      plan->kernels->block_bundles * BUNDLE;
        }
        passing = fmax(passing, floats);
    }
    return (held + passing) * sizeof(float);
}

static double strip_cost(const StagePlan *plan, const Slice *slices)
{
    double cost = 0;
    for (int s = 0; s < plan->step_count; s++) {
        /* Each pass over the weights costs as much as a bundle. */
        const int made = bundles_of(slices[s].made);
        const double bundles = made + divide_up(made, plan->kernels->block_bundles);
        cost += step_cost(plan, &plan->steps[s]) * bundles * plan->steps[s].rows.size;
    }
    const double kept = fmin(1, CACHE_BYTES * 0.75 / working_bytes(plan, slices));
    return cost * (1 + plan->kernels->spill_cost * (1 - kept));
}

/* Gives the number of strips. */
static int choose_width(const Cutter *cutter, int *best_bundles)
{
    static const int candidates[] = {18, 15, 12, 9, 6, 4, 3, 2};
    const int width = plan_output(cutter->plan)->columns.size;
    double best_cost = INFINITY;
    int best_count = 0;
    for (int i = 0; i < COUNT_OF(candidates); i++) {
        double cost = 0;
        int count = 0;
        for (int x = 0; x < width && cost < best_cost; count++) {
            x = widest_strip(cutter, x, candidates[i]);
            cost += strip_cost(cutter->plan, cutter->slices);
        }
        if (cost < best_cost) {
            best_cost = cost;
            best_count = count;
            *best_bundles = candidates[i];
        }
    }
    return best_count;
}

static int cut(StagePlan *plan, VinferError *error)
{
    Cutter cutter = {plan, calloc(plan->step_count, sizeof(Slice)), plan->steps};
    if (!cutter.slices)
        return OUT_OF_MEMORY(error);
    for (int s = 1; s < plan->step_count; s++)
        if (frame_cost(plan, &plan->steps[s]) > frame_cost(plan, cutter.heaviest))
            cutter.heaviest = &plan->steps[s];
    int bundles = 0;
    plan->strip_count = choose_width(&cutter, &bundles);
    free(cutter.slices);

    const size_t slice_count = (size_t)plan->strip_count * plan->step_count;
    if (slice_count == 0 || slice_count > MAX_SLICES)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "the network is too deep for the native engine at this width; set tile");
    plan->slices = calloc(slice_count, sizeof *plan->slices);
    if (!plan->slices)
        return OUT_OF_MEMORY(error);
    for (int strip = 0, x = 0; strip < plan->strip_count; strip++) {
        cutter.slices = plan->slices + (size_t)strip * plan->step_count;
        x = widest_strip(&cutter, x, bundles);
    }
    return VINFER_OK;
}

/* Sets a step's strides, and gives the floats in one of its rows. */
static size_t lay_out_row(const StagePlan *plan, RowStep *step)
{
    int left = 0, right = 0, bundles = 0;
    for (int strip = 0; strip < plan->strip_count; strip++) {
        const Slice *slice = &plan_strip(plan, strip)[step - plan->steps];
        left = max_int(left, divide_up(slice->made.begin - slice->read.begin, PHASES));
        right = max_int(right, divide_up(slice->tiles_end - slice->made.begin, PHASES));
        bundles = max_int(bundles, bundles_of(slice->made));
    }
    /* One phase's left margin is the tail of the phase before. */
    step->phase_stride = round_up(left + max_int(right, bundles * BUNDLE), BUNDLE);
    /* An odd number of cache lines spreads the channels over all the cache's sets. */
    step->channel_stride = PHASES * step->phase_stride + BUNDLE;
    step->lead = round_up(left, BUNDLE) + BUNDLE;
    /* Readers take whole bundles from any column. */
    return step->lead + (size_t)step->channels * step->channel_stride + 2 * BUNDLE;
}

static int lay_out_rows(StagePlan *plan, VinferError *error)
{
    plan->row_sizes = calloc(plan->step_count, sizeof *plan->row_sizes);
    if (!plan->row_sizes)
        return OUT_OF_MEMORY(error);
    for (int s = 0; s < plan->step_count; s++) {
        RowStep *step = &plan->steps[s];
        const size_t size = lay_out_row(plan, step);
        if (size > MAX_ROW_FLOATS)
            return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                               "a layer of %d channels is too wide for the native engine",
                               step->channels);
        while (step->row_class < plan->row_class_count && plan->row_sizes[step->row_class] != size)
            step->row_class++;
        if (step->row_class == plan->row_class_count)
            plan->row_sizes[plan->row_class_count++] = size;
    }
    return VINFER_OK;
}

int plan_strips(StagePlan *plan, VinferError *error)
{
    TRY(cut(plan, error));
    return lay_out_rows(plan, error);
}
