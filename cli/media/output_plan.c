/* Lays out an output file: its timeline, its streams, and what it takes over from the inputs. */
#include <libavutil/avstring.h>
#include <libavutil/file.h>

#include "base/message.h"
#include "media/compat.h"
#include "media/output.h"
#include "media/stream_options.h"
#include "media/tags.h"

static TimeWindow overlap(TimeWindow a, TimeWindow b)
{
    return (TimeWindow){FFMAX(a.start, b.start), FFMIN(a.end, b.end)};
}

static void set_timeline(Output *output, const Offer *offer, const OutputConfig *config)
{
    const TimeWindow kept = window_of(&config->file);
    const Input *only = config->is_simple ? offer->inputs[0] : NULL;
    const TimeWindow window =
        only ? overlap(kept, window_scaled(only->window, config->slowdown, 1)) : kept;
    output->is_simple = config->is_simple;
    output->slowdown = config->slowdown;
    output->from = window.start;
    output->end = window.end;
    output->start = config->copy_timestamps ? AV_NOPTS_VALUE : FFMAX(window.start, 0);
    output->may_be_cut = config->shortest || config->max_frames != INT64_MAX ||
                         settings_has(&config->stream_options, "frames", &config->place);
    output->ends_at_shortest = config->shortest && !only;
    output->shortest_end = INT64_MAX;
    if (kept.start > 0)
        output->muxer.offset = -kept.start;
    else if (only && !has_constant_rate(output->muxer.container) && config->keeps_start)
        output->muxer.offset = only->kept_offset;
}

static StreamPlace next_place(const AVFormatContext *file, enum AVMediaType type)
{
    StreamPlace place = {type, (int)file->nb_streams, 0};
    for (unsigned i = 0; i < file->nb_streams; i++)
        place.index_in_type += file->streams[i]->codecpar->codec_type == type;
    return place;
}

static Inflow *inflow_for(Output *output, Input *input)
{
    Inflow *inflow = input ? output_inflow(output, input) : NULL;
    if (!inflow) {
        inflow = &output->inflows[output->inflow_count++];
        inflow->input = input;
        inflow->window = input ? window_scaled(input->window, output->slowdown, 1) : ALL_TIME;
    }
    return inflow;
}

static int add_video(Track *track, OutputConfig *config)
{
    Output *output = track->output;
    const AVStream *from = track->from.stream;
    if (!(track->to = avformat_new_stream(output->muxer.file, NULL)))
        return OUT_OF_MEMORY();
    if (!output->video) {
        output->video = track;
        output->muxer.video = track->to;
    }
    track->to->codecpar->codec_type = AVMEDIA_TYPE_VIDEO;
    if (from)
        track->to->disposition = disposition_of_one_layer(from) & ~AV_DISPOSITION_ATTACHED_PIC;
    return copy_stream_tags(track->to, from, config, &track->place, 1);
}

/* A simple job filters one video and copies the others. Any other job does as FFmpeg does, and
 * encodes all that it is not told to copy, but for covers. */
static int is_made(const Track *track, const Selection *selection, OutputConfig *config)
{
    const Choice *from = &track->from;
    if (!from->stream || from->type != AVMEDIA_TYPE_VIDEO)
        return !from->stream;
    if (config->is_simple)
        return from->stream == selection->video->stream;
    if (is_cover_art(from->stream) && format_takes_video(track->output->muxer.container))
        return from->stream == selection->video->stream;
    const char *codec = settings_find(&config->file.settings, "c", &track->place);
    return !is_cover_art(from->stream) &&
           (!codec || strcmp(codec, "copy") != 0 ||
            settings_has(&config->stream_options, "filter", &track->place));
}

