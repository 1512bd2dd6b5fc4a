#include "media/input.h"

#include <libavdevice/avdevice.h>
#include <libavutil/avstring.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <unistd.h>

#include "base/message.h"
#include "base/signals.h"
#include "files/kinds.h"
#include "files/names.h"
#include "media/compat.h"
#include "media/settings.h"
#include "media/truncation.h"

#define SECONDS(count) ((count) * (int64_t)AV_TIME_BASE)

enum { MAX_FAILED_READS = 32 };
enum { LIVE_PROBE = AV_TIME_BASE / 2, USUAL_BURST = AV_TIME_BASE / 2 };

int input_is_stopped(const Input *input)
{
    return input->stop || signals_caught();
}

static int should_stop(void *opaque)
{
    Input *input = opaque;
    if (!input_is_stopped(input) && !watchdog_gives_up(&input->watchdog))
        return 0;
    message_mute(1); /* the demuxer would report the broken-off read as damage */
    return 1;
}

static int find_format(const char *name, const AVInputFormat **format)
{
    if (!name || (*format = av_find_input_format(name)))
        return STATUS_OK;
    avdevice_register_all();
    if ((*format = av_find_input_format(name)))
        return STATUS_OK;
    return USAGE("-f: there is no input format '%s'; `ffmpeg -demuxers` lists them", name);
}

static int has_option(const AVClass *class, const char *name)
{
    return class && av_opt_find((void *)&class, name, NULL, 0, AV_OPT_SEARCH_FAKE_OBJ);
}

static int set_demuxer_options(FileOptions *file, const PicturePlan *plan, AVDictionary **options)
{
    char text[64];
    int failed = av_dict_set(options, "scan_all_pmts", "1", 0) < 0;
    if (plan->is_sequence)
        failed |= av_dict_set(options, "export_path_metadata", "1", 0) < 0;
    if (file->rate.num) {
        snprintf(text, sizeof text, "%d/%d", file->rate.num, file->rate.den);
        failed |= av_dict_set(options, "framerate", text, 0) < 0;
    }
    if (file->width) {
        snprintf(text, sizeof text, "%dx%d", file->width, file->height);
        failed |= av_dict_set(options, "video_size", text, 0) < 0;
    }
    if (file->pixel_format != AV_PIX_FMT_NONE)
        failed |=
            av_dict_set(options, "pixel_format", av_get_pix_fmt_name(file->pixel_format), 0) < 0;
    /* For raw sound and microphones. */
    const StreamPlace sound = {AVMEDIA_TYPE_AUDIO, 0, 0};
    const char *rate = settings_find(&file->settings, "ar", &sound);
    const char *channels = settings_find(&file->settings, "ac", &sound);
    if (rate)
        failed |= av_dict_set(options, "sample_rate", rate, 0) < 0;
    if (channels) {
        snprintf(text, sizeof text, "%sC", channels);
        failed |= av_dict_set(options, "ch_layout", text, 0) < 0;
        failed |= av_dict_set(options, "channels", channels, 0) < 0;
    }
    const char *path = local_path(file->name);
    if (path && access(path, F_OK) == 0) /* "50%done.png" is then no pattern */
        failed |= av_dict_set(options, "pattern_type", "none", 0) < 0;
    for (int i = 0; i < file->settings.count; i++) {
        const Setting *setting = &file->settings.items[i];
        if (!*setting->streams)
            failed |= av_dict_set(options, setting->name, setting->value, 0) < 0;
    }
    return failed ? OUT_OF_MEMORY() : STATUS_OK;
}

static int fail_to_open(const Input *input, int error)
{
    if (signals_caught())
        return STATUS_FAILED;
    if (input->watchdog.has_given_up)
        return watchdog_fail(&input->watchdog, input->name, "");
    const char *fix = "";
    if (error == AVERROR_INVALIDDATA || error == AVERROR_EOF)
        fix = "; it is empty, damaged or not a media file (raw frames need -f rawvideo, "
              "-video_size and -pixel_format)";
    else if (error == AVERROR(ENOENT) && av_filename_number_test(input->name))
        fix = "; if the sequence starts after 4, give its first number with -start_number, before "
              "-i";
    else if (error == AVERROR(EINVAL))
        fix = "; check it and the options before -i";
    return FAIL("cannot read %s: %s%s", input->name, av_err2str(error), fix);
}

