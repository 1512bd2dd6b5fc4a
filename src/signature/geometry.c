#include "signature/geometry.h"

#include <math.h>
#include <stdlib.h>

#include <libavutil/mathematics.h>

#include "base/error.h"
#include "base/numbers.h"
#include "signature/magnification.h"
#include "signature/steps.h"

/* Outcomes of a trial, besides errors that end the search. */
enum { REFUSED, TAKEN, TAKEN_IF_ODD };

enum { LARGEST_MULTIPLE = 128, LARGEST_STATED_SIDE = 1024 };

typedef struct SizeTrial {
    int size[AXES];
    OutputForm form;
} SizeTrial;

static int unsupported_scale(const Runner *runner, const SizeTrial *trial, VinferError *error)
{
    return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                       "%s: the model makes %dx%d of a picture of %dx%d, and scales from 1/%d to "
                       "%d are supported; is it for dnn_detect or dnn_classify?",
                       runner->signature->path, trial->form.shape.width, trial->form.shape.height,
                       trial->size[AXIS_X], trial->size[AXIS_Y], MAX_REDUCTION, MAX_SCALING_TERM);
}

/* A refusal's cause is left in `error`. */
static int attempt(Runner *runner, SizeTrial *trial, VinferError *error)
{
    const int status =
        runner_try(runner, trial->size[AXIS_X], trial->size[AXIS_Y], &trial->form, error);
    if (status < 0)
        return runner->refused ? REFUSED : status;
    /* Larger trials of such a model would take gigabytes, and end the same way. */
    if (output_length(&trial->form, AXIS_X) / trial->size[AXIS_X] > MAX_SCALING_TERM &&
        output_length(&trial->form, AXIS_Y) / trial->size[AXIS_Y] > MAX_SCALING_TERM)
        return unsupported_scale(runner, trial, error);
    return TAKEN;
}

/* The open axes get the size given, and fixed ones their own. */
static SizeTrial trial_of(const Geometry *geometry, int width, int height)
{
    return (SizeTrial){.size = {geometry->fixed[AXIS_X] ? geometry->proven[AXIS_X] : width,
                                geometry->fixed[AXIS_Y] ? geometry->proven[AXIS_Y] : height}};
}

static Scaling ratio_of(int result, int size)
{
    const int common = (int)av_gcd(result, size);
    return (Scaling){result / common, size / common, 0};
}

static bool is_supported(Scaling scaling)
{
    return scaling.num > 0 && scaling.num <= MAX_SCALING_TERM && scaling.den <= MAX_SCALING_TERM &&
           scaling.den <= scaling.num * MAX_REDUCTION;
}

/* For an axis that takes one size, which cannot tell a scale from a border that is shaved or added.
 * Of the simple scales that could give the result, takes the nearest to what the model does. */
static int find_fixed_scaling(Scaling *scaling, int axis, Runner *runner, const SizeTrial *trial,
                              VinferError *error)
{
    const int size = trial->size[axis], result = output_length(&trial->form, axis);
    *scaling = ratio_of(result, size);
    if (scaling->den == 1)
        return VINFER_OK;
    const bool is_simple = scaling->num == 1 || scaling->den <= 4;
    const Scaling others[] = {
        {divide_up(result, size), 1, 0},
        {max_int(result / size, 1), 1, 0},
        {1, max_int(size / result, 1), 0},
    };
    if (!is_simple)
        *scaling = others[0];
    double measured;
    TRY(magnification_measure(&measured, axis, runner, trial->size, &trial->form, error));
    const bool bar_shows = measured * MAX_REDUCTION > 0.5;
    for (int i = 0; bar_shows && i < COUNT_OF(others); i++)
        if (fabs((double)others[i].num / others[i].den - measured) <
            fabs((double)scaling->num / scaling->den - measured))
            *scaling = others[i];
    scaling->shaved = scaled_position(*scaling, size) - result;
    return VINFER_OK;
}

static void accept(Geometry *geometry, const SizeTrial *trial)
{
    geometry->form = trial->form;
    for (int axis = 0; axis < AXES; axis++)
        geometry->proven[axis] = trial->size[axis];
}

static bool predicts(const Geometry *geometry, const SizeTrial *trial)
{
    for (int axis = 0; axis < AXES; axis++)
        if (scaled_size(geometry->scaling[axis], trial->size[axis]) !=
            output_length(&trial->form, axis))
            return false;
    return true;
}

static int confirm(const Geometry *geometry, Runner *runner, SizeTrial trial, VinferError *error)
{
    const int outcome = attempt(runner, &trial, error);
    return outcome == TAKEN && !predicts(geometry, &trial) ? REFUSED : outcome;
}

/* Most models multiply any size by a whole number. A pair of primes shows that, but for a model
 * that only keeps sizes of one more than a multiple of its stride. */