static int add_track(Output *output, const Choice *from, const Selection *selection,
                     OutputConfig *config)
{
    if (config->is_simple && output->video && from->stream == output->video->from.stream)
        return STATUS_OK;
    Track *track = &output->tracks[output->track_count++];
    *track = (Track){.output = output,
                     .from = *from,
                     .place = next_place(output->muxer.file, from->type),
                     .read_until = INT64_MIN,
                     .reached = INT64_MIN,
                     .video_time = INT64_MIN};
    track->is_made = is_made(track, selection, config);
    track->inflow = inflow_for(output, track->is_made ? NULL : from->input);
    output->undescribed += track->is_made;
    TRY(track->is_made && from->type == AVMEDIA_TYPE_VIDEO ? add_video(track, config)
                                                           : track_plan(track, config));
    track->has_packets = track->to && (track->is_made || !is_cover_art(from->stream)) &&
                         track->to->codecpar->codec_type != AVMEDIA_TYPE_ATTACHMENT;
    if (track->has_packets && !track->is_made)
        from->stream->discard = AVDISCARD_DEFAULT;
    track->is_retimed = !config->is_simple && !track->is_made && track->converter.codec &&
                        from->type == AVMEDIA_TYPE_AUDIO &&
                        settings_has(&config->file.settings, "filter", &track->place);
    return STATUS_OK;
}

/* Without a default among several streams of a type, players would choose at random. */
static void choose_default(Output *output, enum AVMediaType type)
{
    AVStream *first = NULL;
    int count = 0;
    for (const Track *track = output->tracks; track < output->tracks + output->track_count;
         track++) {
        if (!track->to || !track->has_packets || track->from.type != type)
            continue;
        if (track->to->disposition & AV_DISPOSITION_DEFAULT)
            return;
        first = count++ ? first : track->to;
    }
    if (count > 1)
        first->disposition |= AV_DISPOSITION_DEFAULT;
}

/* Names joined by + or -. With a sign before the first, they change the flags that are there. */
static int parse_disposition(const char *text, int *flags)
{
    if (!strchr("+-", *text))
        *flags = 0;
    for (const char *rest = text; *rest;) {
        const int removes = *rest == '-';
        rest += *rest == '-' || *rest == '+';
        char name[32];
        const size_t length = strcspn(rest, "+-");
        av_strlcpy(name, rest, FFMIN(length + 1, sizeof name));
        rest += length;
        const int flag = av_match_name(name, "0,none") ? 0 : av_disposition_from_string(name);
        if (flag < 0)
            return USAGE("-disposition: '%s' is not 0, or flags such as default+forced", text);
        *flags = removes ? *flags & ~flag : *flags | flag;
    }
    return STATUS_OK;
}

static int set_dispositions(Output *output, OutputConfig *config)
{
    int was_given = 0;
    for (Track *track = output->tracks; track < output->tracks + output->track_count; track++) {
        if (!track->to)
            continue;
        const char *flags = settings_find(&config->file.settings, "disposition", &track->place);
        was_given |= flags != NULL;
        if (flags)
            TRY(parse_disposition(flags, &track->to->disposition));
        track->is_continuous =
            track->has_packets && !is_cover_art(track->to) &&
            (track->from.type == AVMEDIA_TYPE_VIDEO || track->from.type == AVMEDIA_TYPE_AUDIO);
    }
    for (enum AVMediaType type = 0; !was_given && !config->is_simple && type < AVMEDIA_TYPE_NB;
         type++)
        choose_default(output, type);
    return STATUS_OK;
}

static int attach_file(AVFormatContext *file, const char *path, OutputConfig *config)
{
    uint8_t *bytes;
    size_t size;
    const int result = av_file_map(path, &bytes, &size, AV_LOG_MAX_OFFSET, NULL);
    if (result < 0)
        return FAIL("-attach: cannot read %s: %s", path, av_err2str(result));
    const StreamPlace place = next_place(file, AVMEDIA_TYPE_ATTACHMENT);
    AVStream *stream = size < INT_MAX / 2 ? avformat_new_stream(file, NULL) : NULL;
    uint8_t *data = stream ? av_mallocz(size + AV_INPUT_BUFFER_PADDING_SIZE) : NULL;
    if (data && size)
        memcpy(data, bytes, size);
    av_file_unmap(bytes, size);
    if (!data)
        return OUT_OF_MEMORY();
    stream->codecpar->codec_type = AVMEDIA_TYPE_ATTACHMENT;
    stream->codecpar->extradata = data;
    stream->codecpar->extradata_size = (int)size;
    if (av_dict_set(&stream->metadata, "filename", av_basename(path), 0) < 0)
        return OUT_OF_MEMORY();
    TRY(copy_stream_tags(stream, NULL, config, &place, 0));
    return av_dict_get(stream->metadata, "mimetype", NULL, 0)
               ? STATUS_OK
               : USAGE("-attach: %s needs its type, as in -metadata:s:t mimetype=font/ttf", path);
}

