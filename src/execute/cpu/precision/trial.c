#include "execute/cpu/precision/trial.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "execute/cpu/run/stream.h"

enum { CORNER_ROWS = 16, PATTERN_WIDTH = 32, PATTERN_COUNT = 12 };

/* Root mean square over any one pattern, in 8-bit codes. For 8-bit video, that leaves a factor of
 * four for pictures worse than these before 50 dB is reached. For 10 bits it is half a code, where
 * 62 dB is 0.8. */
#define TOLERANCE 0.2
#define DEEP_TOLERANCE 0.125

/* Some networks blow up on a perfect checkerboard: their exact output passes the range this many
 * times over, and is pure black and white by chance. There is then no picture to stay close to. */
#define BLOWN_UP 100

/* Of the samples under one pattern. */
typedef struct Errors {
    double squares; /* in 8-bit codes */
    int all, differing;
    float largest; /* sample, in ranges */
} Errors;

struct PrecisionTrial {
    const Stages *stages;
    const Ports *ports;
    double tolerance;
    Workspace workspace;
    float *frames;
    Slice *corner; /* NULL where whole pictures are tried */
    Span rows;     /* of the corner's output */
    int patterns;  /* side by side in one pass */
    int pass;
    int first_pass; /* the one that failed last, which is the likeliest to fail again */
    double excess;

    const StagePlan *plan; /* the stage that is running */
    float *exact;          /* every output sample of the first run, in the order of writing */
    size_t pass_samples, written;
    bool is_comparing;
    Errors errors[PATTERN_COUNT]; /* of the stage that is running */
    bool is_left_out[PATTERN_COUNT];
};

static float noise(int x, int y, int channel)
{
    uint32_t bits =
        (uint32_t)x * 0x9e3779b1 + (uint32_t)y * 0x85ebca77 + (uint32_t)channel * 0xc2b2ae3d;
    bits = (bits ^ (bits >> 15)) * 0x2c1b3c6d;
    bits = (bits ^ (bits >> 12)) * 0x297a2d39;
    return (float)(bits >> 24) / 255;
}

/* From 0 for black to 1 for white. The dark and the bright ones are for models that stretch a part
 * of the range, which would turn the others into plain black and white. */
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
        random / 32,
        random / 6,
        1 - random / 16,
        (float)(x % PATTERN_WIDTH * 8 + y / 2 % 8) / 255, /* every level, smoothly */
    };
    return samples[pattern % PATTERN_COUNT];
}

static bool is_checkerboard(int pattern)
{
    return pattern == 1 || pattern == 7;
}

static void read_patterns(void *opaque, int input, int x, int y, int count, float *values,
                          int stride)
{
    const PrecisionTrial *trial = opaque;
    const Port *port = &trial->ports->inputs[input];
    const Node *node = trial->stages->graph->nodes;
    while (node->port != input) /* the inputs come first */
        node++;
    for (int c = 0; c < node->channels; c++) {
        for (int i = 0; i < count; i++) {
            const int pattern =
                trial->pass * trial->patterns + (trial->corner ? (x + i) / PATTERN_WIDTH : 0);
            values[(ptrdiff_t)c * stride + i] =
                port->black +
                (port->white - port->black) * pattern_sample(pattern, x + i, y, c + 7 * input);
        }
    }
}

static void check_row(void *opaque, int output, int x, int y, int count, const float *values,
                      int stride)
{
    (void)x, (void)y;
    PrecisionTrial *trial = opaque;
    const Port *port = &trial->ports->outputs[output];
    /* Errors in what will be clipped do not count. A residual can be negative, though. */
    const float range = fabsf(port->white - port->black), high = fmaxf(port->black, port->white),
                low = high - 2 * range;
    for (int c = 0; c < plan_output(trial->plan)->channels; c++) {
        for (int i = 0; i < count; i++) {
            float value = values[(ptrdiff_t)c * stride + i],
                  *exact = &trial->exact[trial->written++];
            Errors *errors = &trial->errors[i * trial->patterns / count];
            errors->largest = fmaxf(errors->largest, fabsf(value) / range);
            value = value < low ? low : value > high ? high : value;
            if (!trial->is_comparing)
                *exact = value;
            const double codes = (value - *exact) * 255 / range;
            errors->squares += codes * codes;
            errors->differing += codes != 0;
            errors->all++;
        }
    }
}

/* Samples that are clipped come out right in any arithmetic, and must not make the others look
 * better. */
static double error_of(const Errors *errors)
{
    return sqrt(errors->squares / max_int(errors->differing, errors->all / 32 + 1));
}

