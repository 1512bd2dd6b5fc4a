/* dnn_interpolate: makes frames for the times between those that are sent.
 *
 * Each frame owes the results from its own time up to the next frame's. A result at its own time is
 * the frame itself, and so is every result before a cut or the end of the stream. */
#include "filters/dnn_interpolate.h"

#include <math.h>

#include <libavutil/parseutils.h>

#include "filters/picture/process.h"
#include "picture/properties.h"

enum { DEFAULT_FACTOR = 2, MAX_RESULTS = 1 << 20 };

typedef struct InterpolateSettings {
    int factor;
    char *fps;
} InterpolateSettings;

/* The time that the current frame covers, in its own time base. */
typedef struct Shown {
    int64_t start, length;
    int64_t first_result; /* with fps: counted from the origin */
} Shown;

typedef struct Interpolator {
    PictureState picture; /* first, for the shared callbacks */
    AVRational rate;      /* 0 with a factor */
    double origin;        /* the time of result 0 in seconds: that of the first frame ever sent */
    bool has_origin;
    Shown shown;
    bool told_of_halving;
} Interpolator;

typedef struct TimedTask {
    PictureTask picture; /* first, for the shared callbacks */
    int64_t pts, duration;
    AVRational time_base;
} TimedTask;

static const VinferOption options[] = {
    {"factor", VINFER_OPTION_INT, offsetof(InterpolateSettings, factor), "2", 2, 64,
     .help = "frames that come out for each that goes in, over the same time"},
    {"fps", VINFER_OPTION_STRING, offsetof(InterpolateSettings, fps),
     .help = "a constant frame rate to make instead, such as 60 or 60000/1001"},
    {0},
};

static int configure(Filter *filter, VinferError *error)
{
    const InterpolateSettings *settings = filter->settings;
    Interpolator *state = filter->state;
    if (settings->fps && av_parse_video_rate(&state->rate, settings->fps) < 0)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "fps: '%.200s' is not a frame rate; write one such as 60 or 60000/1001",
                           settings->fps);
    if (settings->fps && settings->factor != DEFAULT_FACTOR)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "factor and fps are both set; keep one");
    return VINFER_OK;
}

static int open_filter(Filter *filter, VinferError *error)
{
    const InterpolateSettings *settings = filter->settings;
    const Interpolator *state = filter->state;
    filter->timing.factor = settings->fps ? 0 : settings->factor;
    filter->timing.rate_num = state->rate.num;
    filter->timing.rate_den = state->rate.den;
    return picture_open(filter, (PictureRecipe){0}, error);
}

/* The origin outlasts a reset, so that after a seek the results fall at the same times. */
static int prepare(Filter *filter, Moment *moment, VinferError *error)
{
    Interpolator *state = filter->state;
    const AVFrame *frame = moment->frame;
    if (state->rate.num &&
        (frame->pts == AV_NOPTS_VALUE || frame->time_base.num <= 0 || frame->time_base.den <= 0))
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "fps needs a timestamp and a time base on every frame; set them, or use "
                           "factor");
    if (state->rate.num && !state->has_origin) {
        state->origin = (double)frame->pts * av_q2d(frame->time_base);
        state->has_origin = true;
    }
    return picture_prepare(filter, moment, error);
}

/* Timestamps in fine units, such as milliseconds, were rounded to them. So a result within one such
 * unit of a frame is at that frame's time. */
static double tolerance_of(AVRational time_base)
{
    const double unit = av_q2d(time_base);
    return (unit <= 0.002 ? unit : 0) + 2e-6;
}

/* The first result that is not before this timestamp. */
static double result_from(const Interpolator *state, int64_t pts, AVRational time_base)
{
    const double seconds = (double)pts * av_q2d(time_base) - state->origin;
    return ceil((seconds - tolerance_of(time_base)) * av_q2d(state->rate));
}

void interpolate_from_zero(Filter *filter)
{
    Interpolator *state = filter->state;
    state->origin = 0;
    state->has_origin = true;
}

int64_t interpolate_results_before(const Filter *filter, int64_t pts, AVRational time_base)
{
    return (int64_t)fmin(result_from(filter->state, pts, time_base), 0x1p62);
}