static char *url_to_read(const Input *input, const char *name)
{
    const PicturePlan *plan = input->plan;
    if (plan->takes_movie && !plan->facts.has_track)
        return av_asprintf("subfile,,start,%" PRId64 ",end,0,,:file:%s", plan->facts.movie_at,
                           local_path(name));
    return url_of(name, STDIN_FILENO);
}

/* The format of an input that is to come as whole files, each one packet; or NULL. FFmpeg's probe
 * would take a HEIC file apart, and the gain map after a JPEG picture for a second frame. */
static const PictureFormat *whole_file_format(const Input *input, const FileOptions *file)
{
    const PicturePlan *plan = input->plan;
    const PictureFormat *named = picture_format_named(file->name), *format = plan->input;
    if (input->is_for_ffmpeg || plan->takes_movie ||
        (file->format && strcmp(file->format, "image2") != 0))
        return NULL;
    if (plan->is_sequence)
        return named && named->pixel_formats ? named : NULL;
    if (format == &jpeg_format || format == &png_format) /* these can be streams of pictures too */
        return (named || kind_of_file(file->name) == FILE_PICTURE) && !plan->facts.frames ? format
                                                                                          : NULL;
    return format;
}

static int open_file(Input *input, FileOptions *file, const AVInputFormat *format,
                     AVDictionary **options)
{
    TRY(set_demuxer_options(file, input->plan, options));
    const int is_device =
        format && format->flags & AVFMT_NOFILE && strcmp(format->name, "image2") != 0;
    char *url = is_device ? av_strdup(file->name) : url_to_read(input, file->name);
    if (!url || !(input->file = avformat_alloc_context())) {
        av_free(url);
        return OUT_OF_MEMORY();
    }
    input->file->interrupt_callback = (AVIOInterruptCB){should_stop, input};
    input->file->opaque = &input->damage;
    const PictureFormat *whole = whole_file_format(input, file);
    if (whole) {
        format = av_find_input_format("image2");
        input->file->video_codec_id = whole->codec;
    }
    if (input->config->keeps_up)
        input->file->max_analyze_duration = LIVE_PROBE;
    if (!awaits_sender(input->config))
        watchdog_arm(&input->watchdog, 0);
    const int result = avformat_open_input(&input->file, url, format, options);
    watchdog_disarm(&input->watchdog);
    av_free(url);
    if (result < 0)
        return fail_to_open(input, result);

    for (int i = 0; i < file->settings.count; i++) {
        Setting *setting = &file->settings.items[i];
        setting->used |= !*setting->streams && !av_dict_get(*options, setting->name, NULL, 0);
    }
    /* A bare bitstream's demuxer takes the option, but prefers the rate in the codec's headers. */
    const AVClass *demuxer = input->file->iformat->priv_class;
    input->rate_was_applied =
        has_option(demuxer, "framerate") && !has_option(demuxer, "raw_packet_size");
    input->is_live = input->file->pb ? !input->file->pb->seekable : is_device;
    return STATUS_OK;
}

static void reset_clocks(Input *input)
{
    input->jumps = 0;
    for (unsigned i = 0; i < input->clock_count; i++)
        input->clocks[i] = (StreamClock){AV_NOPTS_VALUE, AV_NOPTS_VALUE};
}

static int open_sequence(Input *input, const InputConfig *config)
{
    AVFormatContext *file = input->file;
    int64_t first = 0, loops = 0, uses_times = 0;
    if (!input->plan->is_sequence || strcmp(file->iformat->name, "image2") != 0 ||
        !av_filename_number_test(config->file.name) || config->finishes_old_folder)
        return STATUS_OK;
    av_opt_get_int(file->priv_data, "start_number", 0, &first);
    av_opt_get_int(file->priv_data, "loop", 0, &loops);
    av_opt_get_int(file->priv_data, "ts_from_file", 0, &uses_times);
    return uses_times ? STATUS_OK
                      : sequence_open(&input->sequence, local_path(config->file.name), (int)first,
                                      (int)loops);
}

