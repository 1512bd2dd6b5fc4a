#include "execute/cpu/run/trial.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "execute/cpu/run/stream.h"

/* A trial is the top left of the picture, filled with patterns side by side. */
enum { TRIAL_ROWS = 16, PATTERN_WIDTH = 32, PATTERN_COUNT = 8 };

/* Root mean square, in 8-bit codes, over any one pattern. After rounding this is 56 dB from exact,
 * which leaves a factor of four in error for pictures worse than these before 50 dB is reached. */
#define TOLERANCE 0.2

struct Trial {
    const Plan *plan;
    Stream *stream;
    float black, white;
    Span rows, columns;   /* of the output */
    int patterns, passes; /* patterns that fit in one pass */
    int pass;
    float *exact; /* [pass][channel][row][column] */
    bool comparing;
    double errors[PATTERN_COUNT]; /* squared, for each share of the columns */
    Slice slices[];
};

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

static void read_patterns(void *opaque, int port, int x, int y, int count, float *values,
                          int stride)
{
    (void)port;
    const Trial *trial = opaque;
    for (int c = 0; c < trial->plan->steps[0].channels; c++) {
        for (int i = 0; i < count; i++) {
            const int pattern = trial->pass * trial->patterns + (x + i) / PATTERN_WIDTH;
            values[(ptrdiff_t)c * stride + i] =
                trial->black + (trial->white - trial->black) * pattern_sample(pattern, x + i, y, c);
        }
    }
}

static void check_row(void *opaque, int port, int x, int y, int count, const float *values,
                      int stride)
{
    (void)port;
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

int trial_run(Trial *trial, VinferError *error)
{
    const RowJob job = {.opaque = trial, .read = read_patterns, .write = check_row};
    const double samples = (double)plan_output(trial->plan)->channels * trial->rows.end *
                           trial->columns.end / trial->patterns;
    for (trial->pass = 0; trial->pass < trial->passes; trial->pass++) {
        for (int i = 0; i < trial->patterns; i++)
            trial->errors[i] = 0;
        TRY(stream_run(trial->stream, &(Piece){&job, trial->slices, trial->rows}, error));
        for (int i = 0; i < trial->patterns; i++)
            if (!(sqrt(trial->errors[i] / samples) <= TOLERANCE))
                return 0;
    }
    trial->comparing = true;
    return 1;
}

/* The first strip, cut down to the patterns where that leaves every row's margins as they are. */
static void choose_columns(Trial *trial)
{
    const Plan *plan = trial->plan;
    const int last = plan->step_count - 1;
    const int64_t wanted = (int64_t)PATTERN_COUNT * PATTERN_WIDTH * plan->steps[last].columns.size /
                           plan->steps[0].columns.size;
    trial->columns = plan->slices[last].made;
    if (wanted > 0 && wanted < trial->columns.end) {
        plan_slices(plan, (Span){0, (int)wanted}, trial->slices);
        int same = 0;
        while (same <= last && trial->slices[same].made.begin == plan->slices[same].made.begin)
            same++;
        if (same > last)
            trial->columns.end = (int)wanted;
    }
    plan_slices(plan, trial->columns, trial->slices);
}

static int prepare(Trial *trial, VinferError *error)
{
    const Step *output = plan_output(trial->plan);
    choose_columns(trial);
    trial->rows.end = min_int(TRIAL_ROWS * output->rows.up, output->rows.size);
    trial->patterns =
        clamp_int(span_length(trial->slices[0].made) / PATTERN_WIDTH, 1, PATTERN_COUNT);
    trial->passes = divide_up(PATTERN_COUNT, trial->patterns);
    trial->exact =
        calloc((size_t)trial->passes * output->channels * trial->rows.end * trial->columns.end,
               sizeof *trial->exact);
    return trial->exact ? stream_create(&trial->stream, trial->plan, error) : OUT_OF_MEMORY(error);
}

int trial_create(Trial **trial, const Plan *plan, float black, float white, VinferError *error)
{
    *trial = calloc(1, sizeof **trial + plan->step_count * sizeof(Slice));
    if (!*trial)
        return OUT_OF_MEMORY(error);
    **trial = (Trial){.plan = plan, .black = black, .white = white};
    const int status = prepare(*trial, error);
    if (status < 0)
        trial_free(trial);
    return status;
}

void trial_free(Trial **trial)
{
    if (!*trial)
        return;
    stream_free(&(*trial)->stream);
    free((*trial)->exact);
    free(*trial);
    *trial = NULL;
}
