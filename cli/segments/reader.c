/* The reader's thread: decodes the wanted segments with their lead, and seeks past the rest. */
#include "base/message.h"
#include "base/signals.h"
#include "segments/landing.h"
#include "segments/long_job.h"

typedef struct SegmentReader {
    LongJob *self;
    Pipeline *pipeline;
    const Cuts *cuts;
    AVPacket *packet;
    int has_moved; /* from the input's start */

    Landing landing;
    int64_t first_needed; /* after a seek, earlier frames are dropped */
    int64_t latest;       /* of the packets that are decoded or passed over */
    int damage;           /* before the seek */

    int segment;  /* of the last frame */
    int has_sent; /* any frame */
    int target;   /* the last wanted segment that a seek was considered for, or -1 */
} SegmentReader;

static int is_stopped(const SegmentReader *reader)
{
    return reader->pipeline->sources->input.stop || signals_caught();
}

static void send_frame(SegmentReader *reader, AVFrame *frame)
{
    Pipeline *pipeline = reader->pipeline;
    if (!reader->has_sent)
        reader->self->matrix_was_guessed = pipeline->feeds->decoder.matrix_was_guessed;
    reader->has_sent = 1;
    reader->segment = cuts_follow(reader->cuts, reader->segment, frame);
    take_decoded(pipeline->feeds, frame);
    if (course_is_waiting(pipeline->course, reader->segment))
        queue_wait_idle(&pipeline->sources->decoded);
}

/* A FrameSink. */
static int take_frame(void *opaque, AVFrame *frame)
{
    SegmentReader *reader = opaque;
    if (reader->landing.state == LANDING_AWAITED)
        reader->pipeline->sources->input.damage = reader->damage;
    if (landing_see_frame(&reader->landing, frame) && frame->pts >= reader->first_needed) {
        if (reader->landing.state == LANDING_SOUND)
            reader->first_needed = av_sat_add64(frame->pts, 1);
        send_frame(reader, frame);
    }
    av_frame_unref(frame);
    return STATUS_OK;
}

/* Leaves the packet empty if the input ends. */
static int read_video(SegmentReader *reader)
{
    Input *input = &reader->pipeline->sources->input;
    do {
        av_packet_unref(reader->packet);
        TRY(input_read(input, reader->packet));
    } while (!input->ended &&
             reader->packet->stream_index != reader->pipeline->feeds->decoder.stream->index);
    return STATUS_OK;
}

static int decode(SegmentReader *reader)
{
    Pipeline *pipeline = reader->pipeline;
    if (is_stopped(reader)) /* the frames that a flush gives could have gaps */
        return STATUS_OK;
    TRY(fingerprint_check_packet(&reader->self->fingerprint,
                                 pipeline->sources->input.ended ? NULL : reader->packet));
    reader->latest = FFMAX(reader->latest, reader->packet->pts);
    landing_see_packet(&reader->landing, reader->packet);
    TRY(decoder_send(&pipeline->feeds->decoder,
                     pipeline->sources->input.ended ? NULL : reader->packet, take_frame, reader));
    if (pipeline->sources->input.ended)
        landing_see_end(&reader->landing);
    return STATUS_OK;
}

static int go_to_start(SegmentReader *reader)
{
    Pipeline *pipeline = reader->pipeline;
    reader->landing.state = LANDING_NONE;
    fingerprint_note_seek(&reader->self->fingerprint);
    if (reader->has_moved)
        TRY(long_job_rewind(reader->self));
    if (!pipeline->feeds->decoder.retimes)
        input_seek(&pipeline->sources->input);
    return STATUS_OK;
}

/* Reads on, without decoding, until the segment's key frame is in the packet or was passed. */
static int read_to_key(SegmentReader *reader, const Segment *segment, int *is_found)
{
    const AVPacket *packet = reader->packet;
    do {
        TRY(read_video(reader));
        *is_found = packet->pts == segment->key_time && packet->size == segment->key_size;
    } while (!*is_found && !reader->pipeline->sources->input.ended &&
             (packet->dts != AV_NOPTS_VALUE ? packet->dts : packet->pts) <= segment->key_time);
    return STATUS_OK;
}

/* Without an index, a seek can land anywhere near its target. */
static int find_key(SegmentReader *reader, const Segment *segment, int *is_found)
{
    static const int early_seconds[] = {0, 2, 30};
    Pipeline *pipeline = reader->pipeline;
    reader->has_moved = 1;
    fingerprint_note_seek(&reader->self->fingerprint);
    *is_found = 0;
    for (int i = 0; i < COUNT(early_seconds) && !*is_found; i++) {
        const int64_t early =
            time_to_ticks(early_seconds[i] * (int64_t)AV_TIME_BASE, reader->cuts->time_base);
        if (input_seek_to(&pipeline->sources->input, pipeline->feeds->decoder.stream,
                          av_sat_sub64(segment->key_time, early)))
            TRY(read_to_key(reader, segment, is_found));
    }
    if (*is_found)
        return STATUS_OK;
    TRY(go_to_start(reader));
    return read_to_key(reader, segment, is_found);
}

