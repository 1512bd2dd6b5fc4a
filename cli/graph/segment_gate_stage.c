/* Drops the frames that the wanted segments do not need; course.h has the idea.
 *
 * Where every later stage makes each frame from that frame alone, a gate is exact: it passes the
 * wanted frames and no others. Any other gate keeps the latest frames that it has not passed, which
 * become the lead of the next wanted segment. */
#include <libavutil/fifo.h>

#include "base/message.h"
#include "graph/stage.h"

typedef struct SegmentGateStage {
    Stage stage;
    AVFifo *recent; /* of AVFrame *, oldest first */
    int has_gap;    /* frames were dropped since the last one that it passed */
    int feeds;      /* the segment that it is passing frames for, or -1 */
    int is_last;
    int64_t frames_in_last; /* of the job's last segment */
    int64_t origin;         /* the time of the first frame, in its time base */
    int has_origin, is_out_of_step;
} SegmentGateStage;

/* After a gap, a model that sees every Nth frame must start at one that an unbroken run shows it.
 * Which those are can be told only where frames are evenly spaced. */
static int pass_in_step(SegmentGateStage *gate, AVFrame *frame)
{
    const Stage *next = gate->stage.next;
    if (!gate->has_origin)
        gate->origin = frame->pts;
    gate->has_origin = 1;
    if (gate->is_out_of_step && next->every > 1 && next->gets_even_frames && gate->stage.rate.num &&
        av_rescale_q(av_sat_sub64(frame->pts, gate->origin), frame->time_base,
                     av_inv_q(gate->stage.rate)) %
            next->every)
        return STATUS_OK;
    gate->is_out_of_step = 0;
    return stage_pass(&gate->stage, frame);
}

static int is_exact(const Stage *gate)
{
    for (const Stage *stage = gate->next; stage->next; stage = stage->next)
        if (!stage->keeps_frames)
            return 0;
    return 1;
}

static void keep_latest(SegmentGateStage *gate, size_t count)
{
    for (AVFrame *frame; av_fifo_can_read(gate->recent) > count; gate->has_gap = 1) {
        av_fifo_read(gate->recent, (void *)&frame, 1);
        av_frame_free(&frame);
    }
}

static int hold(SegmentGateStage *gate, const AVFrame *frame, int64_t count)
{
    AVFrame *copy = av_frame_clone(frame);
    if (!copy || av_fifo_write(gate->recent, (void *)&copy, 1) < 0) {
        av_frame_free(&copy);
        return OUT_OF_MEMORY();
    }
    keep_latest(gate, count);
    return STATUS_OK;
}

static int segment_gate_restart(Stage *stage)
{
    SegmentGateStage *gate = (SegmentGateStage *)stage;
    keep_latest(gate, 0);
    gate->has_gap = 0;
    gate->is_out_of_step = 1;
    return STATUS_OK;
}

/* After a gap, the stages up to the first exact gate hold only frames that nobody wants. */
static int pass_held(SegmentGateStage *gate)
{
    for (Stage *stage = gate->stage.next; gate->has_gap && stage->next; stage = stage->next) {
        if (stage->class->restart == segment_gate_restart && is_exact(stage))
            break;
        if (stage->class->restart)
            TRY(stage->class->restart(stage));
    }
    gate->is_out_of_step |= gate->has_gap;
    gate->has_gap = 0;
    int status = STATUS_OK;
    for (AVFrame *frame;
         status == STATUS_OK && av_fifo_read(gate->recent, (void *)&frame, 1) >= 0;) {
        status = pass_in_step(gate, frame);
        av_frame_free(&frame);
    }
    return status;
}

static int pass_with_lead(SegmentGateStage *gate, AVFrame *frame)
{
    Course *course = gate->stage.context->course;
    const Cuts *cuts = course->cuts;
    const int target = course->target;
    if (target == cuts->count)
        return STATUS_OK;
    if (atomic_exchange(&course->has_jumped, 0)) { /* the first gate finds this */
        keep_latest(gate, 0);
        gate->has_gap = 1;
    }
    const Lead lead = stage_lead(&gate->stage);
    const int64_t from =
        av_sat_sub64(cuts->segments[target].start, time_to_ticks(lead.time, cuts->time_base));
    if (!target || lead.is_whole_stream ||
        av_compare_ts(frame->pts, frame->time_base, from, cuts->time_base) >= 0)
        gate->feeds = target;
    if (gate->feeds != target)
        return hold(gate, frame, lead.frames);
    TRY(pass_held(gate));
    return pass_in_step(gate, frame);
}

static int pass_if_wanted(SegmentGateStage *gate, AVFrame *frame)
{
    Course *course = gate->stage.context->course;
    const Cuts *cuts = course->cuts;
    const int index = gate->stage.segment;
    const Segment *segment = &cuts->segments[index];
    const int is_first = !course->has_begun;
    if (is_first)
        course->lead = stage_lead(course->first);
    if (course->target < index)
        course->target = cuts_next_wanted(cuts, index);
    course->has_begun = 1;
    if (segment->is_wanted || is_first || (gate->is_last && course->track_lead))
        TRY(stage_pass(&gate->stage, frame));
    const int is_counted = gate->is_last && cuts->last_is_counted && index == cuts->count - 1;
    return is_counted && ++gate->frames_in_last >= segment->frames ? stage_finish(&gate->stage)
                                                                   : STATUS_OK;
}

static int segment_gate_send(Stage *stage, AVFrame *frame)
{
    SegmentGateStage *gate = (SegmentGateStage *)stage;
    if (!stage->context->course->has_begun && !gate->is_last)
        return pass_in_step(gate, frame);
    return is_exact(stage) ? pass_if_wanted(gate, frame) : pass_with_lead(gate, frame);
}

/* The last frames may yet make one that belongs to a wanted segment, as the frames that are
 * repeated or interpolated after them do. */
static int segment_gate_drain(Stage *stage)
{
    SegmentGateStage *gate = (SegmentGateStage *)stage;
    const Course *course = stage->context->course;
    return course->target < course->cuts->count && !is_exact(stage) ? pass_held(gate) : STATUS_OK;
}

static void segment_gate_close(Stage *stage)
{
    SegmentGateStage *gate = (SegmentGateStage *)stage;
    if (gate->recent)
        keep_latest(gate, 0);
    av_fifo_freep2(&gate->recent);
}

int segment_gate_stage_create(Stage **stage, const StageContext *context, int is_last)
{
    static const StageClass class = {.send = segment_gate_send,
                                     .drain = segment_gate_drain,
                                     .close = segment_gate_close,
                                     .restart = segment_gate_restart};
    SegmentGateStage *gate = stage_new(&class, context, sizeof *gate);
    *stage = (Stage *)gate;
    if (!gate || !(gate->recent = av_fifo_alloc2(8, sizeof(AVFrame *), AV_FIFO_FLAG_AUTO_GROW)))
        return OUT_OF_MEMORY();
    gate->stage.keeps_frames = 1;
    gate->feeds = -1;
    gate->is_last = is_last;
    return STATUS_OK;
}
