#include "picture/resample.h"

#include <math.h>
#include <string.h>

#include <libavutil/mathematics.h>

#include "base/numbers.h"

/* The most input samples for one piece of a row. */
enum { LINE = SPAN + 2 * MAX_PHASES + MAX_TAPS };

/* Keys' cubic with the sharpness of libswscale's default, so that results match FFmpeg's. */
static double cubic(double distance)
{
    const double a = -0.6, d = fabs(distance);
    if (d < 1)
        return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}

static void polyphase_init(Polyphase *axis, Grid from, Grid to, Scaling scaling, Kernel kernel)
{
    const int phases = scaling.num * from.spacing, advance = scaling.den * to.spacing;
    const int common = (int)av_gcd(phases, advance);
    axis->phases = phases / common;
    axis->advance = advance / common;

    const double step = (double)advance / phases, width = fmax(step, 1);
    const double origin = (to.first + scaling.shaved / 2.0) * scaling.den / scaling.num;
    const double first = (origin - from.first) / from.spacing;
    const bool aligned = phases == advance && first == floor(first);
    const double radius = kernel == KERNEL_BOX || aligned ? width / 2 : 2 * width;
    axis->taps = (int)ceil(2 * radius);

    for (int phase = 0; phase < axis->phases; phase++) {
        const double centre = first + phase * step;
        const int start = axis->starts[phase] = (int)floor(centre - radius) + 1;
        double weights[MAX_TAPS], sum = 0;
        for (int tap = 0; tap < axis->taps; tap++)
            sum += weights[tap] = kernel == KERNEL_BOX ? 1 : cubic((start + tap - centre) / width);
        for (int tap = 0; tap < axis->taps; tap++)
            axis->weights[phase * axis->taps + tap] = (float)(weights[tap] / sum);
    }
}

void resampler_init(Resampler *resampler, const Grid from[AXES], const Grid to[AXES],
                    const Scaling scaling[AXES], Kernel kernel)
{
    for (int axis = 0; axis < AXES; axis++)
        polyphase_init(&resampler->axes[axis], from[axis], to[axis], scaling[axis], kernel);
}

static bool only_shifts(const Polyphase *axis)
{
    return axis->taps == 1 && axis->phases == 1;
}

bool resampler_copies(const Resampler *resampler)
{
    const Polyphase *x = &resampler->axes[AXIS_X], *y = &resampler->axes[AXIS_Y];
    return only_shifts(x) && only_shifts(y) && !x->starts[0] && !y->starts[0];
}

static int first_input(const Polyphase *axis, int output)
{
    return output / axis->phases * axis->advance + axis->starts[output % axis->phases];
}

Rect resampler_footprint(const Resampler *resampler, Rect rect)
{
    const Polyphase *x = &resampler->axes[AXIS_X], *y = &resampler->axes[AXIS_Y];
    const int left = first_input(x, rect.x), top = first_input(y, rect.y);
    return (Rect){left, top, first_input(x, rect.x + rect.width - 1) + x->taps - left,
                  first_input(y, rect.y + rect.height - 1) + y->taps - top};
}

/* CUBIC_TAPS rows from `top`, of a plane whose rows are arrays of integers. */
static void blend_four(const Plane *from, int x, int top, int count, const float *weights,
                       float *line)
{
    const uint8_t *bytes[CUBIC_TAPS];
    const uint16_t *words[CUBIC_TAPS];
    for (int tap = 0; tap < CUBIC_TAPS; tap++) {
        const void *row = plane_at(from, x, clamp_int(top + tap, 0, from->height - 1));
        if (from->size == 1)
            bytes[tap] = row;
        else
            words[tap] = row;
    }
    if (from->size == 1)
        loops()->blend_u8(line, bytes, count, weights);
    else
        loops()->blend_u16(line, words, count, weights);
}

/* The vertical pass, for columns inside the plane. */
static void blend_rows(const Polyphase *axis, const Plane *from, int x, int y, int count,
                       float *line)
{
    const float *weights = axis->weights + y % axis->phases * axis->taps;
    const int top = first_input(axis, y);
    const bool by_fours = axis->taps % CUBIC_TAPS == 0 && from->size < 4 && plane_is_array(from);
    int tap = 0;
    do {
        _Alignas(64) float part[LINE];
        float *to = tap ? part : line;
        if (by_fours)
            blend_four(from, x, top + tap, count, weights + tap, to);
        else
            plane_read(from, x, clamp_int(top + tap, 0, from->height - 1), count, to,
                       (Affine){weights[tap], 0});
        if (tap)
            loops()->add(line, part, count, 1);
        tap += by_fours ? CUBIC_TAPS : 1;
    } while (tap < axis->taps);
}

