#include "media/stream_options.h"

#include <libavutil/avstring.h>
#include <libavutil/parseutils.h>
#include <libavutil/pixdesc.h>
#include <string.h>

#include "base/message.h"
#include "base/values.h"

static int parse_pixel_format(const char *text, enum AVPixelFormat *format)
{
    if ((*format = av_get_pix_fmt(text)) != AV_PIX_FMT_NONE)
        return STATUS_OK;
    NearestWord nearest = {.wanted = text};
    for (const AVPixFmtDescriptor *other = NULL; (other = av_pix_fmt_desc_next(other));)
        nearest_offer(&nearest, other->name);
    return USAGE("-pix_fmt: there is no pixel format '%s'%s", text,
                 nearest_hint(&nearest, "", "; `ffmpeg -pix_fmts` lists them"));
}

int file_option_set(FileOptions *file, const char *name, const char *value)
{
    if (!strcmp(name, "s"))
        return parse_size("-s", value, &file->width, &file->height);
    if (!strcmp(name, "pix_fmt"))
        return parse_pixel_format(value, &file->pixel_format);
    if (av_parse_video_rate(&file->rate, value) < 0)
        return USAGE("-r: '%s' is not a frame rate; write it as 25, 29.97 or 30000/1001", value);
    return STATUS_OK;
}

static int parse_fps_mode(const char *text, FpsMode *mode)
{
    static const char *const names[] = {
        [FPS_AUTO] = "auto,-1",
        [FPS_PASSTHROUGH] = "passthrough,0",
        [FPS_CONSTANT] = "cfr,1",
        [FPS_VARIABLE] = "vfr,2",
    };
    for (int i = 0; i < COUNT(names); i++) {
        if (av_match_list(text, names[i], ',') > 0) {
            *mode = i;
            return STATUS_OK;
        }
    }
    return USAGE("-fps_mode: '%s' is not one of auto, passthrough, cfr and vfr", text);
}

int stream_options_apply(OutputConfig *config, const StreamPlace *place)
{
    for (int i = 0; i < config->stream_options.count; i++) {
        const Setting *option = &config->stream_options.items[i];
        if (place && !stream_matches(option->streams, place))
            continue;
        if (!strcmp(option->name, "frames"))
            TRY(parse_integer("-frames", option->value, 0, INT64_MAX, &config->max_frames));
        else if (!strcmp(option->name, "fps_mode"))
            TRY(parse_fps_mode(option->value, &config->fps_mode));
        else if (strcmp(option->name, "filter") != 0)
            TRY(file_option_set(&config->file, option->name, option->value));
    }
    return STATUS_OK;
}

const char *stream_options_filter(const OutputConfig *config, const StreamPlace *place)
{
    const Setting *last = NULL;
    for (int i = 0; i < config->stream_options.count; i++) {
        const Setting *option = &config->stream_options.items[i];
        if (strcmp(option->name, "filter") != 0 ||
            (place && !stream_matches(option->streams, place)))
            continue;
        if (last && (!place || !strcmp(last->streams, option->streams)))
            warning("only the last -vf counts; join filters with commas to use them all");
        last = option;
    }
    return last ? last->value : NULL;
}

static int is_for_later_video(const Settings *settings)
{
    for (int i = 0; i < settings->count; i++) {
        const Setting *setting = &settings->items[i];
        const char *number;
        if (av_stristart(setting->streams, "v:", &number) && *number >= '1' && *number <= '9' &&
            strcmp(setting->value, "copy") != 0 && !av_match_name(setting->name, "disposition,bsf"))
            return 1;
    }
    return 0;
}

int encodes_several_videos(const OutputConfig *config)
{
    return settings_has(&config->file.settings, "map", NULL) &&
           (is_for_later_video(&config->file.settings) ||
            is_for_later_video(&config->stream_options));
}
