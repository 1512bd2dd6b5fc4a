/* -live: stands before a model, and drops the frames that it has no time for.
 *
 * Frames wait here while the model is busy, so the chain never waits for it. A burst that the model
 * works off in time loses nothing. Once a frame has waited too long, the model is behind: from then
 * on only the newest frame waits, until one finds the model free. */
#include <libavutil/fifo.h>
#include <libavutil/time.h>

#include "base/message.h"
#include "graph/stage.h"
#include "graph/summary.h"

typedef struct WaitingFrame {
    AVFrame *frame;
    int64_t since;
} WaitingFrame;

typedef struct LiveGateStage {
    Stage stage;
    AVFifo *waiting; /* of WaitingFrame, oldest first */
    int is_behind;
} LiveGateStage;

/* The output's limits may stand between the two. */
static Stage *model_after(const Stage *gate)
{
    Stage *stage = gate->next;
    while (!stage->is_costly)
        stage = stage->next;
    return stage;
}

static void keep_newest(LiveGateStage *gate, size_t count)
{
    for (WaitingFrame oldest; av_fifo_can_read(gate->waiting) > count;) {
        av_fifo_read(gate->waiting, &oldest, 1);
        av_frame_free(&oldest.frame);
        gate->stage.context->summary->frames_dropped++;
    }
}

static void drop_late_frames(LiveGateStage *gate)
{
    WaitingFrame oldest;
    if (av_fifo_peek(gate->waiting, &oldest, 1, 0) < 0)
        return;
    gate->is_behind |= av_gettime_relative() - oldest.since > gate->stage.context->live_delay ||
                       av_fifo_can_read(gate->waiting) > (size_t)live_capacity(oldest.frame);
    if (gate->is_behind)
        keep_newest(gate, 1);
}

static int pass_oldest(LiveGateStage *gate)
{
    WaitingFrame oldest;
    av_fifo_read(gate->waiting, &oldest, 1);
    const int status = stage_pass(&gate->stage, oldest.frame);
    av_frame_free(&oldest.frame);
    return status;
}

static int live_gate_poll(Stage *stage)
{
    LiveGateStage *gate = (LiveGateStage *)stage;
    Stage *model = model_after(stage);
    if (!model->done)
        TRY(model->class->poll(model)); /* its results make room */
    drop_late_frames(gate);
    while (av_fifo_can_read(gate->waiting) && !stage->next->done && !network_stage_is_busy(model))
        TRY(pass_oldest(gate));
    return STATUS_OK;
}

static int live_gate_send(Stage *stage, AVFrame *frame)
{
    LiveGateStage *gate = (LiveGateStage *)stage;
    if (!av_fifo_can_read(gate->waiting) && !network_stage_is_busy(model_after(stage)))
        gate->is_behind = 0;
    WaitingFrame newest = {av_frame_clone(frame), av_gettime_relative()};
    if (!newest.frame || av_fifo_write(gate->waiting, &newest, 1) < 0) {
        av_frame_free(&newest.frame);
        return OUT_OF_MEMORY();
    }
    return live_gate_poll(stage);
}

/* The newest frame is never dropped, so the output lasts as long as the source. */
static int live_gate_drain(Stage *stage)
{
    LiveGateStage *gate = (LiveGateStage *)stage;
    while (av_fifo_can_read(gate->waiting) && !stage->next->done) {
        drop_late_frames(gate);
        TRY(pass_oldest(gate));
    }
    return STATUS_OK;
}

static void live_gate_close(Stage *stage)
{
    LiveGateStage *gate = (LiveGateStage *)stage;
    for (WaitingFrame left; gate->waiting && av_fifo_read(gate->waiting, &left, 1) >= 0;)
        av_frame_free(&left.frame);
    av_fifo_freep2(&gate->waiting);
}

int live_gate_stage_create(Stage **stage, const StageContext *context)
{
    static const StageClass class = {live_gate_send, .poll = live_gate_poll,
                                     .drain = live_gate_drain, .close = live_gate_close};
    LiveGateStage *gate = stage_new(&class, context, sizeof *gate);
    *stage = (Stage *)gate;
    if (!gate || !(gate->waiting = av_fifo_alloc2(8, sizeof(WaitingFrame), AV_FIFO_FLAG_AUTO_GROW)))
        return OUT_OF_MEMORY();
    return STATUS_OK; /* not `keeps_frames`: -frames is to count those that come out */
}
