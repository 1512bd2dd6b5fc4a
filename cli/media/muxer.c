#include "media/muxer.h"

#include <libavcodec/avcodec.h>
#include <libavdevice/avdevice.h>
#include <libavutil/avstring.h>
#include <libavutil/opt.h>
#include <unistd.h>

#include "base/message.h"
#include "base/values.h"
#include "files/names.h"
#include "media/colours.h"
#include "media/compat.h"
#include "media/container.h"
#include "media/picture_plan.h"
#include "media/selection.h"
#include "media/settings.h"
#include "media/timing.h"

static int find_format(const FileOptions *output, const AVOutputFormat **format)
{
    if (!output->format) {
        if ((*format = av_guess_format(NULL, output->name, NULL)))
            return STATUS_OK;
        return USAGE("cannot tell a format from the output name '%s'; end it in .mp4, .mkv or "
                     ".png, or give one, as in -f nut",
                     output->name);
    }
    if (!av_guess_format(output->format, NULL, NULL))
        avdevice_register_all();
    if ((*format = av_guess_format(output->format, NULL, NULL)))
        return STATUS_OK;
    return USAGE("-f: there is no output format '%s'; `ffmpeg -muxers` lists them", output->format);
}

int muxer_create(Muxer *muxer, OutputConfig *config)
{
    const AVOutputFormat *format;
    muxer->config = config;
    muxer->name = config->file.name;
    if (!(format = config->pictures->container))
        TRY(find_format(&config->file, &format));
    if (avformat_alloc_output_context2(&muxer->file, format, NULL, NULL) < 0)
        return OUT_OF_MEMORY();
    muxer->container = container_inside(format, &config->file);
    /* The muxer would go by the name, but sees only the hidden one. */
    if (!strcmp(format->name, "mpegts") && av_match_ext(muxer->name, "m2ts"))
        av_opt_set_int(muxer->file->priv_data, "mpegts_m2ts_mode", 1, 0);
    muxer->file->max_delay = AV_TIME_BASE * 7 / 10; /* what MPEG decoders are given to buffer */
    double seconds;
    const char *delay = settings_find(&config->file.settings, "muxdelay", NULL);
    if (delay) {
        TRY(parse_number("-muxdelay", delay, 0, 1000, &seconds));
        muxer->file->max_delay = (int)(seconds * AV_TIME_BASE);
    }
    const char *preload = settings_find(&config->file.settings, "muxpreload", NULL);
    if (preload) {
        TRY(parse_number("-muxpreload", preload, 0, 1000, &seconds));
        av_opt_set_int(muxer->file, "preload", (int)(seconds * AV_TIME_BASE),
                       AV_OPT_SEARCH_CHILDREN);
    }
    if (config->keeps_up) {
        muxer->file->flush_packets = 1;
        muxer->file->max_interleave_delta = AV_TIME_BASE; /* for a stream that has gone silent */
    }
    TRY(packet_filters_check(&config->file.settings));
    return settings_apply(&config->file.settings, muxer->file, NULL, AV_OPT_FLAG_ENCODING_PARAM);
}

static int open_numbered_file(AVFormatContext *file, AVIOContext **io, const char *url, int flags,
                              AVDictionary **options)
{
    Muxer *muxer = file->opaque;
    const char *path = local_path(url);
    if (path && access(path, F_OK) == 0) {
        Destination *destination =
            av_dynarray2_add((void **)&muxer->replaced, &muxer->replaced_count, sizeof *destination,
                             (const uint8_t *)&(Destination){0});
        if (!destination)
            return AVERROR(ENOMEM);
        if (check_is_not_input(muxer->config->rules, path) ||
            destination_reserve(destination, path))
            return AVERROR(EIO);
        url = destination->url;
    }
    return muxer->open_file(file, io, url, flags, options);
}

static int is_set(AVFormatContext *file, const char *option)
{
    int64_t value;
    return av_opt_get_int(file->priv_data, option, 0, &value) >= 0 && value;
}

