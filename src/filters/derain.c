/* derain: removing rain or haze, on the frames that `enable` picks. */
#include <math.h>

#include <libavutil/eval.h>
#include <libavutil/log.h>

#include "filters/picture/process.h"

typedef struct DerainSettings {
    int filter_type;
    char *enable;
    int residual;
} DerainSettings;

typedef struct Derainer {
    PictureState picture; /* first, for the shared callbacks */
    AVExpr *enable;
    int64_t frame_count;
} Derainer;

static const VinferNamedValue filter_types[] = {
    {"derain", 0, "the model removes rain"},
    {"dehaze", 1, "the model removes haze"},
    {0},
};

static const VinferOption options[] = {
    {.name = "filter_type",
     .type = VINFER_OPTION_INT,
     .offset = offsetof(DerainSettings, filter_type),
     .default_value = "derain",
     .max = 1,
     .help = "what the model does; a label only",
     .values = filter_types},
    {.name = "enable",
     .type = VINFER_OPTION_STRING,
     .offset = offsetof(DerainSettings, enable),
     .help = "expression of t, n, w and h: frames for which it is 0 pass unchanged"},
    RESIDUAL_OPTION(DerainSettings),
    {0},
};

static int configure(Filter *filter, VinferError *error)
{
    static const char *const variables[] = {"t", "n", "pos", "w", "h", NULL};
    const DerainSettings *settings = filter->settings;
    Derainer *state = filter->state;
    if (!settings->enable)
        return VINFER_OK;
    /* The offset takes libavutil's own message below any log level. */
    const int status = av_expr_parse(&state->enable, settings->enable, variables, NULL, NULL, NULL,
                                     NULL, AV_LOG_MAX_OFFSET, NULL);
    if (status == AVERROR(ENOMEM))
        return OUT_OF_MEMORY(error);
    if (status < 0)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "enable: '%s' is not an expression; write one of t, n, w and h, such as "
                           "enable='between(t,2,5)'",
                           settings->enable);
    return VINFER_OK;
}

static int open_filter(Filter *filter, VinferError *error)
{
    const DerainSettings *settings = filter->settings;
    return picture_open(filter, (PictureRecipe){.residual = settings->residual}, error);
}

static int plan(Filter *filter, Task *task, VinferError *error)
{
    Derainer *state = filter->state;
    const AVFrame *frame = task->input;
    const bool timed = frame->pts != AV_NOPTS_VALUE && frame->time_base.num;
    const double values[] = {timed ? (double)frame->pts * av_q2d(frame->time_base) : NAN,
                             (double)state->frame_count++, NAN, frame->width, frame->height};
    if (state->enable && !(fabs(av_expr_eval(state->enable, values, NULL)) >= 0.5))
        return VINFER_OK;
    return picture_plan(filter, task, error);
}

static void close_filter(Filter *filter)
{
    Derainer *state = filter->state;
    av_expr_free(state->enable);
    picture_close(filter);
}

const FilterClass derain_filter = {
    .info = {"derain", "Remove rain or haze with a model."},
    .options = &(const VinferOptionGroup){"derain", options, sizeof(DerainSettings)},
    .positional =
        (const char *const[]){"filter_type", "dnn_backend", "model", "input", "output", NULL},
    .state_size = sizeof(Derainer),
    .configure = configure,
    .open = open_filter,
    .plan = plan,
    .close = close_filter,
    PICTURE_FILTER_MEMBERS,
};
