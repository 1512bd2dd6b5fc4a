#include "base/message.h"
#include "graph/stage.h"

typedef struct GateStage {
    Stage stage;
    TimeWindow window;
    int64_t frames_left;
} GateStage;

static int gate_send(Stage *stage, AVFrame *frame)
{
    GateStage *gate = (GateStage *)stage;
    if (frame->pts < time_to_ticks(gate->window.start, frame->time_base))
        return STATUS_OK;
    if (!gate->frames_left || frame->pts >= time_to_ticks(gate->window.end, frame->time_base))
        return stage_finish(stage);
    TRY(stage_pass(stage, frame));
    return --gate->frames_left ? STATUS_OK : stage_finish(stage);
}

int gate_stage_create(Stage **stage, const StageContext *context, TimeWindow window, int64_t count)
{
    static const StageClass class = {.send = gate_send};
    GateStage *gate = stage_new(&class, context, sizeof *gate);
    if (!gate)
        return OUT_OF_MEMORY();
    *stage = &gate->stage;
    gate->stage.keeps_frames = 1; /* those that it passes */
    gate->stage.takes_any_memory = 1;
    gate->window = window;
    gate->frames_left = count;
    return STATUS_OK;
}