/* The same for any columns. */
static void blend_extended_rows(const Polyphase *axis, const Plane *from, int x, int y, int count,
                                float *line)
{
    const int left = clamp_int(x, 0, from->width - 1);
    const int inside = clamp_int(x + count - 1, 0, from->width - 1) - left + 1;
    const int before = clamp_int(left - x, 0, count - 1);
    blend_rows(axis, from, left, y, inside, line + before);
    for (int i = 0; i < before; i++)
        line[i] = line[before];
    for (int i = before + inside; i < count; i++)
        line[i] = line[i - 1];
}

static void filter_phase(const Polyphase *axis, int phase, const float *inputs, int groups,
                         float *results)
{
    const float *weights = axis->weights + phase * axis->taps;
    if (axis->taps == CUBIC_TAPS && axis->advance == 1) {
        loops()->filter(results, inputs, groups, weights);
        return;
    }
    for (int group = 0; group < groups; group++)
        results[group] = inputs[group * axis->advance] * weights[0];
    for (int tap = 1; tap < axis->taps; tap++)
        for (int group = 0; group < groups; group++)
            results[group] += inputs[group * axis->advance + tap] * weights[tap];
}

/* The horizontal pass. `line` begins at the first input of the first group. */
static void filter_line(const Polyphase *axis, const float *line, int groups, float *values)
{
    if (axis->taps == CUBIC_TAPS && axis->advance == 1 && axis->phases == 2) {
        loops()->twice(values, line, line + (axis->starts[1] - axis->starts[0]), groups,
                       axis->weights);
        return;
    }
    if (axis->taps == HALVING_TAPS && axis->advance == 2 && axis->phases == 1) {
        loops()->halve(values, line, groups, axis->weights);
        return;
    }
    for (int phase = 0; phase < axis->phases; phase++) {
        _Alignas(64) float results[SPAN];
        filter_phase(axis, phase, line + (axis->starts[phase] - axis->starts[0]), groups, results);
        for (int group = 0; group < groups; group++)
            values[group * axis->phases + phase] = results[group];
    }
}

static void resample_groups(const Resampler *resampler, const Plane *from, int group, int y,
                            int groups, float *values)
{
    const Polyphase *axis = &resampler->axes[AXIS_X];
    const int left = group * axis->advance + axis->starts[0];
    const int right = (group + groups - 1) * axis->advance + axis->starts[axis->phases - 1];
    _Alignas(64) float line[LINE];
    blend_extended_rows(&resampler->axes[AXIS_Y], from, left, y, right + axis->taps - left,
                        only_shifts(axis) ? values : line);
    if (!only_shifts(axis))
        filter_line(axis, line, groups, values);
}

void resample_row(const Resampler *resampler, const Plane *from, int x, int y, int count,
                  float *values)
{
    const Polyphase *axis = &resampler->axes[AXIS_X];
    while (count > 0) {
        const int group = x / axis->phases, skipped = x % axis->phases;
        int done;
        if (skipped || count < axis->phases) {
            float whole[MAX_PHASES];
            resample_groups(resampler, from, group, y, 1, whole);
            done = min_int(count, axis->phases - skipped);
            memcpy(values, whole + skipped, done * sizeof *values);
        } else {
            const int groups = min_int(count / axis->phases, SPAN / axis->advance);
            resample_groups(resampler, from, group, y, groups, values);
            done = groups * axis->phases;
        }
        x += done;
        values += done;
        count -= done;
    }
}

void resample_rect(const Resampler *resampler, const Plane *to, const Plane *from, Rect rect)
{
    if (resampler_copies(resampler) && to->max == from->max && to->shift == from->shift &&
        to->width <= from->width && to->height <= from->height) {
        plane_copy(to, from, rect);
        return;
    }
    const Affine rescale = {to->max / from->max, 0};
    const int right = rect.x + rect.width;
    _Alignas(64) float values[SPAN];
    for (int y = rect.y; y < rect.y + rect.height; y++)
        for (int x = rect.x; x < right; x += SPAN) {
            const int count = min_int(right - x, SPAN);
            resample_row(resampler, from, x, y, count, values);
            plane_write(to, x, y, count, values, rescale);
        }
}
