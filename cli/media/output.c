#include "media/output.h"

#include "base/message.h"
#include "media/compat.h"
#include "media/container.h"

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

static int is_made_video(const Track *track)
{
    return track->is_made && track->from.type == AVMEDIA_TYPE_VIDEO;
}

/* ---- With the lock held ---- */

static const Track *track_of(const Output *output, const AVPacket *packet)
{
    const Track *track = output->tracks;
    while (!track->to || track->to->index != packet->stream_index)
        track++;
    return track;
}

static int write_packet(Output *output, AVPacket *packet)
{
    const Track *track = track_of(output, packet);
    if (is_made_video(track)) {
        output->bytes_ahead = 0;
        return muxer_write(&output->muxer, packet);
    }
    if (!clip_packet(packet, track->from.type, (TimeWindow){INT64_MIN, output->end}))
        return STATUS_OK;
    output->bytes_ahead += packet->size + (int)sizeof *packet;
    TRY(muxer_write(&output->muxer, packet));
    if (output->bytes_ahead < MAX_BYTES_AHEAD)
        return STATUS_OK;
    output->bytes_ahead = 0;
    return muxer_stop_waiting(&output->muxer);
}

/* Packets up to this time need not wait. */
static int64_t due_time(const Output *output)
{
    int64_t time = INT64_MAX;
    for (int i = 0; i < output->track_count; i++) {
        const Track *track = &output->tracks[i];
        if (track->has_ended || !track->is_continuous)
            continue;
        if (is_made_video(track))
            time = FFMIN(time, track->video_time);
        else if (output->ends_at_shortest)
            time = FFMIN(time, track->reached);
    }
    return time;
}

/* When many packets are waiting, as between sparse frames, they are written ahead of the video.
 * But what is written cannot be taken back, so not if the video's end may yet cut them off. */
static Backlog *next_due(const Output *output)
{
    const int64_t due = due_time(output);
    Backlog *best = NULL;
    for (int i = 0; output->muxer.started && i < output->inflow_count; i++) {
        Backlog *waiting = &output->inflows[i].waiting;
        const AVPacket *packet = backlog_peek(waiting);
        if (packet &&
            (packet_time(packet) <= due || is_made_video(track_of(output, packet)) ||
             (backlog_is_full(waiting) && !output->may_be_cut)) &&
            (!best || packet_time(packet) < packet_time(backlog_peek(best))))
            best = waiting;
    }
    return best;
}

static int empty_inbox(Output *output)
{
    int status = STATUS_OK;
    for (AVPacket *packet; status == STATUS_OK && (packet = inbox_take(&output->inbox));) {
        status = backlog_add(&track_of(output, packet)->inflow->waiting, packet,
                             output->muxer.destination.unfinished);
        av_packet_free(&packet);
    }
    return status;
}

static int release_packets(Output *output)
{
    int status = empty_inbox(output);
    for (Backlog *waiting; status == STATUS_OK && (waiting = next_due(output));) {
        AVPacket *packet;
        status = backlog_take(waiting, &packet);
        if (status == STATUS_OK)
            status = write_packet(output, packet);
        av_packet_free(&packet);
    }
    return status;
}

static int write_cover(Output *output, const Track *track)
{
    AVPacket *packet = av_packet_clone(&track->from.stream->attached_pic);
    if (!packet)
        return OUT_OF_MEMORY();
    packet->stream_index = track->to->index;
    packet->time_base = AV_TIME_BASE_Q;
    packet->pts = packet->dts = -output->muxer.offset;
    const int status = muxer_write(&output->muxer, packet);
    av_packet_free(&packet);
    return status;
}

static int start_file(Output *output)
{
    TRY(muxer_start(&output->muxer));
    for (const Track *track = output->tracks; track < output->tracks + output->track_count; track++)
        if (track->to && !track->has_packets && is_cover_art(track->to))
            TRY(write_cover(output, track));
    return release_packets(output);
}

/* ---- The made streams ---- */

static int count_described(Output *output, int count)
{
    pthread_mutex_lock(&output->lock);
    output->undescribed -= count;
    const int status = output->undescribed ? STATUS_OK : start_file(output);
    pthread_mutex_unlock(&output->lock);
    return status;
}

int output_start_if_ready(Output *output)
{
    return count_described(output, 0);
}

int output_describe_video(Track *track)
{
    return count_described(track->output, 1);
}

