#include "media/output.h"

#include "base/message.h"
#include "media/compat.h"
#include "media/container.h"
#include "media/tags.h"

enum { MAX_BYTES_AHEAD = 8 << 20 };

static int64_t packet_time(const AVPacket *packet)
{
    return ticks_to_time(packet->dts != AV_NOPTS_VALUE ? packet->dts : packet->pts,
                         packet->time_base);
}

/* Whether a packet belongs in the window. A subtitle that is partly there is shortened. */
static int clip_packet(AVPacket *packet, enum AVMediaType type, TimeWindow window)
{
    const int64_t start = time_to_ticks(window.start, packet->time_base);
    const int64_t end = time_to_ticks(window.end, packet->time_base);
    if (type == AVMEDIA_TYPE_SUBTITLE && packet->duration > 0) {
        const int64_t last = FFMIN(av_sat_add64(packet->pts, packet->duration), end);
        packet->pts = packet->dts = FFMAX(packet->pts, start);
        packet->duration = av_sat_sub64(last, packet->pts);
        return packet->duration > 0;
    }
    return packet->pts >= start && packet->pts < end;
}

static int write_other(Output *output, AVPacket *packet)
{
    const AVStream *stream = output->muxer.file->streams[packet->stream_index];
    if (!clip_packet(packet, stream->codecpar->codec_type,
                     (TimeWindow){INT64_MIN, output->window.end}))
        return STATUS_OK;
    output->bytes_ahead += packet->size + (int)sizeof *packet;
    TRY(muxer_write(&output->muxer, packet));
    if (output->bytes_ahead < MAX_BYTES_AHEAD)
        return STATUS_OK;
    output->bytes_ahead = 0;
    return muxer_stop_waiting(&output->muxer);
}

/* When many packets are waiting, as between sparse frames, they are written ahead of the video.
 * But what is written cannot be taken back, so not if the video's end may yet cut them off. */
static int is_due(const Output *output, const AVPacket *packet)
{
    return packet && output->muxer.started &&
           (packet_time(packet) <= output->video_time ||
            (backlog_is_full(&output->waiting) && !output->may_be_cut));
}

static int release_packets(Output *output)
{
    int status = STATUS_OK;
    while (status == STATUS_OK && is_due(output, backlog_peek(&output->waiting))) {
        AVPacket *packet;
        status = backlog_take(&output->waiting, &packet);
        if (status == STATUS_OK)
            status = write_other(output, packet);
        av_packet_free(&packet);
    }
    return status;
}

/* A PacketSink. */
static int hold_packet(void *opaque, AVPacket *packet)
{
    const Track *track = opaque;
    Output *output = track->output;
    packet->stream_index = track->to->index;
    pthread_mutex_lock(&output->lock);
    int status = backlog_add(&output->waiting, packet, output->muxer.destination.unfinished);
    if (status == STATUS_OK)
        status = release_packets(output);
    pthread_mutex_unlock(&output->lock);
    return status;
}

static void set_timeline(Output *output, const OutputConfig *config)
{
    output->slowdown = config->slowdown;
    const TimeWindow kept = window_of(&config->file);
    const TimeWindow read = window_scaled(output->input->window, config->slowdown, 1);
    output->window = (TimeWindow){FFMAX(kept.start, read.start), FFMIN(kept.end, read.end)};
    output->start = config->copy_timestamps ? AV_NOPTS_VALUE : FFMAX(output->window.start, 0);
    if (kept.start > 0)
        output->muxer.offset = -kept.start;
    else if (!has_constant_rate(output->muxer.container) && config->keeps_start)
        output->muxer.offset = output->input->kept_offset;
}

static int has_packets(const Track *track)
{
    return track->to && !is_cover_art(track->from) &&
           track->to->codecpar->codec_type != AVMEDIA_TYPE_ATTACHMENT;
}

static int add_video(Output *output, const AVStream *from, OutputConfig *config,
                     const StreamPlace *place)
{
    if (!(output->video = avformat_new_stream(output->muxer.file, NULL)))
        return OUT_OF_MEMORY();
    output->muxer.video = output->video;
    output->video->codecpar->codec_type = AVMEDIA_TYPE_VIDEO;
    output->video->disposition = disposition_of_one_layer(from) & ~AV_DISPOSITION_ATTACHED_PIC;
    return copy_stream_tags(output->video, from, config, place, 1);
}

