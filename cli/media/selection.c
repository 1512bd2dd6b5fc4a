#include "media/selection.h"

#include "base/message.h"

int is_cover_art(const AVStream *stream)
{
    return (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0;
}

static int is_dropped(const AVStream *stream, const FileOptions *file)
{
    const enum AVMediaType type = stream->codecpar->codec_type;
    return (type == AVMEDIA_TYPE_AUDIO && file->drop_audio) ||
           (type == AVMEDIA_TYPE_SUBTITLE && file->drop_subtitles) ||
           (type == AVMEDIA_TYPE_DATA && file->drop_data);
}

static int add(Selection *selection, const Input *input, AVStream *stream,
               const OutputConfig *config)
{
    /* MP4's chapter track is read as chapters, and comes already discarded. */
    if (is_dropped(stream, &input->config->file) || is_dropped(stream, &config->file) ||
        (stream->codecpar->codec_type == AVMEDIA_TYPE_DATA && stream->discard == AVDISCARD_ALL))
        return STATUS_OK;
    if (av_dynarray_add_nofree((void *)&selection->streams, &selection->count, stream) < 0)
        return OUT_OF_MEMORY();
    return STATUS_OK;
}

static void leave_out(Selection *selection, const AVStream *stream)
{
    int kept = 0;
    for (int i = 0; i < selection->count; i++)
        if (selection->streams[i] != stream)
            selection->streams[kept++] = selection->streams[i];
    selection->count = kept;
}

/* [-]0[:specifier][?] */
static int apply_map(Selection *selection, const Input *input, const OutputConfig *config,
                     const char *map)
{
    const int is_negative = *map == '-';
    const char *text = map + is_negative;
    if (*text++ != '0' || (*text && *text != ':' && *text != '?'))
        return USAGE("-map %s: there is one input, so a map starts with 0, as in 0:a:1", map);
    text += *text == ':';
    int length = (int)strcspn(text, "?");
    length -= length && text[length - 1] == ':';
    char specifier[256];
    snprintf(specifier, sizeof specifier, "%.*s", length, text);

    int matches = 0;
    for (unsigned i = 0; i < input->file->nb_streams; i++) {
        AVStream *stream = input->file->streams[i];
        const int result = avformat_match_stream_specifier(input->file, stream, specifier);
        if (result < 0)
            return USAGE("-map %s: '%s' is not a stream specifier, such as a or a:1", map,
                         specifier);
        matches += result;
        if (result && is_negative)
            leave_out(selection, stream);
        else if (result)
            TRY(add(selection, input, stream, config));
    }
    if (!matches && !is_negative && !strchr(text, '?'))
        return FAIL("-map %s: %s has no such stream; end the map with ? to let that pass", map,
                    input->name);
    return STATUS_OK;
}

/* Beside a movie, a video stream with a frame or a few is a motion photo's still, or a tile of it.
 */
static int is_still_of_movie(const AVFormatContext *file, const AVStream *stream)
{
    enum { FEW = 4 };
    if (stream->codecpar->codec_type != AVMEDIA_TYPE_VIDEO || is_cover_art(stream) ||
        stream->nb_frames < 1 || stream->nb_frames > FEW)
        return 0;
    for (unsigned i = 0; i < file->nb_streams; i++)
        if (file->streams[i]->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
            file->streams[i]->nb_frames > (stream->nb_frames == 1 ? 1 : FEW * stream->nb_frames))
            return 1;
    return 0;
}

/* Moving pictures before covers; then, unless -map gave an order, the default, then the largest. */
static int64_t video_rank(const AVStream *stream, int was_mapped)
{
    const int64_t rank = is_cover_art(stream) ? 0 : INT64_C(1) << 62;
    if (was_mapped)
        return rank;
    const int64_t is_default = (stream->disposition & AV_DISPOSITION_DEFAULT) != 0;
    const int64_t area = (int64_t)stream->codecpar->width * stream->codecpar->height;
    return rank + (is_default << 61) + av_clip64(area, 0, INT32_MAX);
}

int select_streams(Selection *selection, const Input *input, OutputConfig *config)
{
    av_free((void *)selection->streams);
    *selection = (Selection){0};
    int was_mapped = 0;
    for (int i = 0; i < config->file.settings.count; i++) {
        Setting *setting = &config->file.settings.items[i];
        if (!strcmp(setting->name, "map")) {
            setting->used = was_mapped = 1;
            TRY(apply_map(selection, input, config, setting->value));
        }
    }
    /* One picture as the output is made of the still. */
    const int wants_movie = !config->finishes_old_folder && config->pictures->takes_frames;
    for (unsigned i = 0; !was_mapped && i < input->file->nb_streams; i++) {
        AVStream *stream = input->file->streams[i];
        if (wants_movie && is_still_of_movie(input->file, stream))
            selection->leaves_still = 1;
        else
            TRY(add(selection, input, stream, config));
    }

    for (int i = 0; i < selection->count; i++) {
        AVStream *stream = selection->streams[i];
        if (stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
            (!selection->video ||
             video_rank(stream, was_mapped) > video_rank(selection->video, was_mapped)))
            selection->video = stream;
    }
    if (!selection->video)
        return was_mapped ? FAIL("-map leaves no video to filter; add -map 0:v")
                          : FAIL("%s has no video stream", input->name);
    return STATUS_OK;
}