static int land_on_key(SegmentReader *reader, const Segment *segment)
{
    int is_found;
    TRY(find_key(reader, segment, &is_found));
    if (!is_found)
        return STATUS_OK;
    avcodec_flush_buffers(reader->pipeline->feeds->decoder.codec);
    landing_begin(&reader->landing, segment->key_time);
    TRY(decode(reader));
    while (reader->landing.state == LANDING_AWAITED && !reader->pipeline->sources->input.ended) {
        TRY(read_video(reader));
        TRY(decode(reader));
    }
    return STATUS_OK;
}

/* Tries the segment's key frame, then ever earlier ones, then the start. */
static int go_to(SegmentReader *reader, int index)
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

static int skip_to(SegmentReader *reader, int index)
{
    const Segment *segment = &reader->cuts->segments[index];
    reader->first_needed = reader->latest = segment->key_size ? segment->key_time : INT64_MIN;
    reader->damage = reader->pipeline->sources->input.damage;
    return go_to(reader, index);
}

/* The last segment whose key frame leaves the chain its lead before `target`, or -1. */
static int find_departure(const SegmentReader *reader, int target)
{
    const Cuts *cuts = reader->cuts;
    const Segment *segments = cuts->segments;
    Lead lead = reader->pipeline->course->lead;
    if (lead.time && cuts->is_even) {
        lead.frames +=
            time_to_ticks(lead.time, av_inv_q(reader->pipeline->feeds->decoder.rate)) + 1;
        lead.time = 0;
    }
    const int64_t time =
        av_sat_sub64(segments[target].start, time_to_ticks(lead.time, cuts->time_base));
    int index = lead.is_whole_stream ? -1 : target;
    while (index >= 0 && segments[index].start > time)
        index--;
    while (index >= 0 && segments[index].key_lead < lead.frames)
        lead.frames -= --index >= 0 ? segments[index].frames : 0;
    return index >= 0 && segments[index].key_size ? index : -1;
}

static int skip_towards(SegmentReader *reader, int target)
{
    const int index = find_departure(reader, target);
    reader->target = target;
    if (index < 0 || reader->cuts->segments[index].key_time <= reader->latest)
        return STATUS_OK;
    queue_wait_idle(&reader->pipeline->sources->decoded);
    reader->pipeline->course->has_jumped = 1;
    return skip_to(reader, index);
}

/* Under an output's -ss, the frames before the job's first go through the chain too. Those can be
 * skipped only if its filters need no more than a few of them. */
static int go_to_first_frame(SegmentReader *reader)
{
    Pipeline *pipeline = reader->pipeline;
    if (kept_of_input(reader->self->job->outputs).start <= pipeline->sources->input.window.start)
        return skip_to(reader, 0);
    queue_wait_idle(&pipeline->sources->decoded); /* for the chain to open */
    if (!is_stopped(reader) && !pipeline->course->lead.time && find_departure(reader, 0) == 0)
        return skip_to(reader, 0);
    reader->first_needed = reader->latest = INT64_MIN;
    return go_to_start(reader);
}

/* Sets *is_done once the last wanted frame has come through. */
static int take_step(SegmentReader *reader, int *is_done)
{
    const Course *course = reader->pipeline->course;
    const int target = course->has_begun ? course->target : reader->target;
    if ((*is_done = target == reader->cuts->count))
        return STATUS_OK;
    if (target != reader->target)
        return skip_towards(reader, target);
    if (reader->landing.state == LANDING_FAILED)
        return go_to_start(reader);
    if ((*is_done = reader->pipeline->sources->input.ended))
        return STATUS_OK;
    TRY(read_video(reader));
    return decode(reader);
}

static int read_wanted(SegmentReader *reader)
{
    Pipeline *pipeline = reader->pipeline;
    pipeline->sources->is_feeding = 1;
    TRY(go_to_first_frame(reader));
    for (int is_done = 0; !is_done && pipeline->sources->is_feeding && !is_stopped(reader);) {
        TRY(take_step(reader, &is_done));
        TRY(check_damage(pipeline));
    }
    if (is_stopped(reader))
        return STATUS_OK; /* the writer takes the queue's end for the segment's */
    if (!pipeline->feeds->decoder.frames)
        return input_fail_to_decode(&pipeline->sources->input, pipeline->feeds->decoder.stream);
    queue_end(&pipeline->sources->decoded);
    return STATUS_OK;
}

int read_segments(void *source, av_unused AVFrame *frame, AVPacket *packet)
{
    Pipeline *pipeline = ((Source *)source)->pipeline;
    SegmentReader reader = {
        .self = (LongJob *)pipeline,
        .pipeline = pipeline,
        .cuts = pipeline->course->cuts,
        .target = -1,
        .packet = packet,
    };
    return read_wanted(&reader);
}
