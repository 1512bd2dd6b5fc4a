#include "media/selection.h"

#include <libavutil/avstring.h>

#include "base/message.h"

/* One call of select_streams. */
typedef struct Selector {
    Selection *selection;
    Offer *offer;
    OutputConfig *config;
} Selector;

int is_cover_art(const AVStream *stream)
{
    return (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0;
}

int is_dropped(enum AVMediaType type, const FileOptions *file)
{
    return (type == AVMEDIA_TYPE_VIDEO && file->drop_video) ||
           (type == AVMEDIA_TYPE_AUDIO && file->drop_audio) ||
           (type == AVMEDIA_TYPE_SUBTITLE && file->drop_subtitles) ||
           (type == AVMEDIA_TYPE_DATA && file->drop_data);
}

int format_takes_video(const AVOutputFormat *format)
{
    return format->video_codec && !(format->audio_codec && format->video_codec == AV_CODEC_ID_PNG);
}

static int append(Selection *selection, Choice choice)
{
    return av_dynarray2_add((void **)&selection->items, &selection->count, sizeof choice,
                            (const uint8_t *)&choice)
               ? STATUS_OK
               : OUT_OF_MEMORY();
}

static int add_stream(const Selector *selector, Input *input, AVStream *stream)
{
    const enum AVMediaType type = stream->codecpar->codec_type;
    /* MP4's chapter track is read as chapters, and comes already discarded. */
    if (is_dropped(type, &input->config->file) || is_dropped(type, &selector->config->file) ||
        (type == AVMEDIA_TYPE_DATA && stream->discard == AVDISCARD_ALL))
        return STATUS_OK;
    return append(selector->selection, (Choice){input, stream, .type = type});
}

static int add_outlet(const Selector *selector, int index)
{
    GraphOutlet *outlet = &selector->offer->outlets[index];
    outlet->is_taken = 1;
    return append(selector->selection, (Choice){.outlet = index, .type = outlet->type});
}

/* ---- By name ---- */

/* INPUT[:SPECIFIER][?] */
typedef struct StreamName {
    Input *input;
    char specifier[256];
} StreamName;

/* FFmpeg takes "a:0" for "0:a:0", and many published commands rely on that. */
static int lacks_input(const char *text)
{
    return *text && strchr("vVasdt", *text) && (!text[1] || text[1] == ':' || text[1] == '?');
}

/* `subject` is how the user wrote it. */
static int parse_name(StreamName *name, const Offer *offer, const char *text, const char *subject)
{
    char *rest;
    const long index = strtol(text, &rest, 10);
    if (!lacks_input(text) && (!av_isdigit(*text) || (*rest && *rest != ':' && *rest != '?')))
        return USAGE("%s names no stream; one of an input is written as 0:a:1, and an output of a "
                     "filter as [label]",
                     subject);
    if (index >= offer->input_count)
        return USAGE("%s: there is no input %ld; they count from 0, and %d %s given", subject,
                     index, offer->input_count, offer->input_count == 1 ? "is" : "are");
    name->input = offer->inputs[index];
    rest += *rest == ':';
    int length = (int)strcspn(rest, "?");
    length -= length && rest[length - 1] == ':';
    snprintf(name->specifier, sizeof name->specifier, "%.*s", length, rest);
    AVFormatContext *file = name->input->file;
    if (file->nb_streams &&
        avformat_match_stream_specifier(file, file->streams[0], name->specifier) < 0)
        return USAGE("%s: '%s' is not a stream specifier, such as a or a:1", subject,
                     name->specifier);
    return STATUS_OK;
}

/* The next stream that has the name, after `last` or from the first for NULL; NULL at the end. */
static AVStream *next_named(const StreamName *name, const AVStream *last)
{
    AVFormatContext *file = name->input->file;
    for (unsigned i = last ? last->index + 1 : 0; i < file->nb_streams; i++)
        if (avformat_match_stream_specifier(file, file->streams[i], name->specifier) > 0)
            return file->streams[i];
    return NULL;
}

int find_labelled_stream(const Offer *offer, const char *label, enum AVMediaType type,
                         Choice *found)
{
    char subject[300];
    snprintf(subject, sizeof subject, "[%s] in -filter_complex", label);
    if (!av_isdigit(*label) && !lacks_input(label))
        return USAGE("%s is the output of no filter, or is used twice; to use frames twice, copy "
                     "them with split or asplit",
                     subject);
    StreamName name;
    TRY(parse_name(&name, offer, label, subject));
    for (AVStream *stream = NULL; (stream = next_named(&name, stream));) {
        const enum AVMediaType has = stream->codecpar->codec_type;
        if ((has == type || (has == AVMEDIA_TYPE_SUBTITLE && type == AVMEDIA_TYPE_VIDEO)) &&
            !is_dropped(has, &name.input->config->file)) {
            *found = (Choice){name.input, stream, .type = has};
            return STATUS_OK;
        }
    }
    return FAIL("%s goes to a filter that takes %s, and %s has no such stream", subject,
                av_get_media_type_string(type), name.input->name);
}

static int map_outlet(const Selector *selector, const char *map)
{
    char label[256];
    snprintf(label, sizeof label, "%.*s", (int)strcspn(map + 1, "]"), map + 1);
    NearestWord nearest = {.wanted = label};
    int is_taken = 0;
    for (int i = 0; i < selector->offer->outlet_count; i++) {
        const GraphOutlet *outlet = &selector->offer->outlets[i];
        if (!outlet->label)
            continue;
        if (!strcmp(outlet->label, label) && !outlet->is_taken)
            return add_outlet(selector, i);
        is_taken |= !strcmp(outlet->label, label);
        nearest_offer(&nearest, outlet->label);
    }
    if (is_taken)
        return USAGE("-map %s is given twice; to use frames twice, copy them with split or asplit",
                     map);
    return USAGE("-map %s: -filter_complex has no output with this label%s", map,
                 nearest_hint(&nearest, "", ", or a filter in it takes that output"));
}

static void leave_out(Selection *selection, const AVStream *stream)
{
    int kept = 0;
    for (int i = 0; i < selection->count; i++)
        if (selection->items[i].stream != stream)
            selection->items[kept++] = selection->items[i];
    selection->count = kept;
}

static int apply_map(const Selector *selector, const char *map)
{
    if (*map == '[')
        return map_outlet(selector, map);
    const int is_negative = *map == '-';
    char subject[300];
    snprintf(subject, sizeof subject, "-map %s", map);
    StreamName name;
    TRY(parse_name(&name, selector->offer, map + is_negative, subject));
    if (!next_named(&name, NULL) && !is_negative && !strchr(map, '?'))
        return FAIL("%s: %s has no such stream; end the map with ? to let that pass", subject,
                    name.input->name);
    for (AVStream *stream = NULL; (stream = next_named(&name, stream));) {
        if (is_negative)
            leave_out(selector->selection, stream);
        else
            TRY(add_stream(selector, name.input, stream));
    }
    return STATUS_OK;
}

/* ---- With no -map ---- */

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

static int add_all(const Selector *selector, Input *input)
{
    /* One picture as the output is made of the still. */
    const OutputConfig *config = selector->config;
    const int wants_movie = !config->finishes_old_folder && config->pictures->takes_frames;
    for (unsigned i = 0; i < input->file->nb_streams; i++) {
        AVStream *stream = input->file->streams[i];
        if (wants_movie && is_still_of_movie(input->file, stream))
            selector->selection->leaves_still = 1;
        else
            TRY(add_stream(selector, input, stream));
    }
    return STATUS_OK;
}

/* Moving pictures before covers; then the most pixels or channels. */
static int64_t rank_of(const AVStream *stream, int prefers_default)
{
    const AVCodecParameters *codec = stream->codecpar;
    const int64_t size = (int64_t)codec->width * codec->height + codec->ch_layout.nb_channels;
    const int64_t is_default = prefers_default && stream->disposition & AV_DISPOSITION_DEFAULT;
    return ((int64_t)!is_cover_art(stream) << 62) + (is_default << 61) +
           av_clip64(size, 0, INT32_MAX);
}

static int is_text(enum AVCodecID codec)
{
    const AVCodecDescriptor *kind = avcodec_descriptor_get(codec);
    return kind && kind->props & AV_CODEC_PROP_TEXT_SUB;
}

static int suits(const Selector *selector, const AVStream *stream, const AVOutputFormat *format)
{
    const StreamPlace place = {stream->codecpar->codec_type, -1, 0};
    if (!format)
        return place.type == AVMEDIA_TYPE_VIDEO;
    if (place.type == AVMEDIA_TYPE_VIDEO)
        return is_cover_art(stream) ? format->video_codec != AV_CODEC_ID_NONE
                                    : format_takes_video(format);
    if (place.type == AVMEDIA_TYPE_AUDIO)
        return format->audio_codec != AV_CODEC_ID_NONE;
    const Settings *settings = &selector->config->file.settings;
    for (int i = 0; i < settings->count; i++)
        if (!strcmp(settings->items[i].name, "c") && *settings->items[i].streams == 's')
            return 1;
    return format->subtitle_codec &&
           is_text(format->subtitle_codec) == is_text(stream->codecpar->codec_id);
}

/* A file's default stream beats its others. Between files, size alone decides. Of subtitles, the
 * first is taken. */
static int add_best(const Selector *selector, enum AVMediaType type, const AVOutputFormat *format)
{
    for (int i = 0; i < selector->selection->count; i++)
        if (selector->selection->items[i].type == type)
            return STATUS_OK;
    const int takes_first = type == AVMEDIA_TYPE_SUBTITLE;
    Choice best = {0};
    for (int i = 0; i < selector->offer->input_count; i++) {
        Input *input = selector->offer->inputs[i];
        AVStream *own = NULL;
        for (unsigned j = 0; j < input->file->nb_streams; j++) {
            AVStream *stream = input->file->streams[j];
            if (stream->codecpar->codec_type == type && !is_dropped(type, &input->config->file) &&
                suits(selector, stream, format) && !is_still_of_movie(input->file, stream) &&
                (!own || (!takes_first && rank_of(stream, 1) > rank_of(own, 1))))
                own = stream;
        }
        if (own && (!best.stream || (!takes_first && rank_of(own, 0) > rank_of(best.stream, 0))))
            best = (Choice){input, own, .type = type};
    }
    return best.stream ? add_stream(selector, best.input, best.stream) : STATUS_OK;
}

static int choose_unasked(const Selector *selector, const AVOutputFormat *format)
{
    if (selector->config->is_simple)
        return add_all(selector, selector->offer->inputs[0]);
    TRY(add_best(selector, AVMEDIA_TYPE_VIDEO, format));
    TRY(add_best(selector, AVMEDIA_TYPE_AUDIO, format));
    return add_best(selector, AVMEDIA_TYPE_SUBTITLE, format);
}

/* Where the order is the user's, the first that is no cover. */
static const Choice *main_video(const Selection *selection, int is_ordered)
{
    const Choice *best = NULL;
    int64_t best_rank = -1;
    for (const Choice *item = selection->items; item < selection->items + selection->count;
         item++) {
        const int64_t rank =
            is_ordered ? !item->stream || !is_cover_art(item->stream) : rank_of(item->stream, 1);
        if (item->type == AVMEDIA_TYPE_VIDEO && rank > best_rank) {
            best = item;
            best_rank = rank;
        }
    }
    return best;
}

int select_streams(Selection *selection, Offer *offer, OutputConfig *config,
                   const AVOutputFormat *format)
{
    const Selector selector = {selection, offer, config};
    av_free(selection->items);
    *selection = (Selection){0};
    for (int i = 0; i < offer->outlet_count; i++)
        if (!offer->outlets[i].label && !offer->outlets[i].is_taken)
            TRY(add_outlet(&selector, i));
    int was_mapped = 0;
    for (int i = 0; i < config->file.settings.count; i++) {
        Setting *setting = &config->file.settings.items[i];
        if (!strcmp(setting->name, "map")) {
            setting->used = was_mapped = 1;
            TRY(apply_map(&selector, setting->value));
        }
    }
    if (!was_mapped)
        TRY(choose_unasked(&selector, format));

    if (selection->count)
        selection->video = main_video(selection, was_mapped || !config->is_simple);
    if (selection->video || (selection->count && format && !config->is_simple))
        return STATUS_OK;
    if (!config->is_simple)
        return FAIL("there is no stream for %s; check -map, -vn and -an",
                    format ? config->file.name : "the detector");
    return was_mapped ? FAIL("-map leaves no video to filter; add -map 0:v")
                      : FAIL("%s has no video stream", offer->inputs[0]->name);
}
