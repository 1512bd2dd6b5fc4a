#include "graph/stage.h"

#include <libavutil/mem.h>

#include "base/message.h"
#include "graph/summary.h"
#include "media/hardware/frames.h"

void *stage_new(const StageClass *class, const StageContext *context, size_t size)
{
    Stage *stage = av_mallocz(size);
    if (stage) {
        stage->class = class;
        stage->context = context;
    }
    return stage;
}

int stage_send(Stage *stage, AVFrame *frame, AVRational rate)
{
    int status = STATUS_OK;
    if (!stage->done) {
        const Cuts *cuts = stage->context->course ? stage->context->course->cuts : NULL;
        if (cuts)
            stage->segment = cuts_follow(cuts, stage->segment, frame);
        if (stage->counts_input && (!cuts || cuts->segments[stage->segment].is_wanted))
            atomic_fetch_add(&stage->context->summary->frames_in, 1);
        stage->rate = rate;
        if (!stage->takes_any_memory)
            status = hardware_download(frame);
        if (status == STATUS_OK)
            status = stage->class->send(stage, frame);
        stage->done |= stage->next && stage->next->done;
    }
    av_frame_unref(frame);
    return status;
}

int stage_pass(Stage *stage, AVFrame *frame)
{
    return stage_send(stage->next, frame, stage->rate);
}

Lead stage_lead(const Stage *stage)
{
    Lead lead = stage->next ? stage_lead(stage->next) : (Lead){0};
    if (stage->class->add_lead)
        stage->class->add_lead(stage, &lead);
    return lead;
}

int stage_finish(Stage *stage)
{
    for (; stage; stage = stage->next) {
        if (!stage->done && stage->class->drain)
            TRY(stage->class->drain(stage));
        stage->done = 1;
    }
    return STATUS_OK;
}
