#include "media/key_frames.h"

#include <libavutil/avstring.h>
#include <libavutil/mem.h>
#include <libavutil/parseutils.h>
#include <math.h>
#include <string.h>

#include "base/message.h"

enum { NUMBER, FORCED, LAST_FORCED_NUMBER, LAST_FORCED_TIME, TIME };

static int compare_times(const void *a, const void *b)
{
    return FFDIFFSIGN(*(const int64_t *)a, *(const int64_t *)b);
}

static int read_times(KeyFrames *keys, const char *text)
{
    for (const char *rest = text; *rest; rest += *rest != '\0') {
        char word[64];
        const size_t length = strcspn(rest, ",");
        av_strlcpy(word, rest, FFMIN(length + 1, sizeof word));
        rest += length;
        int64_t time;
        if (av_parse_time(&time, word, 1) < 0)
            return USAGE("-force_key_frames: '%s' is not a time; write times as 0,2.5,5, or "
                         "expr:gte(t,n_forced*2), or source",
                         word);
        if (!av_dynarray2_add((void **)&keys->times, &keys->count, sizeof time,
                              (const uint8_t *)&time))
            return OUT_OF_MEMORY();
    }
    if (keys->count)
        qsort(keys->times, keys->count, sizeof *keys->times, compare_times);
    return STATUS_OK;
}

int key_frames_open(KeyFrames *keys, const char *text)
{
    static const char *const names[] = {"n", "n_forced", "prev_forced_n", "prev_forced_t",
                                        "t", NULL};
    *keys = (KeyFrames){.values = {[LAST_FORCED_NUMBER] = NAN, [LAST_FORCED_TIME] = NAN}};
    const char *formula;
    if (!text || (keys->follows_source = av_match_name(text, "source,source_no_drop")))
        return STATUS_OK;
    if (!av_strstart(text, "expr:", &formula))
        return read_times(keys, text);
    if (av_expr_parse(&keys->expression, formula, names, NULL, NULL, NULL, NULL, 0, NULL) < 0)
        return USAGE("-force_key_frames: '%s' is not an expression of n, t, n_forced, "
                     "prev_forced_n and prev_forced_t",
                     formula);
    return STATUS_OK;
}

/* Its time counts from the first frame. */
static int expression_forces(KeyFrames *keys, const AVFrame *frame)
{
    double *values = keys->values;
    if (!values[NUMBER])
        keys->first_pts = frame->pts;
    values[TIME] = (double)av_sat_sub64(frame->pts, keys->first_pts) * frame->time_base.num /
                   frame->time_base.den;
    const int forces = av_expr_eval(keys->expression, values, NULL) != 0;
    if (forces) {
        values[FORCED]++;
        values[LAST_FORCED_NUMBER] = values[NUMBER];
        values[LAST_FORCED_TIME] = values[TIME];
    }
    values[NUMBER]++;
    return forces;
}

int key_frames_force(KeyFrames *keys, const AVFrame *frame, int64_t time)
{
    if (keys->follows_source)
        return frame->pict_type == AV_PICTURE_TYPE_I;
    if (keys->expression)
        return expression_forces(keys, frame);
    const int first = keys->next;
    while (keys->next < keys->count && keys->times[keys->next] <= time)
        keys->next++;
    return keys->next > first;
}

void key_frames_close(KeyFrames *keys)
{
    av_expr_free(keys->expression);
    av_free(keys->times);
    *keys = (KeyFrames){0};
}
