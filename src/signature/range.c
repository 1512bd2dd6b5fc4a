/* Finds the range of values that a model works in, from what it makes of a test picture.
 *
 * Nothing in a file says whether white is 1 or 255. Worse, a network of convolutions and ReLUs
 * gives nearly the same picture either way, and only its biases are out by a factor of 255. So 0 to
 * 1 is given up only on clear evidence: it gives no picture at all where 0 to 255 does, or an
 * upscaler beats bicubic scaling at 0 to 255, and does worse at 0 to 1. */
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "signature/runner.h"
#include "signature/steps.h"

enum {
    PERIOD = 32,    /* of the test picture, in input pixels */
    KEPT_SIDE = 96, /* of the corner of the result that is looked at */
    COLOURS = 3,
};

typedef struct RangeTrial {
    Signature *signature;
    bool in_colour;
    float pattern[COLOURS][PERIOD][PERIOD]; /* the input, with white at 1 */
    float result[COLOURS][KEPT_SIDE][KEPT_SIDE];
    float wanted[COLOURS][KEPT_SIDE][KEPT_SIDE]; /* the scene, at the result's size */
    int kept[AXES];
} RangeTrial;

/* ---- The test picture ---- */

static float triangle(float position)
{
    return fabsf(position / PERIOD - floorf(position / PERIOD) - 0.5f) * 4 - 1;
}

/* Soft shading, and a disc with a sharp edge, at a point in input pixels. */
static float scene_at(int colour, float x, float y)
{
    const float across = triangle(x + 7 * (float)colour), down = triangle(y - 5 * (float)colour);
    const float from_centre[] = {triangle(x), triangle(y)};
    const bool in_disc =
        (from_centre[0] + 1) * (from_centre[0] + 1) + (from_centre[1] + 1) * (from_centre[1] + 1) <
        1.2f;
    return 0.42f + 0.06f * across * (3 - across * across) + 0.05f * down * (3 - down * down) +
           (in_disc ? 0.2f : 0);
}

/* The scene's mean over a square. */
static float scene_over(int colour, float x, float y, float side, int samples)
{
    float sum = 0;
    for (int row = 0; row < samples; row++)
        for (int column = 0; column < samples; column++)
            sum += scene_at(colour, x + side * ((float)column + 0.5f) / (float)samples,
                            y + side * ((float)row + 0.5f) / (float)samples);
    return sum / (float)(samples * samples);
}

/* Where a pixel of the result begins, in input pixels. */
static float input_position(Scaling scaling, int position)
{
    return ((float)position + (float)scaling.shaved / 2) * (float)scaling.den / (float)scaling.num;
}

static void draw(RangeTrial *trial)
{
    const Scaling *scaling = trial->signature->geometry.scaling;
    const float side = (float)scaling[AXIS_X].den / (float)scaling[AXIS_X].num;
    for (int c = 0; c < (trial->in_colour ? COLOURS : 1); c++) {
        for (int y = 0; y < PERIOD; y++)
            for (int x = 0; x < PERIOD; x++)
                trial->pattern[c][y][x] = scene_over(c, (float)x, (float)y, 1, 4);
        for (int y = 0; y < trial->kept[AXIS_Y]; y++)
            for (int x = 0; x < trial->kept[AXIS_X]; x++)
                trial->wanted[c][y][x] = scene_over(c, input_position(scaling[AXIS_X], x),
                                                    input_position(scaling[AXIS_Y], y), side, 2);
    }
}

static void read_pattern(void *opaque, int frame, int x, int y, int count, float *values,
                         int stride)
{
    (void)frame;
    const RangeTrial *trial = opaque;
    const Encoding *encoding = &trial->signature->input_encoding;
    for (int c = 0; c < encoding->channels; c++)
        for (int i = 0; i < count; i++)
            values[(ptrdiff_t)c * stride + i] = encode_pixel(
                encoding, c,
                255 * trial->pattern[trial->in_colour ? c : 0][y % PERIOD][(x + i) % PERIOD]);
}

