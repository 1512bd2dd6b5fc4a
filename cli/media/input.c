#include "media/input.h"

#include <libavdevice/avdevice.h>
#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <unistd.h>

#include "files/names.h"
#include "media/compat.h"
#include "media/settings.h"
#include "media/truncation.h"
#include "message.h"
#include "pipeline/signals.h"

#define SECONDS(count) ((count) * (int64_t)AV_TIME_BASE)

enum { MAX_FAILED_READS = 32 };

static int should_stop(void *opaque)
{
    Input *input = opaque;
    if (!atomic_load(&input->stop) && !signals_caught())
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

static int set_demuxer_options(const JobFile *file, AVDictionary **options)
{
    char text[64];
    int failed = av_dict_set(options, "scan_all_pmts", "1", 0) < 0;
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

static int open_file(Input *input, JobFile *file, const AVInputFormat *format,
                     AVDictionary **options)
{
    TRY(set_demuxer_options(file, options));
    const int is_device =
        format && format->flags & AVFMT_NOFILE && strcmp(format->name, "image2") != 0;
    char *url = is_device ? av_strdup(file->name) : url_of(file->name, STDIN_FILENO);
    if (!url || !(input->file = avformat_alloc_context())) {
        av_free(url);
        return OUT_OF_MEMORY();
    }
    input->file->interrupt_callback = (AVIOInterruptCB){should_stop, input};
    input->file->opaque = &input->damage;
    const int result = avformat_open_input(&input->file, url, format, options);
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

static int probe_streams(Input *input)
{
    AVFormatContext *file = input->file;
    /* NUT states its frame rate, and measuring it would hold back a pipe's first 20 frames. */
    if (input->is_live && !strcmp(file->iformat->name, "nut") && file->fps_probe_size < 0)
        file->fps_probe_size = 0;
    const int result = avformat_find_stream_info(file, NULL);
    if (result < 0 && (result == AVERROR_EXIT || !file->nb_streams))
        return fail_to_open(input, result);

    if (!(input->clocks = av_calloc(file->nb_streams + 1, sizeof *input->clocks)))
        return OUT_OF_MEMORY();
    input->clock_count = file->nb_streams;
    reset_clocks(input);
    return STATUS_OK;
}

static void set_timeline(Input *input, const Job *job)
{
    const AVFormatContext *file = input->file;
    const int64_t first = file->start_time > 0 ? FFMIN(file->start_time, INT64_MAX / 8) : 0;
    const int seeks = job->input.start != AV_NOPTS_VALUE;
    const int64_t skipped = seeks ? job->input.start : 0;
    input->origin = !job->copy_timestamps ? first + skipped : job->start_at_zero ? first : 0;

    input->window = window_of(&job->input);
    if (seeks)
        input->window.start += first - input->origin;
    if (input->window.end != INT64_MAX)
        input->window.end += first - input->origin;

    /* A broadcast or a camera counts from when it was switched on, which no file should keep. */
    const int is_clock =
        first > SECONDS(60) && file->iformat->flags & (AVFMT_TS_DISCONT | AVFMT_NOFILE);
    if (!skipped && !is_clock && !job->start_at_zero)
        input->kept_offset = input->origin;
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

static int open_streams(Input *input, Job *job)
{
    const AVInputFormat *format = NULL;
    AVDictionary *options = NULL;
    TRY(find_format(job->input.format, &format));
    const int status = open_file(input, &job->input, format, &options);
    av_dict_free(&options);
    TRY(status);
    if (is_gif_file(input))
        survey_gif(input);
    return probe_streams(input);
}

int input_reopen(Input *input, Job *job)
{
    input_close(input);
    input->video_bytes_end = 0;
    input->ended = 0;
    input->damage = 0;
    return open_streams(input, job);
}

int input_open(Input *input, Job *job)
{
    input->name = strcmp(job->input.name, "-") ? job->input.name : "standard input";
    TRY(open_streams(input, job));
    if (is_tiled_picture(input->file))
        return FAIL("%s is a picture made of tiles, which FFmpeg's libraries do not join; convert "
                    "it to PNG first, as with heif-convert",
                    input->name);
    set_timeline(input, job);

    const char *demuxer = input->file->iformat->name, *path = local_path(job->input.name);
    input->is_still =
        (!strcmp(demuxer, "image2") || strstr(demuxer, "_pipe")) && path && access(path, F_OK) == 0;
    return STATUS_OK;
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
        avformat_seek_file(file, -1, INT64_MIN, target, target, 0);
}

int input_seek_to(Input *input, const AVStream *stream, int64_t ticks)
{
    reset_clocks(input);
    input->ended = 0;
    const int64_t target = av_sat_add64(ticks, time_to_ticks(input->origin, stream->time_base));
    return av_seek_frame(input->file, stream->index, target, AVSEEK_FLAG_BACKWARD) >= 0;
}

/* Closes the gaps where a transport stream's clock jumps, as between joined recordings. */
static void remove_jumps(Input *input, AVPacket *packet, const AVStream *stream)
{
    const enum AVMediaType type = stream->codecpar->codec_type;
    StreamClock *clock = &input->clocks[stream->index];
    packet_shift(packet, -input->jumps);
    if (packet->dts == AV_NOPTS_VALUE || (type != AVMEDIA_TYPE_VIDEO && type != AVMEDIA_TYPE_AUDIO))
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

int input_read(Input *input, AVPacket *packet)
{
    for (int failures = 0;;) {
        const int result = av_read_frame(input->file, packet);
        if (should_stop(input)) {
            av_packet_unref(packet); /* it may be incomplete */
            return end_input(input, AVERROR_EXIT);
        }
        if (result == AVERROR(EAGAIN))
            continue;
        if (result == AVERROR_INVALIDDATA && ++failures < MAX_FAILED_READS) {
            atomic_fetch_add(&input->damage, failures == 1);
            continue;
        }
        if (result < 0)
            return end_input(input, result);

        const AVStream *stream = input->file->streams[packet->stream_index];
        if ((unsigned)stream->index >= input->clock_count || stream->discard == AVDISCARD_ALL) {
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
        return STATUS_OK;
    }
}

int64_t input_end_time(const Input *input)
{
    const AVFormatContext *file = input->file;
    int64_t end = input->window.end;
    if (file->duration > 0 && file->duration < INT64_MAX / 8)
        end = FFMIN(end, av_sat_add64(file->duration, FFMAX(file->start_time, 0) - input->origin));
    return end == INT64_MAX ? AV_NOPTS_VALUE : end;
}

int input_plays(const Input *input)
{
    if (is_gif_file(input))
        return input->gif.plays;
    if (strcmp(input->file->iformat->name, "apng") != 0)
        return -1;
    /* The headers are chunks of length, name, data and checksum. */
    const AVCodecParameters *codec = input->file->streams[0]->codecpar;
    const uint8_t *chunks = codec->extradata;
    for (int64_t at = 0; at + 16 <= codec->extradata_size; at += 12 + (int64_t)AV_RB32(chunks + at))
        if (!memcmp(chunks + at + 4, "acTL", 4))
            return (int)FFMIN(AV_RB32(chunks + at + 12), INT_MAX);
    return -1;
}

int input_fail_to_decode(const Input *input, const AVStream *video)
{
    const char *cause = "it is damaged, truncated or encrypted";
    if (input->is_live && av_match_name("mov", input->file->iformat->name))
        cause = "an MP4 or MOV file with its index at the end cannot be read from a pipe; name the "
                "file itself, or write it with -movflags faststart";
    else if (video->codecpar->codec_id == AV_CODEC_ID_WEBP)
        cause = "if it is animated, this FFmpeg cannot read it; convert it to APNG or GIF first, "
                "as with ImageMagick";
    return FAIL("%s: no frame of its video can be decoded: %s", input->name, cause);
}

void input_close(Input *input)
{
    avformat_close_input(&input->file);
    av_freep(&input->clocks);
}
