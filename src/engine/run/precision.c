#include "engine/run/precision.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "engine/kernels/winograd.h"
#include "engine/run/stream.h"

/* A trial is the top of the first strip, filled with patterns side by side. */
enum { TRIAL_ROWS = 16, PATTERN_WIDTH = 32, PATTERN_COUNT = 8 };

/* Root mean square, in 8-bit codes, over any one pattern. After rounding this is 56 dB from exact,
 * which leaves a factor of four in error for pictures worse than these before 50 dB is reached. */
#define TOLERANCE 0.2

typedef struct Trial {
    Plan *plan;
    Stream *stream;
    float black, white;
    Span rows, columns;   /* of the output */
    int patterns, passes; /* patterns that fit in one pass */
    int pass;
    float *exact; /* [pass][channel][row][column] */
    bool comparing;
    double errors[PATTERN_COUNT]; /* squared, for each share of the columns */
    Matrices **spare;             /* by step: the form of its matrices that this round may use */
    VinferError *error;
} Trial;

static float noise(int x, int y, int channel)
{
    uint32_t bits =
        (uint32_t)x * 0x9e3779b1 + (uint32_t)y * 0x85ebca77 + (uint32_t)channel * 0xc2b2ae3d;
    bits = (bits ^ (bits >> 15)) * 0x2c1b3c6d;
    bits = (bits ^ (bits >> 12)) * 0x297a2d39;
    return (float)(bits >> 24) / 255;
}

static float pattern_sample(int pattern, int x, int y, int channel)
{
    const float random = noise(x, y, channel);
    const float samples[PATTERN_COUNT] = {
        random,
        (float)((x + y) & 1),
        1,
        0.45f + 0.1f * random,
        random < 0.5f ? 0.0f : 1.0f,
        0,
        (float)((x + y + channel * 11) % PATTERN_WIDTH) / (PATTERN_WIDTH - 1),
        (float)((x / 3 + y / 5 + channel) & 1),
    };
    return samples[pattern % PATTERN_COUNT];
}

static void read_patterns(void *opaque, int x, int y, int count, float *values, int stride)
{
    const Trial *trial = opaque;
    for (int c = 0; c < trial->plan->steps[0].channels; c++) {
        for (int i = 0; i < count; i++) {
            const int pattern = trial->pass * trial->patterns + (x + i) / PATTERN_WIDTH;
            values[(ptrdiff_t)c * stride + i] =
                trial->black + (trial->white - trial->black) * pattern_sample(pattern, x + i, y, c);
        }
    }
}

static void check_row(void *opaque, int x, int y, int count, const float *values, int stride)
{
    Trial *trial = opaque;
    const int channels = plan_output(trial->plan)->channels;
    /* Errors in what will be clipped do not count. A residual can be negative, though. */
    const float range = trial->white - trial->black, low = trial->black - range,
                high = trial->white;
    for (int c = 0; c < channels; c++) {
        float *exact =
            trial->exact + (((size_t)trial->pass * channels + c) * trial->rows.end + y) * count + x;
        for (int i = 0; i < count; i++) {
            float value = values[(ptrdiff_t)c * stride + i];
            value = value < low ? low : value > high ? high : value;
            if (!trial->comparing)
                exact[i] = value;
            const double codes = (value - exact[i]) * 255 / range;
            trial->errors[i * trial->patterns / count] += codes * codes;
        }
    }
}

/* Gives 1 if the plan, as it stands, is within the tolerance; else 0 or a failure. */
static int run_trial(Trial *trial)
{
    const RowJob job = {.opaque = trial, .read = read_patterns, .write = check_row};
    const double samples = (double)plan_output(trial->plan)->channels * trial->rows.end *
                           trial->columns.end / trial->patterns;
    for (trial->pass = 0; trial->pass < trial->passes; trial->pass++) {
        for (int i = 0; i < trial->patterns; i++)
            trial->errors[i] = 0;
        TRY(stream_run(trial->stream, &(Piece){&job, 0, trial->rows}, trial->error));
        for (int i = 0; i < trial->patterns; i++)
            if (!(sqrt(trial->errors[i] / samples) <= TOLERANCE))
                return 0;
    }
    return 1;
}

static bool int16_pays(const Kernels *kernels, const Step *step)
{
    if (!step->matrices || !kernels->multiply[FORM_INT16])
        return false;
    /* Rounding costs some three instructions for each input and each output. */
    const double depth = step->matrices->depth, outputs = step->matrices->outputs;
    return kernels->int16_cost * round_up(step->matrices->depth, 2) * outputs +
               3 * (depth + outputs) + 40 <
           depth * outputs;
}

static bool can_be_rough(const Step *step)
{
    return step->activation && (step->activation->function == FUNCTION_TANH ||
                                step->activation->function == FUNCTION_SIGMOID);
}

/* What would pack a step's rows; 0 if they cannot be. Their range must be known, whatever the
 * picture. */
static float packing_for(const Plan *plan, int index)
{
    const Step *step = &plan->steps[index];
    if (!plan->kernels->multiply[FORM_PACKED] || plan->kernels->int16_cost >= 1 ||
        step->group_count != 1 || step->channels % 2 || step->channels > MAX_PACKED_DEPTH)
        return 0;
    for (int r = 0; r < step->reader_count; r++)
        if (plan->steps[step->readers[r]].kind != STEP_WINOGRAD)
            return 0;
    /* An int16 cannot pass on the NaN that a division may make of some other picture. */
    for (int s = 0; s < index; s++)
        if (plan->steps[s].kind == STEP_COMBINE && plan->steps[s].node->binary == BINARY_DIVIDE)
            return 0;
    if (activation_is_plain(step->activation, FUNCTION_TANH))
        return PACKED_LEVELS;
    const float bound = step->clip ? fmaxf(fabsf(step->clip->low), fabsf(step->clip->high)) : 0;
    return isnormal(bound) && isnormal(PACKED_LEVELS / bound) ? PACKED_LEVELS / bound : 0;
}

