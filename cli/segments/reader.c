/* The reader's thread: decodes the wanted segments with their overlap, and seeks past the rest. */
#include "message.h"
#include "pipeline/signals.h"
#include "segments/landing.h"
#include "segments/long_job.h"
#include "segments/seams.h"

typedef struct Reader {
    LongJob *self;
    Pipeline *pipeline;
    const Cuts *cuts;
    AVPacket *packet;
    int has_moved; /* from the input's start */

    Landing landing;
    int64_t first_needed; /* after a seek, earlier frames are dropped */
    int64_t latest;       /* of the packets that are decoded or passed over */
    int damage;           /* before the seek */

    int segment;                  /* of the last frame */
    int has_sent, has_begun;      /* any frame, and the job's first */
    int owed;                     /* frames of overlap after the last wanted one */
    AVFrame *recent[MAX_OVERLAP]; /* frames not sent, which the next wanted one will need */
    int recent_count;
} Reader;

static int is_stopped(const Reader *reader)
{
    return reader->pipeline->input.stop || signals_caught();
}

static void send_frame(Reader *reader, AVFrame *frame)
{
    reader->pipeline->video_is_wanted = queue_push(&reader->pipeline->decoded, frame);
}

static void empty_recent(Reader *reader, int sends)
{
    for (int i = 0; i < reader->recent_count; i++) {
        if (sends)
            send_frame(reader, reader->recent[i]);
        av_frame_free(&reader->recent[i]);
    }
    reader->recent_count = 0;
}

static int remember(Reader *reader, const AVFrame *frame)
{
    AVFrame **recent = reader->recent;
    if (!reader->self->overlap)
        return STATUS_OK;
    if (reader->recent_count == reader->self->overlap) {
        av_frame_free(&recent[0]);
        memmove((void *)recent, (void *)(recent + 1), --reader->recent_count * sizeof *recent);
    }
    if (!(recent[reader->recent_count] = av_frame_clone(frame)))
        return OUT_OF_MEMORY();
    reader->recent_count++;
    return STATUS_OK;
}

/* Whether the chain is sure to let the frame through, however its gates round. */
static int is_in_window(const Reader *reader, const AVFrame *frame)
{
    const int64_t start =
        FFMAX(window_of(&reader->self->job->output).start, reader->pipeline->input.window.start);
    return start == INT64_MIN ||
           av_compare_ts(frame->pts, frame->time_base, start, AV_TIME_BASE_Q) >= 0;
}

static int route_frame(Reader *reader, AVFrame *frame)
{
    /* A segment that has no frame of its own may still get a deinterlacer's second field. */
    const int before = reader->segment;
    reader->segment = cuts_follow(reader->cuts, before, frame);
    int is_needed = !reader->has_begun;
    for (int i = FFMIN(before + 1, reader->segment); i <= reader->segment; i++)
        is_needed |= reader->cuts->segments[i].is_wanted;
    if (!is_needed && !reader->owed)
        return remember(reader, frame);

    if (!reader->has_sent)
        reader->self->matrix_was_guessed = reader->pipeline->decoder.matrix_was_guessed;
    reader->has_sent = 1;
    reader->has_begun |= is_in_window(reader, frame);
    reader->owed = is_needed ? reader->self->overlap : reader->owed - 1;
    empty_recent(reader, 1);
    send_frame(reader, frame);
    return STATUS_OK;
}

/* A FrameSink. */
static int take_frame(void *opaque, AVFrame *frame)
{
    Reader *reader = opaque;
    if (reader->landing.state == LANDING_AWAITED)
        reader->pipeline->input.damage = reader->damage;
    int status = STATUS_OK;
    if (landing_see_frame(&reader->landing, frame) && frame->pts >= reader->first_needed) {
        if (reader->landing.state == LANDING_SOUND)
            reader->first_needed = av_sat_add64(frame->pts, 1);
        status = route_frame(reader, frame);
    }
    av_frame_unref(frame);
    return status;
}

/* Leaves the packet empty if the input ends. */
static int read_video(Reader *reader)
{
    Input *input = &reader->pipeline->input;
    do {
        av_packet_unref(reader->packet);
        TRY(input_read(input, reader->packet));
    } while (!input->ended &&
             reader->packet->stream_index != reader->pipeline->decoder.stream->index);
    return STATUS_OK;
}

static int decode(Reader *reader)
{
    Pipeline *pipeline = reader->pipeline;
    if (is_stopped(reader)) /* the frames that a flush gives could have gaps */
        return STATUS_OK;
    TRY(fingerprint_check_packet(&reader->self->fingerprint,
                                 pipeline->input.ended ? NULL : reader->packet));
    reader->latest = FFMAX(reader->latest, reader->packet->pts);
    landing_see_packet(&reader->landing, reader->packet);
    TRY(decoder_send(&pipeline->decoder, pipeline->input.ended ? NULL : reader->packet, take_frame,
                     reader));
    if (pipeline->input.ended)
        landing_see_end(&reader->landing);
    return STATUS_OK;
}

