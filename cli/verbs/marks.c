#include "verbs/marks.h"

#include "base/message.h"
#include "draw/canvas.h"
#include "graph/stage.h"

/* A ChainTap: turns frames into RGB, from the first that no canvas takes. */
static int make_drawable(void *opaque, const AVFrame *frame, Chain *insert)
{
    int *converts = opaque;
    if (*converts || canvas_takes(frame->format))
        return STATUS_OK;
    *converts = 1;
    TRY(chain_add(insert, "format"));
    return chain_set(insert, "pix_fmts", "rgb24|rgba|rgb48|rgba64");
}

static int make_frames_drawable(Chain *chain, int *converts)
{
    return chain_add_tap(chain, make_drawable, converts);
}

int draw_boxes_in(Job *job, Drawing *drawing)
{
    TRY(make_frames_drawable(&job->chain, &drawing->converts));
    return job_add_observer(job, (Observer){&drawing->boxes, .frame = draw_boxes});
}

typedef struct BlurStage {
    Stage stage;
    Hider hider;
} BlurStage;

static int pass_hidden(Stage *stage, int is_end)
{
    for (;;) {
        AVFrame *frame;
        TRY(hider_take(&((BlurStage *)stage)->hider, is_end, &frame));
        if (!frame)
            return STATUS_OK;
        const int status = stage_pass(stage, frame);
        av_frame_free(&frame);
        TRY(status);
    }
}

static int blur_send(Stage *stage, AVFrame *frame)
{
    TRY(hider_add(&((BlurStage *)stage)->hider, frame));
    return pass_hidden(stage, 0);
}

static int blur_drain(Stage *stage)
{
    return pass_hidden(stage, 1);
}

static void blur_close(Stage *stage)
{
    hider_clear(&((BlurStage *)stage)->hider);
}

static int blur_restart(Stage *stage)
{
    blur_close(stage);
    return STATUS_OK;
}

static void blur_add_lead(const Stage *stage, Lead *lead)
{
    lead->frames += hiding_reach(&((const BlurStage *)stage)->hider.rules);
}

static int make_stage(Stage **stage, const StageContext *context, void *opaque)
{
    static const StageClass class = {.send = blur_send,
                                     .drain = blur_drain,
                                     .close = blur_close,
                                     .add_lead = blur_add_lead,
                                     .restart = blur_restart};
    BlurStage *blur = stage_new(&class, context, sizeof *blur);
    if (!(*stage = (Stage *)blur))
        return OUT_OF_MEMORY();
    blur->hider.rules = ((const Blurring *)opaque)->rules;
    blur->stage.keeps_frames = !blur->hider.rules.hold;
    blur->stage.follows_tracks = 1;
    return STATUS_OK;
}

int blur_objects_in(Job *job, Blurring *blurring)
{
    job->outputs[0].only_filtered_pictures = 1;
    TRY(make_frames_drawable(&job->chain, &blurring->converts));
    return chain_add_stage(&job->chain, make_stage, blurring);
}