static int count_results(Filter *filter, VinferError *error)
{
    const InterpolateSettings *settings = filter->settings;
    Interpolator *state = filter->state;
    const Moment *now = window_at(&filter->window, 0), *next = window_next(&filter->window);
    const AVFrame *frame = now->frame;
    Shown *shown = &state->shown;
    shown->start = frame->pts;
    /* The last frame may have no duration, and is then shown as long as the one before. */
    if (next && next->frame->pts != AV_NOPTS_VALUE && frame->pts != AV_NOPTS_VALUE)
        shown->length = FFMAX(av_sat_sub64(next->frame->pts, frame->pts), 0);
    else if (frame_duration(frame) > 0 || !now->number)
        shown->length = FFMAX(frame_duration(frame), 1);
    if (!settings->fps)
        return settings->factor;

    const double first = result_from(state, shown->start, frame->time_base);
    const double count =
        result_from(state, av_sat_add64(shown->start, shown->length), frame->time_base) - first;
    if (count > MAX_RESULTS || fabs(first) > 0x1p62)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "the frame at %.3f s would become %.0f frames, past the limit of %d; "
                           "mend the timestamps with setpts, or use factor",
                           (double)frame->pts * av_q2d(frame->time_base), count, MAX_RESULTS);
    shown->first_result = (int64_t)first;
    return (int)count;
}

/* The time base becomes `factor` times finer, so that every time is exact, unless it cannot. */
static float time_by_factor(TimedTask *timed, const Shown *shown, AVRational time_base, int part,
                            int factor)
{
    const int finer = time_base.den <= INT_MAX / factor ? factor : 1;
    const int64_t offset = av_rescale(shown->length, (int64_t)part * finer, factor);
    timed->time_base = time_base.num ? av_mul_q(time_base, (AVRational){1, finer}) : time_base;
    timed->duration = av_rescale(shown->length, (int64_t)(part + 1) * finer, factor) - offset;
    timed->pts = shown->start == AV_NOPTS_VALUE
                     ? AV_NOPTS_VALUE
                     : av_sat_add64(av_rescale(shown->start, finer, 1), offset);
    return (float)part / (float)factor;
}

static float time_by_rate(TimedTask *timed, const Interpolator *state, AVRational time_base,
                          int part)
{
    const int64_t result = state->shown.first_result + part;
    timed->time_base = av_inv_q(state->rate);
    timed->duration = 1;
    timed->pts = llround(state->origin * av_q2d(state->rate)) + result;
    const double late = state->origin + (double)result / av_q2d(state->rate) -
                        (double)state->shown.start * av_q2d(time_base);
    return late <= tolerance_of(time_base)
               ? 0
               : (float)(late / ((double)state->shown.length * av_q2d(time_base)));
}

static int plan(Filter *filter, Task *task, VinferError *error)
{
    const InterpolateSettings *settings = filter->settings;
    Interpolator *state = filter->state;
    TimedTask *timed = task->state;
    const AVRational time_base = task->input->time_base;
    const float time = settings->fps ? time_by_rate(timed, state, time_base, task->part)
                                     : time_by_factor(timed, &state->shown, time_base, task->part,
                                                      settings->factor);
    const Moment *next = window_next(&filter->window);
    if (time == 0 || !next || next->starts_shot)
        return VINFER_OK;
    if (!filter->signature.has_time && fmodf(time * 16, 1) != 0 && !state->told_of_halving) {
        log_message(&filter->log, VINFER_LOG_NOTICE,
                    "%s makes only midpoints, so other times are rounded to a sixteenth of a frame "
                    "and take up to four runs; a model with a time input is faster",
                    filter->signature.path);
        state->told_of_halving = true;
    }
    timed->picture.time = time;
    return picture_plan(filter, task, error);
}

static int finish(Filter *filter, Task *task, VinferError *error)
{
    const TimedTask *timed = task->state;
    TRY(picture_finish(filter, task, error));
    AVFrame *frame = task->job_count ? task->output : task->input;
    frame->pts = frame->best_effort_timestamp = timed->pts;
    frame->pkt_dts = AV_NOPTS_VALUE;
    frame->time_base = timed->time_base;
    frame_set_duration(frame, timed->duration);
    if (task->part)
        properties_mark_as_added(frame);
    return VINFER_OK;
}

const FilterClass dnn_interpolate_filter = {
    .info = {"dnn_interpolate", "Raise the frame rate with a model that makes frames between two."},
    .options = &(const VinferOptionGroup){"dnn_interpolate", options, sizeof(InterpolateSettings)},
    .positional = (const char *const[]){"dnn_backend", "model", "factor", NULL},
    .purpose = PURPOSE_INTERPOLATION,
    .state_size = sizeof(Interpolator),
    .task_size = sizeof(TimedTask),
    .configure = configure,
    .open = open_filter,
    .prepare = prepare,
    .count_results = count_results,
    .plan = plan,
    .finish = finish,
    .close = picture_close,
    PICTURE_CALLBACKS,
};