/* In place of a probe, which would decode a picture once more. */
static void describe_pictures(Input *input)
{
    const PictureFacts *facts = &input->plan->facts;
    AVStream *stream = input->file->streams[0];
    stream->codecpar->width = (int)facts->width;
    stream->codecpar->height = (int)facts->height;
    if (input->sequence.listing.count)
        stream->duration = input->sequence.listing.count;
    else if (input->plan->page_limit > 1 && facts->pages > 1)
        stream->duration = facts->pages;
    input->file->start_time = 0;
    input->file->duration = ticks_to_time(stream->duration, stream->time_base);
    if (facts->frames > 1 && facts->duration > 0) {
        input->file->duration = facts->duration;
        stream->avg_frame_rate = stream->r_frame_rate =
            av_d2q(facts->frames * (double)AV_TIME_BASE / (double)facts->duration, 1001000);
        input->rate_was_applied = 0;
    }
}

static int probe_streams(Input *input)
{
    AVFormatContext *file = input->file;
    /* NUT states its frame rate, and measuring it would hold back a pipe's first 20 frames. */
    if (input->is_live && !strcmp(file->iformat->name, "nut") && file->fps_probe_size < 0)
        file->fps_probe_size = 0;
    watchdog_arm(&input->watchdog, file->max_analyze_duration);
    /* A live source is joined between key frames, of which a decoder would complain at length. */
    const int is_joining = input->is_live && input->config->keeps_up;
    if (is_joining)
        message_mute(1);
    const int result = avformat_find_stream_info(file, NULL);
    if (is_joining)
        message_mute(0);
    watchdog_disarm(&input->watchdog);
    if (input->watchdog.has_given_up ||
        (result < 0 && (result == AVERROR_EXIT || !file->nb_streams)))
        return fail_to_open(input, result);
    return STATUS_OK;
}

/* Also counts the streams. */
static int make_clocks(Input *input)
{
    AVFormatContext *file = input->file;
    TRY(late_streams_add(&input->late, file));
    if (!(input->clocks = av_calloc(file->nb_streams + 1, sizeof *input->clocks)))
        return OUT_OF_MEMORY();
    input->clock_count = file->nb_streams;
    reset_clocks(input);
    return STATUS_OK;
}

static void set_timeline(Input *input, const InputConfig *config)
{
    const AVFormatContext *file = input->file;
    const int64_t first = file->start_time > 0 ? FFMIN(file->start_time, INT64_MAX / 8) : 0;
    const int seeks = config->file.start != AV_NOPTS_VALUE;
    const int64_t skipped = seeks ? config->file.start : 0;
    input->origin = !config->copy_timestamps ? first + skipped : config->start_at_zero ? first : 0;

    input->window = window_of(&config->file);
    if (seeks)
        input->window.start += first - input->origin;
    if (input->window.end != INT64_MAX)
        input->window.end += first - input->origin;

    /* A broadcast or a camera counts from when it was switched on, which no file should keep. */
    const int is_clock =
        first > SECONDS(60) && file->iformat->flags & (AVFMT_TS_DISCONT | AVFMT_NOFILE);
    if (!skipped && !is_clock && !config->start_at_zero)
        input->kept_offset = input->origin;

    input->origin -= config->offset;
    if (seeks)
        input->window.start += config->offset;
    if (input->window.end != INT64_MAX)
        input->window.end += config->offset;
}

static int start_from_end(const Input *input, InputConfig *config)
{
    if (input->file->duration <= 0)
        return FAIL("-sseof: %s does not say how long it is; use -ss", input->name);
    config->file.start = FFMAX(input->file->duration + config->from_end, 0);
    return STATUS_OK;
}

static int is_gif_file(const Input *input)
{
    return !strcmp(input->file->iformat->name, "gif") && !input->is_live;
}

static void survey_gif(Input *input)
{
    AVIOContext *io = input->file->pb;
    const int64_t place = avio_tell(io);
    input->gif = gif_survey(io);
    avio_seek(io, place, SEEK_SET);
}

static int open_streams(Input *input, InputConfig *config)
{
    const AVInputFormat *format = NULL;
    AVDictionary *options = NULL;
    TRY(find_format(config->file.format, &format));
    const int status = open_file(input, &config->file, format, &options);
    av_dict_free(&options);
    TRY(status);
    if (is_gif_file(input)) {
        survey_gif(input);
        config->pictures->plays = input->gif.plays;
    }
    if (!input->sequence.listing.count)
        TRY(open_sequence(input, config));
    if (!input->sequence.listing.count && !whole_file_format(input, &config->file))
        return probe_streams(input);
    describe_pictures(input);
    return STATUS_OK;
}

