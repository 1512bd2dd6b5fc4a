#include "chain/stage.h"
#include "message.h"

typedef struct SegmentGateStage {
    Stage stage;
    int has_begun;
    int64_t frames_in_last;
} SegmentGateStage;

static int segment_gate_send(Stage *stage, AVFrame *frame)
{
    SegmentGateStage *gate = (SegmentGateStage *)stage;
    const Cuts *cuts = stage->context->cuts;
    const Segment *segment = &cuts->segments[stage->segment];
    if (segment->is_wanted || !gate->has_begun)
        TRY(stage_pass(stage, frame));
    gate->has_begun = 1;
    const int is_counted = cuts->last_is_counted && stage->segment == cuts->count - 1;
    return is_counted && ++gate->frames_in_last >= segment->frames ? stage_finish(stage)
                                                                   : STATUS_OK;
}

int segment_gate_stage_create(Stage **stage, const StageContext *context)
{
    static const StageClass class = {.send = segment_gate_send};
    *stage = stage_new(&class, context, sizeof(SegmentGateStage));
    return *stage ? STATUS_OK : OUT_OF_MEMORY();
}