/* Raises trial->excess to that of the stage that has just run. */
static void judge_stage(PrecisionTrial *trial)
{
    for (int i = 0; i < trial->patterns; i++) {
        const int pattern = (trial->pass * trial->patterns + i) % PATTERN_COUNT;
        const double excess = error_of(&trial->errors[i]) / trial->tolerance;
        if (!trial->is_comparing && is_checkerboard(pattern) && trial->errors[i].largest > BLOWN_UP)
            trial->is_left_out[pattern] = true;
        if (isnan(excess))
            trial->excess = INFINITY;
        else if (!trial->is_left_out[pattern])
            trial->excess = fmax(trial->excess, excess);
    }
}

static int run_stage(PrecisionTrial *trial, const StagePlan *plan, VinferError *error)
{
    const RowJob job = {.opaque = trial, .read = read_patterns, .write = check_row};
    trial->plan = plan;
    for (int i = 0; i < trial->patterns; i++)
        trial->errors[i] = (Errors){0};
    if (trial->corner)
        return stream_run(plan, &(Piece){&job, NULL, trial->corner, trial->rows}, &trial->workspace,
                          error);
    for (int strip = 0; strip < plan->strip_count; strip++) {
        const Piece piece = {
            &job, trial->frames, plan_strip(plan, strip), {0, plan_output(plan)->rows.size}};
        TRY(stream_run(plan, &piece, &trial->workspace, error));
    }
    return VINFER_OK;
}

int trial_run(PrecisionTrial *trial, VinferError *error)
{
    const int passes = divide_up(PATTERN_COUNT, trial->patterns);
    trial->excess = 0;
    for (int done = 0; done < passes; done++) {
        trial->pass = (trial->first_pass + done) % passes;
        trial->written = trial->pass * trial->pass_samples;
        for (int stage = 0; stage < trial->stages->count; stage++) {
            TRY(run_stage(trial, &trial->stages->plans[stage], error));
            judge_stage(trial);
        }
        if (trial->excess > 1) {
            trial->first_pass = trial->pass;
            return 0;
        }
    }
    trial->is_comparing = true;
    return 1;
}

double trial_excess(const PrecisionTrial *trial)
{
    return trial->excess;
}

/* The first strip, cut down to the patterns where that leaves every row's margins as they are. */
static void choose_corner(PrecisionTrial *trial, const StagePlan *plan)
{
    const int last = plan->step_count - 1;
    const RowStep *input = plan->steps, *output = plan_output(plan);
    const int64_t wanted =
        (int64_t)PATTERN_COUNT * PATTERN_WIDTH * output->columns.size / input->columns.size;
    Span columns = plan->slices[last].made;
    if (wanted > 0 && wanted < columns.end) {
        plan_slices(plan, (Span){0, (int)wanted}, trial->corner);
        int same = 0;
        while (same <= last && trial->corner[same].made.begin == plan->slices[same].made.begin)
            same++;
        if (same > last)
            columns.end = (int)wanted;
    }
    plan_slices(plan, columns, trial->corner);
    trial->rows.end = min_int(CORNER_ROWS * output->rows.up, output->rows.size);
    trial->patterns =
        clamp_int(span_length(trial->corner[0].made) / PATTERN_WIDTH, 1, PATTERN_COUNT);
}

static int prepare(PrecisionTrial *trial, VinferError *error)
{
    const Stages *stages = trial->stages;
    size_t samples = 0;
    if (stages->count == 1) {
        const StagePlan *plan = stages->plans;
        if (!(trial->corner = calloc(plan->step_count, sizeof *trial->corner)))
            return OUT_OF_MEMORY(error);
        choose_corner(trial, plan);
        samples = (size_t)plan_output(plan)->channels * trial->rows.end *
                  trial->corner[plan->step_count - 1].made.end;
    } else {
        trial->patterns = 1;
        for (int i = 0; i < stages->graph->output_count; i++) {
            const Node *node = &stages->graph->nodes[stages->graph->outputs[i].node];
            samples += (size_t)node->channels * node->height * node->width;
        }
        if (!(trial->frames = allocate_pages(stages->frame_bytes + 1)))
            return OUT_OF_MEMORY(error);
    }
    trial->pass_samples = samples;
    trial->exact =
        calloc(samples * divide_up(PATTERN_COUNT, trial->patterns) + 1, sizeof *trial->exact);
    return trial->exact ? VINFER_OK : OUT_OF_MEMORY(error);
}

int trial_create(PrecisionTrial **trial, const Stages *stages, const Ports *ports, int depth,
                 VinferError *error)
{
    *trial = calloc(1, sizeof **trial);
    if (!*trial)
        return OUT_OF_MEMORY(error);
    **trial = (PrecisionTrial){
        .stages = stages, .ports = ports, .tolerance = depth > 8 ? DEEP_TOLERANCE : TOLERANCE};
    const int status = prepare(*trial, error);
    if (status < 0)
        trial_free(trial);
    return status;
}

void trial_free(PrecisionTrial **trial)
{
    if (!*trial)
        return;
    workspace_free(&(*trial)->workspace);
    free((*trial)->frames);
    free((*trial)->corner);
    free((*trial)->exact);
    free(*trial);
    *trial = NULL;
}