static void close_file(Input *input)
{
    avformat_close_input(&input->file);
    av_freep(&input->clocks);
}

int input_reopen(Input *input)
{
    InputConfig *config = input->config;
    close_file(input);
    input->sequence.next = 0;
    input->video_bytes_end = 0;
    input->ended = 0;
    input->damage = 0;
    TRY(open_streams(input, config));
    return make_clocks(input);
}

/* Under -live, what can be read ahead of its time is played instead. */
static void set_pace(Input *input, const InputConfig *config)
{
    const int is_early =
        !input->is_live || av_match_name(input->file->iformat->name, "lavfi,hls,dash");
    input->pace.speed = config->read_rate ? config->read_rate : config->keeps_up && is_early;
    if (config->burst || !config->keeps_up)
        input->pace.burst = config->burst ? FFMAX(config->burst, 0) : USUAL_BURST;
}

static int plan_loops(Input *input)
{
    const AVFormatContext *file = input->file;
    if (input->is_live)
        return FAIL("-stream_loop cannot go back in %s; save it to a file first", input->name);
    input->is_still = 0;
    /* Packets do not show what -ss skips, nor the length of an animation that is one packet. */
    const int64_t start = file->start_time == AV_NOPTS_VALUE ? 0 : file->start_time;
    if (input->window.start != INT64_MIN || input->plan->facts.duration > 0)
        looping_include(&input->looping, (Instant){start - input->origin, AV_TIME_BASE_Q});
    if (input->plan->facts.duration > 0)
        looping_include(
            &input->looping,
            (Instant){start - input->origin + input->plan->facts.duration, AV_TIME_BASE_Q});
    return STATUS_OK;
}

int input_open(Input *input, InputConfig *config)
{
    input->config = config;
    input->name = strcmp(config->file.name, "-") ? config->file.name : "standard input";
    input->plan = config->pictures;
    input->picture_name = config->picture_name;
    input->is_for_ffmpeg =
        config->finishes_old_folder ||
        settings_find(&config->file.settings, "c", &(StreamPlace){AVMEDIA_TYPE_VIDEO, 0, 0});
    watchdog_init(&input->watchdog, config);
    TRY(open_streams(input, config));
    if (is_tiled_picture(input->file) && !input->plan->takes_movie)
        return FAIL("%s is a picture made of tiles, which FFmpeg's libraries do not join; name the "
                    "file itself, with no -f or -c before it",
                    input->name);
    input->minds_late_streams = config->minds_late_streams;
    if (input->minds_late_streams && !config->finishes_old_folder && !config->keeps_up)
        TRY(late_streams_find(&input->late, input->file, config->length_in_use));
    TRY(make_clocks(input));
    if (config->from_end && config->file.start == AV_NOPTS_VALUE)
        TRY(start_from_end(input, config));
    set_timeline(input, config);

    const char *demuxer = input->file->iformat->name, *path = local_path(config->file.name);
    input->is_still = (!strcmp(demuxer, "image2") || strstr(demuxer, "_pipe")) && path &&
                      access(path, F_OK) == 0 && input->plan->facts.frames <= 1 &&
                      (input->plan->facts.pages <= 1 || input->plan->page_limit == 1);
    set_pace(input, config);
    return config->loops ? plan_loops(input) : STATUS_OK;
}

static void seek_file(Input *input, int64_t time)
{
    if (input->sequence.listing.count)
        input->sequence.next = time_to_ticks(time, input->file->streams[0]->time_base);
    else
        avformat_seek_file(input->file, -1, INT64_MIN, time, time, 0);
}

void input_seek(Input *input)
{
    AVFormatContext *file = input->file;
    /* Without an index, a seek can land after the key frame that the first wanted frame needs.
     * Such files, like those that cannot seek, are read from the start. */
    if (input->window.start == INT64_MIN || input->is_live ||
        file->iformat->flags & (AVFMT_TS_DISCONT | AVFMT_NOTIMESTAMPS))
        return;
    /* A margin for reordered frames, where the index holds decoding times. */
    const int64_t target = input->origin + input->window.start - SECONDS(1);
    if (target > FFMAX(file->start_time, 0))
        seek_file(input, target);
}