static int attach_files(const Muxer *muxer, OutputConfig *config)
{
    const Settings *settings = &config->file.settings;
    for (Setting *given = settings->items; given < settings->items + settings->count; given++) {
        if (strcmp(given->name, "attach") != 0)
            continue;
        given->used = 1;
        if (!container_takes_type(muxer->container, AVMEDIA_TYPE_ATTACHMENT))
            return USAGE("-attach: %s cannot hold attached files; .mkv can", config->file.name);
        TRY(attach_file(muxer->file, given->value, config));
    }
    return STATUS_OK;
}

static const AVStream *copy_of(const Output *output, const AVStream *from)
{
    for (int i = 0; i < output->track_count; i++)
        if (output->tracks[i].from.stream == from)
            return output->tracks[i].to;
    return NULL;
}

/* A transport stream's programs, with those of their streams that are kept. */
static int copy_programs(Output *output, const AVFormatContext *from, const OutputConfig *config)
{
    AVFormatContext *to = output->muxer.file;
    if (strcmp(to->oformat->name, "mpegts") != 0 || strcmp(from->iformat->name, "mpegts") != 0 ||
        config->drop_metadata)
        return STATUS_OK;
    for (unsigned i = 0; i < from->nb_programs; i++) {
        const AVProgram *program = from->programs[i];
        for (unsigned j = 0; j < program->nb_stream_indexes; j++) {
            const AVStream *stream = copy_of(output, from->streams[program->stream_index[j]]);
            if (!stream)
                continue;
            AVProgram *copy = av_new_program(to, program->id); /* or the one that has this id */
            if (!copy || av_dict_copy(&copy->metadata, program->metadata, 0) < 0)
                return OUT_OF_MEMORY();
            av_program_add_stream_index(to, program->id, stream->index);
        }
    }
    return STATUS_OK;
}

/* Unless -map_chapters names one, the first input that has any; or NULL. */
static const Input *input_of_chapters(const Offer *offer, const OutputConfig *config)
{
    for (int i = 0; !config->drop_chapters && i < offer->input_count; i++)
        if (config->chapters_from < 0 ? offer->inputs[i]->file->nb_chapters > 0
                                      : config->chapters_from == i)
            return offer->inputs[i];
    return NULL;
}

static int copy_from_inputs(Output *output, const Offer *offer, OutputConfig *config)
{
    AVFormatContext *file = output->muxer.file;
    copy_loop_count(file, config);
    if (config->is_simple)
        TRY(copy_programs(output, offer->inputs[0]->file, config));
    const Input *input = input_of_chapters(offer, config);
    if (input) {
        const TimeWindow read = window_scaled(input->window, output->slowdown, 1);
        TRY(copy_chapters(file, input, output->slowdown,
                          overlap(read, (TimeWindow){output->from, output->end}),
                          output->muxer.offset));
    }
    const int has_tags = !config->drop_metadata && config->tags_from < offer->input_count;
    return copy_file_tags(file, has_tags ? offer->inputs[config->tags_from] : NULL, config);
}

int output_plan(Output *output, const Offer *offer, const Selection *selection,
                OutputConfig *config)
{
    if (!(output->inflows = av_calloc(selection->count, sizeof *output->inflows)) ||
        !(output->tracks = av_calloc(selection->count, sizeof *output->tracks)))
        return OUT_OF_MEMORY();
    pthread_mutex_init(&output->lock, NULL);
    if (config->keeps_up)
        TRY(inbox_open(&output->inbox));
    set_timeline(output, offer, config);
    const PicturePlan *plan = config->pictures;
    if (selection->leaves_still || (plan->takes_movie && !plan->facts.has_track))
        notice("the file has a movie and a still: taking the movie, and leaving out the still");

    for (int i = 0; i < selection->count; i++)
        TRY(add_track(output, &selection->items[i], selection, config));
    if (!output->muxer.file->nb_streams)
        return FAIL("%s can hold none of its streams; choose another format, such as .mkv",
                    config->file.name);
    TRY(attach_files(&output->muxer, config));
    TRY(set_dispositions(output, config));
    return copy_from_inputs(output, offer, config);
}