static int has_audio(const Output *output)
{
    for (int i = 0; i < output->track_count; i++)
        if (output->tracks[i].to && output->tracks[i].from.type == AVMEDIA_TYPE_AUDIO)
            return 1;
    return 0;
}

int output_write_video(void *opaque, AVPacket *packet)
{
    Track *track = opaque;
    Output *output = track->output;
    drift_see_video(&track->drift, output->muxer.container, packet, track->to->avg_frame_rate,
                    has_audio(output) ? output->start : AV_NOPTS_VALUE);
    pthread_mutex_lock(&output->lock);
    packet->stream_index = track->to->index;
    track->video_time = packet_time(packet);
    int status = release_packets(output);
    if (status == STATUS_OK && output->muxer.started)
        status = write_packet(output, packet);
    else if (status == STATUS_OK)
        status = backlog_add(&track->inflow->waiting, packet, output->muxer.destination.unfinished);
    pthread_mutex_unlock(&output->lock);
    return status;
}

static void note_reach(Track *track, const AVPacket *packet)
{
    const int64_t end = av_sat_add64(packet->pts, packet->duration);
    if (!track->is_made)
        track->reached = FFMAX(track->reached, ticks_to_time(end, packet->time_base));
}

/* Never waits for the muxer. The video's thread writes the packet, unless the video has ended. */
static int post_packet(Output *output, Track *track, AVPacket *packet)
{
    note_reach(track, packet);
    TRY(inbox_add(&output->inbox, packet));
    if (pthread_mutex_trylock(&output->lock))
        return STATUS_OK;
    const int status = output->video->has_ended ? release_packets(output) : empty_inbox(output);
    pthread_mutex_unlock(&output->lock);
    return status;
}

int output_hold_packet(void *opaque, AVPacket *packet)
{
    Track *track = opaque;
    Output *output = track->output;
    packet->stream_index = track->to->index;
    if (output->inbox.packets && output->video)
        return post_packet(output, track, packet);
    pthread_mutex_lock(&output->lock);
    note_reach(track, packet);
    int status = backlog_add(&track->inflow->waiting, packet, output->muxer.destination.unfinished);
    if (status == STATUS_OK)
        status = release_packets(output);
    pthread_mutex_unlock(&output->lock);
    return status;
}

int output_describe_sound(Track *track, const AVFrame *like)
{
    TRY(audio_open(&track->converter, like));
    const AVCodecContext *encoder = track->converter.encoder;
    if (avcodec_parameters_from_context(track->to->codecpar, encoder) < 0)
        return OUT_OF_MEMORY();
    track->to->time_base = encoder->time_base;
    return count_described(track->output, 1);
}

int output_write_sound(Track *track, AVFrame *frame)
{
    return audio_send_frame(&track->converter, frame);
}

static int end_track(Track *track)
{
    Output *output = track->output;
    pthread_mutex_lock(&output->lock);
    output_note_end(track);
    track->has_ended = 1;
    const int status = release_packets(output);
    pthread_mutex_unlock(&output->lock);
    return status;
}

int output_end_made(Track *track, int64_t cut)
{
    output_cut(track->output, cut);
    TRY(converter_finish(&track->converter, track->output->end));
    return end_track(track);
}

/* ---- The inputs' side ---- */

/* Copied video can start only at a key frame. As in FFmpeg, that is the last one before an input's
 * -ss, or the first one after an output's. */
static int copy_video(Track *track, AVPacket *packet, TimeWindow window)
{
    Output *output = track->output;
    const int is_key = packet->flags & AV_PKT_FLAG_KEY;
    if (packet_time(packet) >= window.end)
        return STATUS_OK;
    if (track->reached == INT64_MIN) {
        const int64_t start = time_to_ticks(window.start, packet->time_base);
        if (is_key && packet->pts <= start)
            backlog_free(&track->lead_in);
        if (!backlog_peek(&track->lead_in) &&
            (!is_key || packet->pts < time_to_ticks(output->from, packet->time_base)))
            return STATUS_OK;
        if (packet->pts < start)
            return backlog_add(&track->lead_in, packet, output->muxer.destination.unfinished);
    }
    int status = STATUS_OK;
    while (status == STATUS_OK && backlog_peek(&track->lead_in)) {
        AVPacket *earlier;
        status = backlog_take(&track->lead_in, &earlier);
        if (status == STATUS_OK)
            status = output_hold_packet(track, earlier);
        av_packet_free(&earlier);
    }
    return status == STATUS_OK ? output_hold_packet(track, packet) : status;
}