static void keep_result(void *opaque, int x, int y, int count, const float *values, int stride)
{
    RangeTrial *trial = opaque;
    for (int c = 0; c < trial->signature->output_encoding.channels && y < KEPT_SIDE; c++)
        for (int i = 0; i < count && x + i < KEPT_SIDE; i++)
            trial->result[c][y][x + i] = values[(ptrdiff_t)c * stride + i];
}

static int run_pattern(RangeTrial *trial, Runner *runner, VinferError *error)
{
    const Geometry *geometry = &trial->signature->geometry;
    const PictureJob job = {.opaque = trial, .read = read_pattern, .write = keep_result};
    return runner_run_once(runner, geometry->proven, &geometry->form, job, error);
}

/* ---- Judging a result ---- */

/* How a result compares with the scene, with white at 1. Any of these may be NaN. */
typedef struct Resemblance {
    double error;    /* root mean square */
    double contrast; /* its spread against the scene's */
    double correlation;
} Resemblance;

/* Leaves out the edges of the result, where padding shows. */
static int margin_of(const RangeTrial *trial, int axis)
{
    return trial->kept[axis] / 8;
}

static Resemblance judge(const RangeTrial *trial, const Encoding *encoding)
{
    double count = 0, got = 0, wanted = 0, got_squares = 0, wanted_squares = 0, products = 0;
    const int left = margin_of(trial, AXIS_X), top = margin_of(trial, AXIS_Y);
    for (int c = 0; c < encoding->channels; c++)
        for (int y = top; y < trial->kept[AXIS_Y] - top; y++)
            for (int x = left; x < trial->kept[AXIS_X] - left; x++) {
                const double a = decode_value(encoding, c, trial->result[c][y][x]) / 255;
                const double b = trial->wanted[trial->in_colour ? c : 0][y][x];
                count++;
                got += a;
                wanted += b;
                got_squares += a * a;
                wanted_squares += b * b;
                products += a * b;
            }
    const double got_spread = sqrt(fmax(got_squares - got * got / count, 0));
    const double wanted_spread = sqrt(fmax(wanted_squares - wanted * wanted / count, 0));
    return (Resemblance){sqrt(fmax(got_squares - 2 * products + wanted_squares, 0) / count),
                         got_spread / wanted_spread,
                         (products - got * wanted / count) / (got_spread * wanted_spread)};
}

static bool is_picture_of_scene(Resemblance verdict)
{
    return verdict.error < 0.4 && verdict.contrast > 0.3 && verdict.contrast < 3 &&
           verdict.correlation > 0.7;
}

static bool is_no_picture(Resemblance verdict)
{
    return !(verdict.error < 0.75 && verdict.contrast > 0.1 && verdict.correlation > 0.3);
}

static float cubic_weight(float distance)
{
    const float d = fabsf(distance);
    return d < 1 ? (1.5f * d - 2.5f) * d * d + 1 : ((-0.5f * d + 2.5f) * d - 4) * d + 2;
}

static float bicubic_at(const float pattern[PERIOD][PERIOD], float x, float y)
{
    const int left = (int)floorf(x) - 1, top = (int)floorf(y) - 1;
    float sum = 0;
    for (int row = top; row < top + 4; row++)
        for (int column = left; column < left + 4; column++)
            sum += pattern[row - round_down(row, PERIOD)][column - round_down(column, PERIOD)] *
                   cubic_weight(y - (float)row) * cubic_weight(x - (float)column);
    return sum;
}