int input_seek_to(Input *input, const AVStream *stream, int64_t ticks)
{
    reset_clocks(input);
    input->ended = 0;
    const int64_t target = av_sat_add64(ticks, time_to_ticks(input->origin, stream->time_base));
    input->sequence.next = FFMAX(target, 0);
    return input->sequence.listing.count ||
           av_seek_frame(input->file, stream->index, target, AVSEEK_FLAG_BACKWARD) >= 0;
}

/* Closes the gaps where a transport stream's clock jumps, as between joined recordings. */
static void remove_jumps(Input *input, AVPacket *packet, const AVStream *stream)
{
    const enum AVMediaType type = stream->codecpar->codec_type;
    StreamClock *clock = &input->clocks[stream->index];
    packet_shift(packet, -input->jumps);
    /* A late stream does not count, since a job in segments reads the video without it. */
    if (packet->dts == AV_NOPTS_VALUE || stream->id == LATE_STREAM_ID ||
        (type != AVMEDIA_TYPE_VIDEO && type != AVMEDIA_TYPE_AUDIO))
        return;
    int64_t time = ticks_to_time(packet->dts, packet->time_base);
    if (clock->last != AV_NOPTS_VALUE &&
        (time < clock->last - SECONDS(1) / 10 || time > clock->next + SECONDS(10))) {
        input->jumps += time - clock->next;
        packet_shift(packet, clock->next - time);
        time = clock->next;
    }
    *clock = (StreamClock){time, time + ticks_to_time(packet->duration, packet->time_base)};
}

static int end_input(Input *input, int error)
{
    input->ended = 1;
    if (should_stop(input))
        return STATUS_OK;
    const AVIOContext *io = input->file->pb;
    if (io && io->error < 0 && io->error != AVERROR_EOF)
        return FAIL("cannot read %s: %s", input->name, av_err2str(io->error));
    if (error != AVERROR_EOF && error != AVERROR_INVALIDDATA && !(io && io->eof_reached))
        return FAIL("cannot read %s: %s", input->name, av_err2str(error));
    if (!atomic_load(&input->damage) && (error != AVERROR_EOF || is_cut_short(input)))
        atomic_fetch_add(&input->damage, 1);
    return STATUS_OK;
}

/* Like av_read_frame. */
static int read_next(Input *input, AVPacket *packet)
{
    if (input->sequence.listing.count)
        return sequence_read(&input->sequence, packet, &input->picture_name);
    const int result = av_read_frame(input->file, packet);
    if (result < 0 || !input->plan->is_sequence)
        return result;
    size_t size;
    const uint8_t *packed = av_packet_get_side_data(packet, AV_PKT_DATA_STRINGS_METADATA, &size);
    AVDictionary *facts = NULL;
    av_packet_unpack_dictionary(packed, size, &facts);
    const AVDictionaryEntry *name = av_dict_get(facts, "lavf.image2dec.source_basename", NULL, 0);
    if (name) {
        av_strlcpy(input->name_buffer, name->value, sizeof input->name_buffer);
        input->picture_name = input->name_buffer;
    }
    av_dict_free(&facts);
    return result;
}

/* The stream that a packet belongs to, or NULL if that was not known at the start. */
static const AVStream *stream_of(Input *input, AVPacket *packet)
{
    const AVStream *stream = input->file->streams[packet->stream_index];
    if ((unsigned)stream->index < input->clock_count)
        return stream;
    const int index = late_streams_index_of(&input->late, stream);
    if (index >= 0)
        return input->file->streams[packet->stream_index = index];
    const enum AVMediaType type = stream->codecpar->codec_type;
    if (input->minds_late_streams && input->is_live &&
        (type == AVMEDIA_TYPE_AUDIO || type == AVMEDIA_TYPE_SUBTITLE)) {
        notice("a stream of %s starts after the output has begun, and is left out; save the input "
               "to a file first, or raise -analyzeduration and -probesize",
               av_get_media_type_string(type));
        input->minds_late_streams = 0;
    }
    return NULL;
}

static int loops_again(const Input *input, int result)
{
    const int64_t loops = input->config->loops;
    return result == AVERROR_EOF && input->looping.has_packets &&
           (loops < 0 || input->looping.rounds_done < loops);
}