static int find_whole_factor(Geometry *geometry, Runner *runner, VinferError *error)
{
    SizeTrial trial = trial_of(geometry, 43, 37);
    int outcome = attempt(runner, &trial, error);
    if (outcome != TAKEN)
        return outcome;
    const Scaling scaling = {output_length(&trial.form, AXIS_X) / trial.size[AXIS_X], 1, 0};
    geometry->scaling[AXIS_X] = geometry->scaling[AXIS_Y] = scaling;
    if (!is_supported(scaling) || !predicts(geometry, &trial))
        return REFUSED;
    if ((outcome = confirm(geometry, runner, trial_of(geometry, 44, 38), error)) != TAKEN)
        return outcome == REFUSED ? TAKEN_IF_ODD : outcome;
    geometry->multiple = 1;
    accept(geometry, &trial);
    return TAKEN;
}

/* The least step from `start`, which works, to another size that gives what the scaling predicts.
 */
static int find_multiple(Geometry *geometry, Runner *runner, int base, int start,
                         VinferError *error)
{
    for (int step = 1; step < base && step <= LARGEST_MULTIPLE; step++) {
        if (base % step || (!geometry->fixed[AXIS_X] && step % geometry->scaling[AXIS_X].den) ||
            (!geometry->fixed[AXIS_Y] && step % geometry->scaling[AXIS_Y].den))
            continue;
        /* One step can be right by chance. */
        int outcome = TAKEN;
        for (int size = start + step; outcome == TAKEN && size <= start + 2 * step; size += step)
            outcome = confirm(geometry, runner, trial_of(geometry, size, size), error);
        TRY(outcome);
        if (outcome == TAKEN) {
            geometry->multiple = step;
            return TAKEN;
        }
    }
    geometry->multiple = base;
    return TAKEN;
}

/* The line through the results for the sizes `start` and `start + base`. */
static int find_line(Geometry *geometry, Runner *runner, int base, int start, VinferError *error)
{
    SizeTrial small = trial_of(geometry, start, start);
    SizeTrial large = trial_of(geometry, start + base, start + base);
    int outcome = attempt(runner, &small, error);
    if (outcome == TAKEN)
        outcome = attempt(runner, &large, error);
    if (outcome != TAKEN)
        return outcome;
    for (int axis = 0; axis < AXES; axis++) {
        Scaling *scaling = &geometry->scaling[axis];
        if (geometry->fixed[axis])
            TRY(find_fixed_scaling(scaling, axis, runner, &small, error));
        else
            *scaling =
                ratio_of(output_length(&large.form, axis) - output_length(&small.form, axis), base);
        if (!is_supported(*scaling))
            return REFUSED;
        scaling->shaved =
            scaled_position(*scaling, small.size[axis]) - output_length(&small.form, axis);
    }
    /* A stride that does not divide the base looks like a fraction, but not for long. */
    if (geometry->scaling[AXIS_X].den > 1 || geometry->scaling[AXIS_Y].den > 1)
        outcome = confirm(geometry, runner, trial_of(geometry, start + 3 * base, start + 3 * base),
                          error);
    if (outcome != TAKEN)
        return outcome;
    accept(geometry, &small);
    return find_multiple(geometry, runner, base, start, error);
}

static int find_open_sizes(Geometry *geometry, Runner *runner, VinferError *error)
{
    /* Multiples of the strides and window sizes that are in use. */
    static const int bases[] = {64, 96, 128, 140, 192, 256}, base_if_odd = 96;
    int outcome = find_whole_factor(geometry, runner, error);
    const bool prefers_odd = outcome == TAKEN_IF_ODD;
    if (prefers_odd)
        outcome = find_line(geometry, runner, base_if_odd, base_if_odd + 1, error);
    for (int i = 0; outcome == REFUSED && i < COUNT_OF(bases); i++)
        outcome = find_line(geometry, runner, bases[i], bases[i], error);
    if (outcome == REFUSED && !prefers_odd)
        outcome = find_line(geometry, runner, base_if_odd, base_if_odd + 1, error);
    return outcome;
}

static int find_fixed_size(Geometry *geometry, Runner *runner, const int frame[AXES],
                           VinferError *error)
{
    SizeTrial trial = trial_of(geometry, frame[AXIS_X], frame[AXIS_Y]);
    TRY(runner_try(runner, trial.size[AXIS_X], trial.size[AXIS_Y], &trial.form, error));
    const PictureShape shape = trial.form.shape;
    for (int axis = 0; axis < AXES; axis++) {
        geometry->fixed[axis] = true;
        if (runner->signature->config.purpose == PURPOSE_MATTE) { /* a mask is stretched to fit */
            geometry->scaling[axis] = ratio_of(output_length(&trial.form, axis), trial.size[axis]);
            continue;
        }
        TRY(find_fixed_scaling(&geometry->scaling[axis], axis, runner, &trial, error));
        if (!is_supported(geometry->scaling[axis]))
            return unsupported_scale(runner, &trial, error);
    }
    /* A detector's table has the rank of a gray picture, but no such relation to its input. */
    const Scaling x = geometry->scaling[AXIS_X], y = geometry->scaling[AXIS_Y];
    if (((x.shaved || y.shaved) && x.num * y.den != y.num * x.den) || -x.shaved > shape.width / 2 ||
        -y.shaved > shape.height / 2)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s: the output is %dx%d for an input of %dx%d, which is not a picture "
                           "of it; choose another with output=, or use dnn_detect or dnn_classify",
                           runner->signature->path, shape.width, shape.height, trial.size[AXIS_X],
                           trial.size[AXIS_Y]);
    geometry->multiple = 1;
    accept(geometry, &trial);
    return VINFER_OK;
}

