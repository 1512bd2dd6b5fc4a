#include "stream/timeline.h"

#include <math.h>

#include <libavutil/log.h>

#include "base/error.h"

static const VinferOption options[] = {
    {"enable", VINFER_OPTION_STRING, offsetof(TimelineSettings, enable),
     .help = "expression of t, n, w and h: frames for which it is 0 pass unchanged"},
    {0},
};

const VinferOptionGroup timeline_options = {"timeline", options, sizeof(TimelineSettings)};

enum { VARIABLE_T, VARIABLE_N, VARIABLE_POS, VARIABLE_W, VARIABLE_H, VARIABLE_COUNT };

int timeline_open(FramePicker *timeline, const TimelineSettings *settings, VinferError *error)
{
    static const char *const names[VARIABLE_COUNT + 1] = {"t", "n", "pos", "w", "h"};
    if (!settings->enable)
        return VINFER_OK;
    /* The offset takes libavutil's own message below any log level. */
    const int status = av_expr_parse(&timeline->expression, settings->enable, names, NULL, NULL,
                                     NULL, NULL, AV_LOG_MAX_OFFSET, NULL);
    if (status == AVERROR(ENOMEM))
        return OUT_OF_MEMORY(error);
    if (status < 0)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "enable: '%s' is not an expression; write one of t, n, w and h, such as "
                           "enable='between(t,2,5)'",
                           settings->enable);
    unsigned uses[VARIABLE_COUNT] = {0};
    av_expr_count_vars(timeline->expression, uses, VARIABLE_COUNT);
    timeline->counts_frames = uses[VARIABLE_N] > 0;
    return VINFER_OK;
}

bool timeline_picks(FramePicker *timeline, const AVFrame *frame)
{
    if (!timeline->expression)
        return true;
    const bool has_time = frame->pts != AV_NOPTS_VALUE && frame->time_base.num;
    const double values[VARIABLE_COUNT] = {
        [VARIABLE_T] = has_time ? (double)frame->pts * av_q2d(frame->time_base) : NAN,
        [VARIABLE_N] = (double)timeline->next_number++,
        [VARIABLE_POS] = NAN, /* FFmpeg's frames no longer tell their place in the file */
        [VARIABLE_W] = frame->width,
        [VARIABLE_H] = frame->height,
    };
    return fabs(av_expr_eval(timeline->expression, values, NULL)) >= 0.5;
}

void timeline_close(FramePicker *timeline)
{
    av_expr_free(timeline->expression);
    *timeline = (FramePicker){0};
}