/* Replaces the result. */
static Resemblance judge_bicubic(RangeTrial *trial)
{
    const Scaling *scaling = trial->signature->geometry.scaling;
    const float to_centre = ((float)scaling[AXIS_X].den / (float)scaling[AXIS_X].num - 1) / 2;
    const Encoding unit = {trial->in_colour ? COLOURS : 1, {255, 255, 255}, {0}};
    for (int c = 0; c < unit.channels; c++)
        for (int y = 0; y < trial->kept[AXIS_Y]; y++)
            for (int x = 0; x < trial->kept[AXIS_X]; x++)
                trial->result[c][y][x] = bicubic_at((const float(*)[PERIOD])trial->pattern[c],
                                                    input_position(scaling[AXIS_X], x) + to_centre,
                                                    input_position(scaling[AXIS_Y], y) + to_centre);
    return judge(trial, &unit);
}

/* ---- Pictures ---- */

static Encoding with_scale(Encoding encoding, float scale)
{
    for (int c = 0; c < MAX_FRAME_CHANNELS; c++)
        encoding.scale[c] = scale;
    return encoding;
}

static bool is_unset(const float scale[3])
{
    return scale[0] == 0 && scale[1] == 0 && scale[2] == 0;
}

/* Judges the last result. If it is no picture, but would be in the other range, that is taken. */
static Resemblance judge_either_way(const RangeTrial *trial, Encoding *output)
{
    const Resemblance verdict = judge(trial, output);
    const Encoding other = with_scale(*output, 255 / output->scale[0]);
    if (!is_unset(trial->signature->config.picture->output_scale) || !is_no_picture(verdict) ||
        trial->signature->geometry.form.type == VINFER_TYPE_U8)
        return verdict;
    const Resemblance second = judge(trial, &other);
    if (!is_picture_of_scene(second))
        return verdict;
    *output = other;
    return second;
}

static int try_bytes(RangeTrial *trial, Runner *runner, Resemblance usual, VinferError *error)
{
    Signature *signature = trial->signature;
    const Encoding input = signature->input_encoding;
    Encoding output = signature->output_encoding;
    if (is_unset(signature->config.picture->output_scale))
        output = with_scale(output, 1);
    signature->input_encoding = with_scale(input, 1);
    TRY(run_pattern(trial, runner, error));
    const Resemblance bytes = judge_either_way(trial, &output);
    log_message(signature->config.log, VINFER_LOG_VERBOSE,
                "a test picture comes out %.2f codes wrong in 0-1, and %.2f in 0-255",
                255 * usual.error, 255 * bytes.error);
    if (is_picture_of_scene(bytes) &&
        (is_no_picture(usual) ||
         (bytes.error < 0.8 * usual.error && bytes.error < 0.9 * judge_bicubic(trial).error)))
        signature->output_encoding = output;
    else
        signature->input_encoding = input;
    return VINFER_OK;
}

static int find_picture_range(RangeTrial *trial, Runner *runner, VinferError *error)
{
    Signature *signature = trial->signature;
    const float input_scale = signature->input_encoding.scale[0];
    const float output_scale = signature->output_encoding.scale[0];
    const Scaling scaling = signature->geometry.scaling[AXIS_X];
    const Resemblance usual = judge_either_way(trial, &signature->output_encoding);
    if (signature->type != VINFER_TYPE_U8 && (is_no_picture(usual) || scaling.num > scaling.den))
        TRY(try_bytes(trial, runner, usual, error));
    const float in = signature->input_encoding.scale[0], out = signature->output_encoding.scale[0];
    if (in != input_scale || out != output_scale)
        log_message(signature->config.log, VINFER_LOG_NOTICE,
                    "%s takes 0-%g and gives 0-%g, by a trial; set scale=%g:output_scale=%g to "
                    "silence this, or other values if it is wrong",
                    signature->path, 255 / in, 255 / out, in, out);
    return VINFER_OK;
}

/* Three frames of three colours have one shape, whichever axis is which. Read the wrong way, the
 * test picture loses its colours. */
static int find_time_axis(RangeTrial *trial, Runner *runner, VinferError *error)
{
    Signature *signature = trial->signature;
    const Resemblance usual = judge(trial, &signature->output_encoding);
    signature->frames_within_colours = true;
    TRY(run_pattern(trial, runner, error));
    const Resemblance other = judge(trial, &signature->output_encoding);
    signature->frames_within_colours = other.correlation > fmax(usual.correlation + 0.02, 0.7);
    return run_pattern(trial, runner, error);
}