static int go_to_start(Reader *reader)
{
    Pipeline *pipeline = reader->pipeline;
    reader->landing.state = LANDING_NONE;
    fingerprint_note_seek(&reader->self->fingerprint);
    if (reader->has_moved)
        TRY(long_job_rewind(reader->self));
    if (!pipeline->decoder.retimes)
        input_seek(&pipeline->input);
    return STATUS_OK;
}

/* Reads on, without decoding, until the segment's key frame is in the packet or was passed. */
static int read_to_key(Reader *reader, const Segment *segment, int *is_found)
{
    const AVPacket *packet = reader->packet;
    do {
        TRY(read_video(reader));
        *is_found = packet->pts == segment->key_time && packet->size == segment->key_size;
    } while (!*is_found && !reader->pipeline->input.ended &&
             (packet->dts != AV_NOPTS_VALUE ? packet->dts : packet->pts) <= segment->key_time);
    return STATUS_OK;
}

/* Without an index, a seek can land anywhere near its target. */
static int find_key(Reader *reader, const Segment *segment, int *is_found)
{
    static const int early_seconds[] = {0, 2, 30};
    Pipeline *pipeline = reader->pipeline;
    reader->has_moved = 1;
    fingerprint_note_seek(&reader->self->fingerprint);
    *is_found = 0;
    for (int i = 0; i < COUNT(early_seconds) && !*is_found; i++) {
        const int64_t early =
            time_to_ticks(early_seconds[i] * (int64_t)AV_TIME_BASE, reader->cuts->time_base);
        if (input_seek_to(&pipeline->input, pipeline->decoder.stream,
                          av_sat_sub64(segment->key_time, early)))
            TRY(read_to_key(reader, segment, is_found));
    }
    if (*is_found)
        return STATUS_OK;
    TRY(go_to_start(reader));
    return read_to_key(reader, segment, is_found);
}

static int land_on_key(Reader *reader, const Segment *segment)
{
    int is_found;
    TRY(find_key(reader, segment, &is_found));
    if (!is_found)
        return STATUS_OK;
    avcodec_flush_buffers(reader->pipeline->decoder.codec);
    landing_begin(&reader->landing, segment->key_time);
    TRY(decode(reader));
    while (reader->landing.state == LANDING_AWAITED && !reader->pipeline->input.ended) {
        TRY(read_video(reader));
        TRY(decode(reader));
    }
    return STATUS_OK;
}

/* Tries the segment's key frame, then ever earlier ones, then the start. */
static int go_to(Reader *reader, int index)
{
    const Segment *segments = reader->cuts->segments;
    reader->landing.state = LANDING_NONE;
    for (int from = index; from >= 0 && segments[from].key_size && !is_stopped(reader);
         from -= index - from + 1) {
        message_mute(1);
        const int status = land_on_key(reader, &segments[from]);
        message_mute(0);
        TRY(status);
        if (reader->landing.state == LANDING_SOUND) {
            message(AV_LOG_VERBOSE, "segment %d is decoded from %.3f s", index,
                    (double)segments[from].key_time * av_q2d(reader->cuts->time_base));
            return STATUS_OK;
        }
    }
    return go_to_start(reader);
}

static int skip_to(Reader *reader, int index)
{
    const Segment *segment = &reader->cuts->segments[index];
    empty_recent(reader, 0);
    reader->first_needed = reader->latest = segment->key_size ? segment->key_time : INT64_MIN;
    reader->damage = reader->pipeline->input.damage;
    return go_to(reader, index);
}

/* Sets *is_done once the last wanted frame is sent. */
static int take_step(Reader *reader, int *is_done)
{
    const Cuts *cuts = reader->cuts;
    const int next = cuts_next_wanted(cuts, reader->segment);
    if (reader->has_begun && !reader->owed && next != reader->segment) {
        if ((*is_done = next == cuts->count))
            return STATUS_OK;
        if (cuts->segments[next].key_size && cuts->segments[next].key_time > reader->latest)
            return skip_to(reader, next);
    }
    if (reader->landing.state == LANDING_FAILED)
        return go_to_start(reader);
    if ((*is_done = reader->pipeline->input.ended))
        return STATUS_OK;
    TRY(read_video(reader));
    return decode(reader);
}

static int read_wanted(Reader *reader)
{
    Pipeline *pipeline = reader->pipeline;
    pipeline->video_is_wanted = 1;
    TRY(skip_to(reader, 0));
    for (int is_done = 0; !is_done && pipeline->video_is_wanted && !is_stopped(reader);) {
        TRY(take_step(reader, &is_done));
        TRY(check_damage(pipeline));
    }
    if (is_stopped(reader))
        return STATUS_OK; /* the writer takes the queue's end for the segment's */
    if (!pipeline->decoder.frames)
        return input_fail_to_decode(&pipeline->input, pipeline->decoder.stream);
    queue_end(&pipeline->decoded);
    return STATUS_OK;
}

int read_segments(Pipeline *pipeline, av_unused AVFrame *frame, AVPacket *packet)
{
    Reader reader = {
        .self = (LongJob *)pipeline,
        .pipeline = pipeline,
        .cuts = pipeline->cuts,
        .packet = packet,
    };
    const int status = read_wanted(&reader);
    empty_recent(&reader, 0);
    return status;
}