static int open_pictures(Muxer *muxer, int is_literal)
{
    AVFormatContext *file = muxer->file;
    const int updates = is_set(file, "update");
    if (is_set(file, "strftime") ||
        (!updates && !is_literal && muxer->config->pictures->is_numbered &&
         av_filename_number_test(muxer->name))) {
        file->opaque = muxer;
        muxer->open_file = file->io_open;
        file->io_open = open_numbered_file;
        file->url = url_of(muxer->name, STDOUT_FILENO);
        return STATUS_OK;
    }
    TRY(check_overwrite(muxer->config->rules, muxer->name));
    TRY(destination_reserve(&muxer->destination, muxer->name));
    muxer->holds_one_picture = !updates && local_path(muxer->name);
    av_opt_set_int(file->priv_data, "update", 1, 0);
    file->url = av_strdup(muxer->destination.url);
    return STATUS_OK;
}

int muxer_open(Muxer *muxer, int is_literal)
{
    AVFormatContext *file = muxer->file;
    av_freep(&file->url);
    if (!strcmp(file->oformat->name, "image2")) {
        TRY(open_pictures(muxer, is_literal));
    } else if (file->oformat->flags & AVFMT_NOFILE) {
        file->url = av_strdup(muxer->name);
    } else {
        TRY(check_overwrite(muxer->config->rules, muxer->name));
        TRY(destination_open(&muxer->destination, muxer->name));
        file->pb = muxer->destination.io;
        file->url = av_strdup(muxer->destination.url); /* -movflags faststart reads it back */
    }
    return file->url ? STATUS_OK : OUT_OF_MEMORY();
}

static int fail_to_mux(const Muxer *muxer, int error)
{
    const AVIOContext *io = muxer->file->pb;
    if (io && io->error < 0)
        return fail_to_write(muxer->name, io->error);
    if (muxer->started)
        return fail_to_write(muxer->name, error);
    const int needs_file =
        io && !io->seekable && av_match_name(muxer->file->oformat->name, "mp4,mov");
    return FAIL("cannot write %s as %s: %s; %s", muxer->name, muxer->file->oformat->name,
                av_err2str(error),
                needs_file ? "in a pipe, use -f nut, or -movflags frag_keyframe+empty_moov"
                           : "choose other codecs or another container (.mkv holds nearly all)");
}

/* Tags that an MP4 muxer writes only when it is asked to. */
static void ask_for_tags(const Muxer *muxer)
{
    AVFormatContext *file = muxer->file;
    if (!muxer->video || !av_match_name(file->oformat->name, "mp4,mov"))
        return;
    const AVCodecParameters *video = muxer->video->codecpar;
    if (is_yuv(video->format) && video->color_space != AVCOL_SPC_UNSPECIFIED &&
        !codec_tags_colours(video->codec_id))
        av_opt_set(file->priv_data, "movflags", "+write_colr", 0);
    /* The boxes for these are Google's, which FFmpeg counts as unofficial. */
    size_t size;
    if (stream_side_data(muxer->video, AV_PKT_DATA_SPHERICAL, &size) ||
        stream_side_data(muxer->video, AV_PKT_DATA_STEREO3D, &size))
        file->strict_std_compliance = FFMIN(file->strict_std_compliance, FF_COMPLIANCE_UNOFFICIAL);

    if (!av_dict_get(file->metadata, "com.", NULL, AV_DICT_IGNORE_SUFFIX))
        return;
    for (unsigned i = 0; i < file->nb_streams; i++) {
        if (is_cover_art(file->streams[i])) {
            notice("%s cannot hold both cover art and com.* tags: the tags are left out",
                   file->oformat->name);
            return;
        }
    }
    av_opt_set(file->priv_data, "movflags", "+use_metadata_tags", 0);
    static const char *const of_header[] = {"major_brand", "minor_version", "compatible_brands"};
    for (int i = 0; i < COUNT(of_header); i++)
        av_dict_set(&file->metadata, of_header[i], NULL, 0);
}

int muxer_start(Muxer *muxer)
{
    AVFormatContext *file = muxer->file;
    if (!(muxer->last_dts = av_calloc(file->nb_streams, sizeof *muxer->last_dts)))
        return OUT_OF_MEMORY();
    for (unsigned i = 0; i < file->nb_streams; i++) {
        const enum AVCodecID codec = file->streams[i]->codecpar->codec_id;
        muxer->last_dts[i] = AV_NOPTS_VALUE;
        /* Raw frames are too large to hold for the usual ten seconds while a stream is silent. */
        if (codec == AV_CODEC_ID_RAWVIDEO || codec == AV_CODEC_ID_WRAPPED_AVFRAME)
            file->max_interleave_delta = FFMIN(file->max_interleave_delta, AV_TIME_BASE / 4);
    }
    if (!strcmp(file->oformat->name, "yuv4mpegpipe")) /* for more than 8 bits */
        file->strict_std_compliance = FFMIN(file->strict_std_compliance, FF_COMPLIANCE_UNOFFICIAL);
    if (!strcmp(file->oformat->name, "mpegts") && muxer->offset >= 2 * file->max_delay)
        av_opt_set_int(file->priv_data, "mpegts_copyts", 1, 0); /* the delay is there already */
    ask_for_tags(muxer);
    TRY(packet_filters_open(&muxer->filters, file, &muxer->config->file.settings));

    const int result = avformat_write_header(file, NULL);
    if (result < 0)
        return fail_to_mux(muxer, result);
    muxer->started = 1;
    return STATUS_OK;
}