/* ---- Masks ---- */

static void find_mask_range(const RangeTrial *trial)
{
    Signature *signature = trial->signature;
    const int channels = signature->output_encoding.channels;
    float low = INFINITY, high = -INFINITY, off_sum = 0;
    for (int y = 0; y < trial->kept[AXIS_Y]; y++)
        for (int x = 0; x < trial->kept[AXIS_X]; x++) {
            const float first = trial->result[0][y][x], last = trial->result[channels - 1][y][x];
            low = fminf(low, fminf(first, last));
            high = fmaxf(high, fmaxf(first, last));
            off_sum = fmaxf(off_sum, fabsf(first + last - 1));
        }
    if (channels == 2)
        signature->mask_is_logits = low < -0.01f || off_sum > 0.02f;
    else if (low > -1 && high > 32)
        signature->output_encoding = with_scale(signature->output_encoding, 1);
    else
        signature->mask_is_logits = low < -0.5f || high > 1.5f;
}

/* ---- Either ---- */

static Encoding encoding_of(int channels, VinferType type, const float scale[3],
                            const float mean[3])
{
    Encoding encoding = {.channels = channels};
    for (int c = 0; c < MAX_FRAME_CHANNELS; c++) {
        const int given = channels <= COLOURS ? c % COLOURS : 0;
        encoding.scale[c] = scale[given] != 0 ? scale[given] : type == VINFER_TYPE_U8 ? 1 : 255;
        encoding.mean[c] = mean[given];
    }
    return encoding;
}

void range_assume(Signature *signature)
{
    static const float unset[3];
    const BaseSettings *base = signature->config.base;
    const PictureSettings *settings = signature->config.picture;
    const OutputForm *form = &signature->geometry.form;
    /* A mask is not in the colours of the input. */
    const bool follows_input = signature->config.purpose != PURPOSE_MATTE;
    signature->input_encoding =
        encoding_of(signature->channels, signature->type, base->scale, base->mean);
    signature->output_encoding = encoding_of(
        form->shape.channels, form->type,
        is_unset(settings->output_scale) && follows_input ? base->scale : settings->output_scale,
        settings->has_output_mean ? settings->output_mean
        : follows_input           ? base->mean
                                  : unset);
}

int range_find(Signature *signature, Runner *runner, VinferError *error)
{
    const PictureSettings *settings = signature->config.picture;
    const OutputForm *form = &signature->geometry.form;
    const bool is_matte = signature->config.purpose == PURPOSE_MATTE;
    const bool is_open = is_matte
                             ? is_unset(settings->output_scale) && form->type != VINFER_TYPE_U8
                             : settings->guess_range && is_unset(signature->config.base->scale);
    const bool doubts_axes = signature->inputs[signature->picture_input].declared.rank == 5 &&
                             signature->layout == LAYOUT_NCHW && signature->frames == COLOURS &&
                             signature->channels == COLOURS && form->shape.channels == COLOURS;
    if ((!is_open && !doubts_axes) || settings->planes != PLANES_PIXELS)
        return VINFER_OK;

    RangeTrial *trial = calloc(1, sizeof *trial);
    if (!trial)
        return OUT_OF_MEMORY(error);
    trial->signature = signature;
    trial->in_colour = signature->channels == COLOURS && form->shape.channels == COLOURS;
    for (int axis = 0; axis < AXES; axis++)
        trial->kept[axis] = min_int(output_length(form, axis), KEPT_SIDE);
    draw(trial);
    int status = run_pattern(trial, runner, error);
    if (status >= 0 && doubts_axes)
        status = find_time_axis(trial, runner, error);
    if (status >= 0 && is_open && is_matte)
        find_mask_range(trial);
    else if (status >= 0 && is_open)
        status = find_picture_range(trial, runner, error);
    free(trial);
    return status;
}
