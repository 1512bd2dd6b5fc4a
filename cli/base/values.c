#include "base/values.h"

#include <errno.h>
#include <inttypes.h>
#include <libavutil/imgutils.h>
#include <libavutil/parseutils.h>
#include <stdlib.h>

#include "base/message.h"

int parse_integer(const char *option, const char *text, int64_t min, int64_t max, int64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (end != text && !*end && !errno && *value >= min && *value <= max)
        return STATUS_OK;
    if (max == INT64_MAX)
        return USAGE("%s: '%s' is not a whole number of %" PRId64 " or more", option, text, min);
    return USAGE("%s: '%s' is not a whole number from %" PRId64 " to %" PRId64, option, text, min,
                 max);
}

int parse_number(const char *option, const char *text, double min, double max, double *value)
{
    char *end;
    *value = strtod(text, &end);
    if (end != text && !*end && *value >= min && *value <= max)
        return STATUS_OK;
    return USAGE("%s: '%s' is not a number from %g to %g", option, text, min, max);
}

int parse_size(const char *option, const char *text, int *width, int *height)
{
    if (av_parse_video_size(width, height, text) < 0)
        return USAGE("%s: '%s' is not a size; write it as 1920x1080", option, text);
    message_mute(1);
    const int result = av_image_check_size(*width, *height, 0, NULL);
    message_mute(0);
    if (result < 0)
        return USAGE("%s: %s is too large; a frame holds up to 260 million pixels", option, text);
    return STATUS_OK;
}
