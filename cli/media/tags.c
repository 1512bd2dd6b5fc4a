#include "media/tags.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>

#include "base/message.h"

static int measures_stream(const char *key)
{
    static const char *const starts[] = {"encoder", "duration",     "bps",        "number_of_",
                                         "rotate",  "_statistics_", "alpha_mode", "vendor_id"};
    for (int i = 0; i < COUNT(starts); i++)
        if (av_stristart(key, starts[i], NULL))
            return 1;
    return 0;
}

static int copy_tags(AVDictionary **to, const AVDictionary *from, int is_encoded)
{
    const AVDictionaryEntry *tag = NULL;
    while ((tag = av_dict_get(from, "", tag, AV_DICT_IGNORE_SUFFIX)))
        if (!(is_encoded && measures_stream(tag->key)) &&
            av_dict_set(to, tag->key, tag->value, 0) < 0)
            return OUT_OF_MEMORY();
    return STATUS_OK;
}

/* -metadata[:g] is the file's, for which `place` is NULL, and -metadata:s[:specifier] a stream's.
 */
static int is_meant(const char *target, const StreamPlace *place)
{
    if (!place)
        return !*target || !strcmp(target, "g");
    return *target == 's' && stream_matches(target + 1 + (target[1] == ':'), place);
}

static int set_given_tags(AVDictionary **tags, Settings *settings, const StreamPlace *place)
{
    for (int i = 0; i < settings->count; i++) {
        Setting *setting = &settings->items[i];
        if (strcmp(setting->name, "metadata") != 0 || !is_meant(setting->streams, place))
            continue;
        setting->used = 1;
        const size_t length = strcspn(setting->value, "=");
        const char *value = setting->value + length + 1;
        char *key = av_strndup(setting->value, length);
        if (!key || av_dict_set(tags, key, *value ? value : NULL, AV_DICT_DONT_STRDUP_KEY) < 0)
            return OUT_OF_MEMORY();
    }
    return STATUS_OK;
}

static int copy_chapter(AVFormatContext *to, const AVChapter *from, int64_t origin, int slowdown,
                        TimeWindow window, int64_t offset)
{
    const AVRational base = from->time_base;
    const int64_t shift = time_to_ticks(origin, base), moved = time_to_ticks(offset, base);
    const int64_t start = FFMAX(time_scaled(av_sat_sub64(from->start, shift), slowdown, 1),
                                time_to_ticks(window.start, base));
    const int64_t end = FFMIN(time_scaled(av_sat_sub64(from->end, shift), slowdown, 1),
                              time_to_ticks(window.end, base));
    if (start > end || (start == end && from->start != from->end))
        return STATUS_OK;

    AVChapter *chapter = av_mallocz(sizeof *chapter);
    int count = (int)to->nb_chapters;
    if (!chapter || av_dynarray_add_nofree((void *)&to->chapters, &count, chapter) < 0) {
        av_free(chapter);
        return OUT_OF_MEMORY();
    }
    to->nb_chapters = count;
    chapter->id = from->id;
    chapter->time_base = base;
    chapter->start = FFMAX(av_sat_add64(start, moved), 0);
    chapter->end = FFMAX(av_sat_add64(end, moved), 0);
    return copy_tags(&chapter->metadata, from->metadata, 0);
}

int copy_chapters(AVFormatContext *to, const Input *from, int slowdown, TimeWindow window,
                  int64_t offset)
{
    for (unsigned i = 0; i < from->file->nb_chapters; i++)
        TRY(copy_chapter(to, from->file->chapters[i], from->origin, slowdown, window, offset));
    return STATUS_OK;
}

int copy_file_tags(AVFormatContext *to, const Input *from, OutputConfig *config)
{
    if (from)
        TRY(copy_tags(&to->metadata, from->file->metadata, 1));
    return set_given_tags(&to->metadata, &config->file.settings, NULL);
}

void copy_loop_count(AVFormatContext *to, OutputConfig *config)
{
    const char *format = to->oformat->name, *option = strcmp(format, "apng") ? "loop" : "plays";
    int count = FFMIN(config->pictures->plays, UINT16_MAX);
    if (config->pictures
            ->writes_loop) { /* the muxer would write its count into the colour profile */
        av_opt_set_int(to->priv_data, option, 0, 0);
        return;
    }
    if (count < 0 || !av_match_name(format, "gif,apng,webp,avif") ||
        settings_find(&config->file.settings, option, NULL))
        return;
    if (count && !strcmp(format, "gif")) /* it counts the repeats, and 0 is taken */
        count = count == 1 ? -1 : count - 1;
    av_opt_set_int(to->priv_data, option, count, 0);
}

int copy_stream_tags(AVStream *to, const AVStream *from, OutputConfig *config,
                     const StreamPlace *place, int is_encoded)
{
    /* An attachment cannot be written without its name and type. */
    if (from && (!config->drop_metadata || to->codecpar->codec_type == AVMEDIA_TYPE_ATTACHMENT))
        TRY(copy_tags(&to->metadata, from->metadata, is_encoded));
    return set_given_tags(&to->metadata, &config->file.settings, place);
}
