#include "media/settings.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/opt.h>

#include "base/message.h"

int settings_add(Settings *settings, const char *name, const char *streams, const char *value)
{
    Setting setting = {.streams = streams, .value = value};
    snprintf(setting.name, sizeof setting.name, "%.*s", (int)strcspn(name, ":"), name);
    if (!*streams && av_match_list(setting.name, "b,q,profile,level,tag", ',') > 0)
        setting.streams = "v"; /* no one value suits both video and audio */
    if (!strcmp(setting.name, "metadata") && !strchr(value, '='))
        return USAGE("-metadata: '%s' has no '='; write KEY=VALUE", value);

    Setting *items = av_realloc_array(settings->items, settings->count + 1, sizeof *items);
    if (!items)
        return OUT_OF_MEMORY();
    items[settings->count++] = setting;
    settings->items = items;
    return STATUS_OK;
}

int settings_exists(NearestWord *nearest)
{
    return class_has_option(avcodec_get_class(), nearest) ||
           class_has_option(avformat_get_class(), nearest);
}

int stream_matches(const char *specifier, const StreamPlace *place)
{
    static const char letters[AVMEDIA_TYPE_NB] = {
        [AVMEDIA_TYPE_VIDEO] = 'v',    [AVMEDIA_TYPE_AUDIO] = 'a',      [AVMEDIA_TYPE_DATA] = 'd',
        [AVMEDIA_TYPE_SUBTITLE] = 's', [AVMEDIA_TYPE_ATTACHMENT] = 't',
    };
    if (!*specifier || !place)
        return !*specifier;
    int index = place->index;
    if (!av_isdigit(*specifier)) {
        if (place->type < 0 || av_tolower(*specifier) != letters[place->type])
            return 0;
        if (specifier[1] != ':')
            return !specifier[1];
        specifier += 2;
        index = place->index_in_type;
    }
    char *end;
    return strtol(specifier, &end, 10) == index && end != specifier && !*end;
}

int settings_has(const Settings *settings, const char *names, const StreamPlace *place)
{
    for (int i = 0; i < settings->count; i++)
        if (av_match_name(settings->items[i].name, names) &&
            stream_matches(settings->items[i].streams, place))
            return 1;
    return 0;
}

const char *settings_find(Settings *settings, const char *name, const StreamPlace *place)
{
    const char *value = NULL;
    for (int i = 0; i < settings->count; i++) {
        Setting *setting = &settings->items[i];
        if (!strcmp(setting->name, name) && stream_matches(setting->streams, place)) {
            setting->used = 1;
            value = setting->value;
        }
    }
    return value;
}

int settings_apply(Settings *settings, void *object, const StreamPlace *place, int flags)
{
    for (int i = 0; i < settings->count; i++) {
        Setting *setting = &settings->items[i];
        void *owner;
        if (av_match_list(setting->name, "ar,ac,aspect,ch_layout,sample_fmt", ',') > 0 ||
            !stream_matches(setting->streams, place) ||
            !av_opt_find2(object, setting->name, NULL, flags, AV_OPT_SEARCH_CHILDREN, &owner))
            continue;
        setting->used = 1;
        const int result = av_opt_set(owner, setting->name, setting->value, 0);
        if (result < 0)
            return USAGE("-%s: %s cannot take '%s': %s", setting->name,
                         (*(const AVClass **)owner)->item_name
                             ? (*(const AVClass **)owner)->item_name(owner)
                             : "FFmpeg",
                         setting->value,
                         result == AVERROR(ERANGE) ? "it is out of range" : "it is not valid");
    }
    return STATUS_OK;
}

void settings_report_unused(const Settings *settings)
{
    for (int i = 0; i < settings->count; i++) {
        const Setting *setting = &settings->items[i];
        /* Scripts give audio and subtitle options whether or not a file has such streams. */
        const int for_others = *setting->streams && !strchr("vV", *setting->streams);
        if (!setting->used && !for_others &&
            av_match_list(setting->name, "ar,ac,c,threads,ch_layout,sample_fmt", ',') <= 0)
            warning("-%s had no effect: the codecs and formats in use have no such option",
                    setting->name);
    }
}