static StreamPlace next_place(const AVFormatContext *file, enum AVMediaType type)
{
    StreamPlace place = {type, (int)file->nb_streams, 0};
    for (unsigned i = 0; i < file->nb_streams; i++)
        place.index_in_type += file->streams[i]->codecpar->codec_type == type;
    return place;
}

static const AVStream *copy_of(const Output *output, const AVStream *video, const AVStream *from)
{
    for (int i = 0; i < output->track_count; i++)
        if (output->tracks[i].from == from)
            return output->tracks[i].to;
    return from == video ? output->video : NULL;
}

/* A transport stream's programs, with those of their streams that are kept. */
static int copy_programs(Output *output, const AVStream *video, const OutputConfig *config)
{
    const AVFormatContext *from = output->input->file;
    AVFormatContext *to = output->muxer.file;
    if (strcmp(to->oformat->name, "mpegts") != 0 || strcmp(from->iformat->name, "mpegts") != 0 ||
        config->drop_metadata)
        return STATUS_OK;
    for (unsigned i = 0; i < from->nb_programs; i++) {
        const AVProgram *program = from->programs[i];
        for (unsigned j = 0; j < program->nb_stream_indexes; j++) {
            const AVStream *stream =
                copy_of(output, video, from->streams[program->stream_index[j]]);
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

int output_plan(Output *output, Input *input, const Selection *selection, OutputConfig *config)
{
    output->input = input;
    output->video_time = INT64_MIN;
    if (!(output->tracks = av_calloc(selection->count, sizeof *output->tracks)))
        return OUT_OF_MEMORY();
    output->may_be_cut = config->shortest || config->max_frames != INT64_MAX;
    pthread_mutex_init(&output->lock, NULL);
    set_timeline(output, config);
    if (selection->leaves_still || (input->plan->takes_movie && !input->plan->facts.has_track))
        notice("the file has a movie and a still: taking the movie, and leaving out the still");

    for (int i = 0; i < selection->count; i++) {
        AVStream *from = selection->streams[i];
        const StreamPlace place = next_place(output->muxer.file, from->codecpar->codec_type);
        if (from == selection->video) {
            TRY(output->video ? STATUS_OK : add_video(output, from, config, &place));
            continue;
        }
        Track *track = &output->tracks[output->track_count++];
        *track = (Track){.output = output, .from = from, .read_until = INT64_MIN};
        TRY(track_plan(track, config, &place, hold_packet));
        if (has_packets(track))
            from->discard = AVDISCARD_DEFAULT;
    }
    copy_loop_count(output->muxer.file, input, config);
    TRY(copy_programs(output, selection->video, config));
    return copy_file_tags(output->muxer.file, input, config, output->window, output->muxer.offset);
}

static int write_cover(Output *output, const Track *track)
{
    AVPacket *packet = av_packet_clone(&track->from->attached_pic);
    if (!packet)
        return OUT_OF_MEMORY();
    packet->stream_index = track->to->index;
    packet->time_base = AV_TIME_BASE_Q;
    packet->pts = packet->dts = -output->muxer.offset;
    const int status = muxer_write(&output->muxer, packet);
    av_packet_free(&packet);
    return status;
}

int output_start(Output *output)
{
    pthread_mutex_lock(&output->lock);
    int status = muxer_start(&output->muxer);
    for (int i = 0; status == STATUS_OK && i < output->track_count; i++)
        if (output->tracks[i].to && is_cover_art(output->tracks[i].to))
            status = write_cover(output, &output->tracks[i]);
    pthread_mutex_unlock(&output->lock);
    return status;
}

static int has_audio(const Output *output)
{
    for (int i = 0; i < output->track_count; i++)
        if (output->tracks[i].to &&
            output->tracks[i].from->codecpar->codec_type == AVMEDIA_TYPE_AUDIO)
            return 1;
    return 0;
}

int output_write_video(void *opaque, AVPacket *packet)
{
    Output *output = opaque;
    drift_see_video(&output->drift, output->muxer.container, packet, output->video->avg_frame_rate,
                    has_audio(output) ? output->start : AV_NOPTS_VALUE);
    pthread_mutex_lock(&output->lock);
    packet->stream_index = output->video->index;
    output->video_time = packet_time(packet);
    int status = release_packets(output);
    if (status == STATUS_OK)
        status = muxer_write(&output->muxer, packet);
    output->bytes_ahead = 0;
    pthread_mutex_unlock(&output->lock);
    return status;
}

int output_end_video(Output *output, int64_t cut)
{
    pthread_mutex_lock(&output->lock);
    output->video_time = INT64_MAX;
    output->window.end = FFMIN(output->window.end, cut);
    const int status = release_packets(output);
    pthread_mutex_unlock(&output->lock);
    return status;
}

static int route_to(Track *track, const AVPacket *source)
{
    Output *output = track->output;
    AVPacket *packet = av_packet_clone(source);
    if (!packet)
        return OUT_OF_MEMORY();
    const enum AVMediaType type = track->from->codecpar->codec_type;
    if (packet->pts == AV_NOPTS_VALUE)
        packet->pts = packet->dts != AV_NOPTS_VALUE ? packet->dts : track->next_pts;
    if (packet->dts == AV_NOPTS_VALUE && type != AVMEDIA_TYPE_VIDEO)
        packet->dts = packet->pts;
    track->next_pts = av_sat_add64(packet->pts, packet->duration);

    pthread_mutex_lock(&output->lock);
    track->read_until = packet_time(packet);
    const TimeWindow window = output->window;
    pthread_mutex_unlock(&output->lock);

    int status = STATUS_OK;
    const int is_kept = clip_packet(packet, type, window);
    if (is_kept && track->converter.codec) {
        if (type == AVMEDIA_TYPE_AUDIO) /* its filters stretch it */
            packet_scale(packet, 1, output->slowdown);
        status = converter_send(&track->converter, packet);
    } else if (is_kept) {
        if (type == AVMEDIA_TYPE_AUDIO)
            drift_see_audio(&track->drift, output->muxer.container, packet, track->from,
                            output->start);
        status = hold_packet(track, packet);
    }
    av_packet_free(&packet);
    return status;
}

int output_route(Output *output, AVPacket *packet)
{
    packet_scale(packet, output->slowdown, 1);
    int status = STATUS_OK;
    for (int i = 0; status == STATUS_OK && i < output->track_count; i++)
        if (has_packets(&output->tracks[i]) &&
            output->tracks[i].from->index == packet->stream_index)
            status = route_to(&output->tracks[i], packet);

    pthread_mutex_lock(&output->lock);
    output->read_until = FFMAX(output->read_until, packet_time(packet));
    pthread_mutex_unlock(&output->lock);
    av_packet_unref(packet);
    return status;
}

int output_wants_more(Output *output)
{
    /* A stream that has ended early, or is silent, says nothing: the others tell the time. */
    const int64_t audio_lag = 10 * (int64_t)AV_TIME_BASE, other_lag = AV_TIME_BASE;
    int wants = 0;
    pthread_mutex_lock(&output->lock);
    for (int i = 0; i < output->track_count; i++) {
        const Track *track = &output->tracks[i];
        const int is_audio = track->from->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
        wants |=
            has_packets(track) && track->read_until < output->window.end &&
            output->read_until < av_sat_add64(output->window.end, is_audio ? audio_lag : other_lag);
    }
    pthread_mutex_unlock(&output->lock);
    return wants;
}

int output_finish(Output *output)
{
    for (int i = 0; i < output->track_count; i++)
        if (output->tracks[i].converter.codec)
            TRY(converter_finish(&output->tracks[i].converter, output->window.end));
    return muxer_finish(&output->muxer);
}

void output_close(Output *output)
{
    backlog_free(&output->waiting);
    if (output->tracks)
        pthread_mutex_destroy(&output->lock);
    for (int i = 0; i < output->track_count; i++)
        converter_close(&output->tracks[i].converter);
    av_freep(&output->tracks);
    output->track_count = 0;
    muxer_close(&output->muxer);
}