/* Muxers refuse a stream whose decoding times do not rise, as a damaged input's may not. */
static void keep_order(Muxer *muxer, AVPacket *packet)
{
    int64_t *last = &muxer->last_dts[packet->stream_index];
    const int may_repeat = (muxer->file->oformat->flags & AVFMT_TS_NONSTRICT) != 0;
    if (packet->dts == AV_NOPTS_VALUE)
        return;
    if (*last != AV_NOPTS_VALUE)
        packet->dts = FFMAX(packet->dts, av_sat_add64(*last, !may_repeat));
    packet->pts = FFMAX(packet->pts, packet->dts);
    *last = packet->dts;
}

static int write_packet(Muxer *muxer, AVPacket *packet)
{
    const int result = av_interleaved_write_frame(muxer->file, packet);
    return result < 0 ? fail_to_mux(muxer, result) : STATUS_OK;
}

/* A PacketSink. */
static int write_filtered(void *opaque, AVPacket *packet)
{
    Muxer *muxer = opaque;
    const AVStream *stream = muxer->file->streams[packet->stream_index];
    if (muxer->holds_one_picture && muxer->bytes) {
        av_packet_unref(packet);
        return FAIL("%s holds one picture, and there are more frames; add -frames:v 1, or name a "
                    "sequence such as out%%04d.png, or an animation such as out.apng",
                    muxer->name);
    }
    av_packet_rescale_ts(packet, packet->time_base, stream->time_base);
    packet->time_base = stream->time_base;
    packet->pos = -1;
    keep_order(muxer, packet);
    muxer->bytes += packet->size;
    if (stream != muxer->video)
        return write_packet(muxer, packet);
    TRY(ending_exchange(&muxer->ending, muxer->container, packet));
    return packet->data || !muxer->ending.held ? write_packet(muxer, packet) : STATUS_OK;
}

int muxer_write(Muxer *muxer, AVPacket *packet)
{
    packet_shift(packet, muxer->offset);
    return packet_filters_send(&muxer->filters, packet, write_filtered, muxer);
}

int muxer_stop_waiting(Muxer *muxer)
{
    return write_packet(muxer, NULL);
}

int muxer_finish(Muxer *muxer)
{
    TRY(packet_filters_finish(&muxer->filters, write_filtered, muxer));
    if (muxer->holds_one_picture && !muxer->bytes)
        return FAIL("there is no frame to write to %s; check -ss, -t and the filters", muxer->name);
    AVPacket *last = muxer->video ? ending_finish(&muxer->ending, muxer->file, muxer->video) : NULL;
    if (last)
        TRY(write_packet(muxer, last));
    const int result = av_write_trailer(muxer->file);
    return result < 0 ? fail_to_mux(muxer, result) : STATUS_OK;
}

int muxer_list_files(Muxer *muxer, DestinationList *files)
{
    for (int i = 0; i < muxer->replaced_count; i++)
        TRY(destinations_add(files, &muxer->replaced[i]));
    muxer->file->pb = NULL;
    return destinations_add(files, &muxer->destination);
}

int muxer_commit(Muxer *muxer)
{
    DestinationList files = {0};
    return destinations_commit(&files, muxer_list_files(muxer, &files));
}

void muxer_close(Muxer *muxer)
{
    avformat_free_context(muxer->file);
    for (int i = 0; i < muxer->replaced_count; i++)
        destination_close(&muxer->replaced[i]);
    destination_close(&muxer->destination);
    av_free(muxer->replaced);
    av_free(muxer->last_dts);
    packet_filters_close(&muxer->filters);
    ending_free(&muxer->ending);
    *muxer = (Muxer){0};
}