static int route_to(Track *track, AVPacket *packet)
{
    Output *output = track->output;
    const enum AVMediaType type = track->from.type;
    packet_scale(packet, output->slowdown, 1);
    if (packet->pts == AV_NOPTS_VALUE)
        packet->pts = packet->dts != AV_NOPTS_VALUE ? packet->dts : track->next_pts;
    if (packet->dts == AV_NOPTS_VALUE && type != AVMEDIA_TYPE_VIDEO)
        packet->dts = packet->pts;
    track->next_pts = av_sat_add64(packet->pts, packet->duration);
    track->read_until = packet_time(packet);

    const TimeWindow read = track->inflow->window;
    TimeWindow window = {FFMAX(read.start, output->from),
                         FFMIN(read.end, track->is_retimed ? INT64_MAX : output->end)};
    if (type == AVMEDIA_TYPE_VIDEO && !output->is_simple)
        return copy_video(track, packet, window);
    if (type == AVMEDIA_TYPE_AUDIO && track->converter.codec && !output->is_simple)
        window.start = INT64_MIN; /* it is cut to the sample */
    if (!clip_packet(packet, type, window))
        return STATUS_OK;
    if (track->converter.codec) {
        if (type == AVMEDIA_TYPE_AUDIO) /* its filters stretch it */
            packet_scale(packet, 1, output->slowdown);
        return converter_send(&track->converter, packet);
    }
    if (type == AVMEDIA_TYPE_AUDIO)
        drift_see_audio(&track->drift, output->muxer.container, packet, track->from.stream,
                        output->start);
    return output_hold_packet(track, packet);
}

int output_route(Output *output, const Input *input, const AVPacket *packet)
{
    Inflow *inflow = output_inflow(output, input);
    if (!inflow)
        return STATUS_OK;
    for (Track *track = output->tracks; track < output->tracks + output->track_count; track++) {
        if (track->inflow != inflow || !track->has_packets || track->has_ended ||
            track->from.stream->index != packet->stream_index)
            continue;
        AVPacket *copy = av_packet_clone(packet);
        const int status = copy ? route_to(track, copy) : OUT_OF_MEMORY();
        av_packet_free(&copy);
        TRY(status);
    }
    inflow->read_until =
        FFMAX(inflow->read_until, time_scaled(packet_time(packet), output->slowdown, 1));
    return STATUS_OK;
}

/* A filter such as apad goes on for ever, so it is given a second at a time. */
static int drain_track(Track *track)
{
    const Output *output = track->output;
    const int64_t step = av_sat_add64(FFMAX(track->reached, 0), AV_TIME_BASE);
    int is_over = 1;
    if (track->is_retimed && track->reached < output->end)
        TRY(audio_drain(&track->converter, step, &is_over));
    if (!is_over)
        return STATUS_OK;
    if (!output->is_simple) /* there, the end of the video is waited for */
        TRY(converter_finish(&track->converter, output->end));
    return end_track(track);
}

int output_drain(Output *output, const Input *input)
{
    const Inflow *inflow = output_inflow(output, input);
    for (Track *track = output->tracks; track < output->tracks + output->track_count; track++)
        if (track->inflow == inflow && !track->has_ended)
            TRY(drain_track(track));
    return STATUS_OK;
}

/* ---- The end ---- */

int output_finish(Output *output)
{
    for (int i = 0; i < output->track_count; i++) {
        TRY(converter_finish(&output->tracks[i].converter, output->end));
        TRY(end_track(&output->tracks[i]));
    }
    return muxer_finish(&output->muxer);
}

void output_close(Output *output)
{
    inbox_close(&output->inbox);
    for (int i = 0; i < output->inflow_count; i++)
        backlog_free(&output->inflows[i].waiting);
    if (output->tracks)
        pthread_mutex_destroy(&output->lock);
    for (int i = 0; output->tracks && i < output->track_count; i++) {
        converter_close(&output->tracks[i].converter);
        backlog_free(&output->tracks[i].lead_in);
    }
    av_freep(&output->tracks);
    av_freep(&output->inflows);
    output->track_count = output->inflow_count = 0;
    muxer_close(&output->muxer);
}