static int begin_again(Input *input)
{
    input->sequence.next = 0;
    const int result = input->sequence.listing.count ? 0 : looping_rewind(input->file);
    if (result < 0)
        return FAIL("-stream_loop cannot go back in %s: %s; copy it into a .mkv or .nut file first",
                    input->name, av_err2str(result));
    reset_clocks(input);
    input->looping.has_packets = 0;
    input->looping.rounds_done++;
    return STATUS_OK;
}

/* Sparse streams are passed over: one far ahead of the rest would hold them up. */
static void keep_pace(Input *input, const AVPacket *packet, const AVStream *stream)
{
    const enum AVMediaType type = stream->codecpar->codec_type;
    if (!input->pace.speed || (type != AVMEDIA_TYPE_VIDEO && type != AVMEDIA_TYPE_AUDIO))
        return;
    const int64_t ticks = packet->dts != AV_NOPTS_VALUE ? packet->dts : packet->pts;
    int64_t time = ticks_to_time(ticks, packet->time_base);
    if (ticks == AV_NOPTS_VALUE) /* as in a bare bitstream */
        time = input->pace.next_time;
    input->pace.next_time = av_sat_add64(time, ticks_to_time(packet->duration, packet->time_base));
    pace_wait(&input->pace, FFMAX(time, input->window.start), should_stop, input);
}

int input_read(Input *input, AVPacket *packet)
{
    for (int failures = 0, result = 0;;) {
        if (result != AVERROR(EAGAIN))
            watchdog_arm(&input->watchdog, 0);
        result = read_next(input, packet);
        if (should_stop(input)) {
            av_packet_unref(packet); /* it may be incomplete */
            return end_input(input, AVERROR_EXIT);
        }
        if (result == AVERROR(EAGAIN))
            continue;
        watchdog_disarm(&input->watchdog);
        if (loops_again(input, result)) {
            TRY(begin_again(input));
            continue;
        }
        if (result == AVERROR_INVALIDDATA && ++failures < MAX_FAILED_READS) {
            atomic_fetch_add(&input->damage, failures == 1);
            continue;
        }
        if (result < 0)
            return end_input(input, result);

        const AVStream *stream = stream_of(input, packet);
        if (!stream || stream->discard == AVDISCARD_ALL) {
            av_packet_unref(packet);
            continue;
        }
        if (packet->flags & AV_PKT_FLAG_CORRUPT || is_partial_picture(input, packet))
            atomic_fetch_add(&input->damage, 1);
        if (stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO)
            input->video_bytes_end = packet->pos + packet->size;
        packet->time_base = stream->time_base;
        packet_shift(packet, -input->origin);
        if (input->file->iformat->flags & AVFMT_TS_DISCONT)
            remove_jumps(input, packet, stream);
        if (input->config->loops)
            looping_shift(&input->looping, packet);
        keep_pace(input, packet, stream);
        return STATUS_OK;
    }
}

int64_t input_end_time(const Input *input)
{
    const AVFormatContext *file = input->file;
    int64_t end = input->window.end;
    const int64_t rounds = input->config->loops + 1;
    if (file->duration > 0 && rounds && file->duration < INT64_MAX / 8 / rounds)
        end = FFMIN(
            end, av_sat_add64(file->duration * rounds, FFMAX(file->start_time, 0) - input->origin));
    return end == INT64_MAX ? AV_NOPTS_VALUE : end;
}

int input_fail_to_decode(const Input *input, av_unused const AVStream *video)
{
    if (input->watchdog.has_given_up)
        return watchdog_fail(&input->watchdog, input->name, "");
    const char *cause = "it is damaged, truncated or encrypted";
    if (input->is_live && av_match_name("mov", input->file->iformat->name))
        cause = "an MP4 or MOV file with its index at the end cannot be read from a pipe; name the "
                "file itself, or write it with -movflags faststart";
    return FAIL("%s: no frame of its video can be decoded: %s", input->name, cause);
}

int input_check_stall(const Input *input)
{
    return input->watchdog.has_given_up && !signals_caught()
               ? watchdog_fail(&input->watchdog, input->name, ", and what came before is kept")
               : STATUS_OK;
}

void input_close(Input *input)
{
    close_file(input);
    sequence_close(&input->sequence);
    late_streams_free(&input->late);
}