/* Leaves `value` as it is if the metadata has no such key. */
static int read_stated(int *value, const char *key, int least, int most, const Signature *signature,
                       VinferError *error)
{
    const char *text = network_metadata(signature->network, key);
    if (!text)
        return VINFER_OK;
    char *end;
    const long number = strtol(text, &end, 10);
    if (end == text || *end || number < least || number > most)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s: its metadata %s is '%.100s', not a whole number from %d to %d",
                           signature->path, key, text, least, most);
    *value = (int)number;
    return VINFER_OK;
}

/* A model may state its factor and its size rule, which one trial then confirms. A search could
 * miss the rule, since a network may run at a size for which it was not made. */
static int follow_metadata(Geometry *geometry, Runner *runner, VinferError *error)
{
    const Signature *signature = runner->signature;
    int factor = 0, multiple = 1, minimum = 0;
    TRY(read_stated(&factor, "vinfer.factor", 1, MAX_SCALING_TERM, signature, error));
    TRY(read_stated(&multiple, "vinfer.size_multiple", 1, LARGEST_STATED_SIDE, signature, error));
    TRY(read_stated(&minimum, "vinfer.size_minimum", 0, LARGEST_STATED_SIDE, signature, error));
    if (!factor)
        return REFUSED;
    const Scaling scaling = {factor, 1, 0};
    Geometry stated = {.scaling = {scaling, scaling}, .multiple = multiple, .minimum = minimum};
    SizeTrial trial = trial_of(&stated, round_up(max_int(minimum, 43), multiple),
                               round_up(max_int(minimum, 37), multiple));
    const int outcome = attempt(runner, &trial, error);
    TRY(outcome);
    if (outcome == REFUSED || !predicts(&stated, &trial)) {
        log_message(signature->config.log, VINFER_LOG_WARNING,
                    "%s does not keep to the factor and the sizes that its metadata states, so "
                    "they are found by trial",
                    signature->path);
        return REFUSED;
    }
    accept(&stated, &trial);
    *geometry = stated;
    return TAKEN;
}

int geometry_find(Geometry *geometry, Runner *runner, const int frame[AXES], VinferError *error)
{
    const Signature *signature = runner->signature;
    const Geometry declared = {.proven = {signature->width, signature->height},
                               .fixed = {signature->width > 0, signature->height > 0}};
    /* Some runtimes reshape a model, whatever it declares. But a matting model knows its subjects
     * only at the size that it was trained on. */
    const bool keeps_size =
        signature->config.purpose == PURPOSE_MATTE && signature->width > 0 && signature->height > 0;
    *geometry = (Geometry){0};
    int outcome = follow_metadata(geometry, runner, error);
    if (outcome == REFUSED && !keeps_size)
        outcome = find_open_sizes(geometry, runner, error);
    if (outcome != REFUSED)
        return min_int(outcome, VINFER_OK);

    *geometry = declared;
    if (geometry->fixed[AXIS_X] != geometry->fixed[AXIS_Y])
        outcome = find_open_sizes(geometry, runner, error);
    if (outcome != REFUSED)
        return min_int(outcome, VINFER_OK);
    return find_fixed_size(geometry, runner, frame, error);
}

int geometry_round_up(const Geometry *geometry, int axis, int size)
{
    const int remainder = geometry->proven[axis] % geometry->multiple;
    return round_up(size - remainder, geometry->multiple) + remainder;
}

int geometry_fit(const Geometry *geometry, Runner *runner, int size[AXES], VinferError *error)
{
    bool small = false;
    for (int axis = 0; axis < AXES; axis++)
        if (!geometry->fixed[axis]) {
            size[axis] = geometry_round_up(geometry, axis, max_int(size[axis], geometry->minimum));
            small |= size[axis] < geometry->proven[axis];
        }
    if (!small)
        return VINFER_OK;

    /* Mirrored padding and pooling fail below some size. */
    SizeTrial trial = trial_of(geometry, size[AXIS_X], size[AXIS_Y]);
    trial.form = geometry->form;
    const int outcome = attempt(runner, &trial, error);
    TRY(outcome);
    if (outcome == REFUSED || !predicts(geometry, &trial))
        for (int axis = 0; axis < AXES; axis++)
            if (!geometry->fixed[axis])
                size[axis] = max_int(size[axis], geometry->proven[axis]);
    return VINFER_OK;
}

OutputForm geometry_output(const Geometry *geometry, int width, int height)
{
    OutputForm form = geometry->form;
    form.shape.width = scaled_size(geometry->scaling[AXIS_X], width);
    form.shape.height = scaled_size(geometry->scaling[AXIS_Y], height);
    return form;
}