static void swap_spare(Trial *trial, int index)
{
    Matrices *other = trial->spare[index];
    trial->spare[index] = trial->plan->steps[index].matrices;
    trial->plan->steps[index].matrices = other;
}

/* Switches a step between two ways of working, and gives whether it has two. */
typedef bool Toggle(Trial *trial, int index);

static bool toggle_packing(Trial *trial, int index)
{
    Step *step = &trial->plan->steps[index];
    const float packing = packing_for(trial->plan, index);
    if (!packing)
        return false;
    step->packing = step->packing ? 0 : packing;
    step->rough = step->packing && can_be_rough(step);
    for (int r = 0; r < step->reader_count; r++)
        swap_spare(trial, step->readers[r]);
    return true;
}

static bool toggle_rounding(Trial *trial, int index)
{
    Step *step = &trial->plan->steps[index];
    const bool has_spare = trial->spare[index], has_rough = can_be_rough(step) && !step->packing;
    if (has_spare)
        swap_spare(trial, index);
    if (has_rough)
        step->rough = !step->rough;
    return has_spare || has_rough;
}

static bool toggle_all(Trial *trial, Toggle *toggle, Span steps)
{
    bool changed = false;
    for (int s = steps.begin; s < steps.end; s++)
        changed |= toggle(trial, s);
    return changed;
}

/* Lowers all these steps or, failing that, what it can of each half. */
static int lower_steps(Trial *trial, Toggle *toggle, Span steps, int depth)
{
    enum { MAX_DEPTH = 5 }; /* bounds the number of trials */
    if (!toggle_all(trial, toggle, steps))
        return VINFER_OK;
    const int passed = run_trial(trial);
    if (passed)
        return passed;
    toggle_all(trial, toggle, steps);
    if (span_length(steps) == 1 || depth == MAX_DEPTH)
        return VINFER_OK;
    const int middle = (steps.begin + steps.end) / 2;
    TRY(lower_steps(trial, toggle, (Span){steps.begin, middle}, depth + 1));
    return lower_steps(trial, toggle, (Span){middle, steps.end}, depth + 1);
}

static int make_spare(Trial *trial, int index, Form form)
{
    const Step *step = &trial->plan->steps[index];
    if (!step->matrices || step->matrices->form != FORM_F32)
        return VINFER_OK;
    const float packing = packing_for(trial->plan, step->inputs[0]);
    if (form == FORM_PACKED ? !packing : !int16_pays(trial->plan->kernels, step))
        return VINFER_OK;
    Matrices *spare = trial->spare[index] = calloc(step->group_count, sizeof *spare);
    bool made = spare;
    for (int group = 0; made && group < step->group_count; group++)
        made = form == FORM_PACKED ? winograd_quantise(spare, step->matrices, packing)
                                   : matrices_quantise(&spare[group], &step->matrices[group], form);
    return made ? VINFER_OK : OUT_OF_MEMORY(trial->error);
}

static void free_spares(Trial *trial)
{
    for (int s = 0; trial->spare && s < trial->plan->step_count; s++) {
        for (int group = 0; trial->spare[s] && group < trial->plan->steps[s].group_count; group++)
            matrices_free(&trial->spare[s][group]);
        free(trial->spare[s]);
        trial->spare[s] = NULL;
    }
}

static int try_form(Trial *trial, Form form, Toggle *toggle)
{
    free_spares(trial);
    for (int s = 0; s < trial->plan->step_count; s++)
        TRY(make_spare(trial, s, form));
    return lower_steps(trial, toggle, (Span){0, trial->plan->step_count}, 0);
}

/* Packing gains the most, so it has the first claim on the tolerance. */
static int search(Trial *trial)
{
    TRY(stream_create(&trial->stream, trial->plan, trial->error));
    const int finite = run_trial(trial);
    if (finite <= 0)
        return finite;
    trial->comparing = true;
    TRY(try_form(trial, FORM_PACKED, toggle_packing));
    return try_form(trial, FORM_INT16, toggle_rounding);
}

int precision_lower(Plan *plan, float black, float white, VinferError *error)
{
    bool possible = false;
    for (int s = 0; s < plan->step_count; s++)
        possible |= int16_pays(plan->kernels, &plan->steps[s]) || can_be_rough(&plan->steps[s]) ||
                    packing_for(plan, s);
    if (!possible)
        return VINFER_OK;

    const Step *output = plan_output(plan);
    Trial trial = {.plan = plan, .black = black, .white = white, .error = error};
    trial.rows.end = min_int(TRIAL_ROWS * output->rows.up, output->rows.size);
    trial.columns = plan->slices[plan->step_count - 1].made;
    trial.patterns = clamp_int(span_length(plan->slices[0].made) / PATTERN_WIDTH, 1, PATTERN_COUNT);
    trial.passes = divide_up(PATTERN_COUNT, trial.patterns);
    trial.exact =
        calloc((size_t)trial.passes * output->channels * trial.rows.end * trial.columns.end,
               sizeof *trial.exact);
    trial.spare = calloc(plan->step_count, sizeof *trial.spare);
    const int status = trial.exact && trial.spare ? search(&trial) : OUT_OF_MEMORY(error);

    for (int s = 0; s < plan->step_count; s++)
        plan->uses_int16 |= plan->steps[s].matrices && plan->steps[s].matrices->form != FORM_F32;
    free_spares(&trial);
    stream_free(&trial.stream);
    free(trial.spare);
    free(trial.exact);
    return min_int(status, VINFER_OK);
}
