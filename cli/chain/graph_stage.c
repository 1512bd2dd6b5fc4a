#include <libavfilter/buffersink.h>
#include <libavutil/avstring.h>
#include <libavutil/mem.h>

#include "chain/check.h"
#include "chain/stage.h"
#include "detections/follow.h"
#include "media/colours.h"
#include "media/compat.h"
#include "media/graph.h"
#include "message.h"

typedef struct GraphStage {
    Stage stage;
    Graph graph;
    AVFrame *frame;
    char *text; /* its filters, unless it has `choose` */
    GraphChoice choose;
    const char *running; /* the filters of the graph */
    int64_t input_end;   /* of the last frame sent */
    int64_t last_pts;    /* of the last frame received */
} GraphStage;

static int fail_to_filter(const GraphStage *self, int error)
{
    return FAIL("'%s' failed: %s", self->running, av_err2str(error));
}

static void set_duration(GraphStage *self, AVFrame *frame, AVRational rate)
{
    int64_t duration = frame_duration(frame);
    if (!filters_keep_durations())
        duration = av_cmp_q(rate, self->stage.rate)
                       ? 0
                       : av_rescale_q(duration, self->graph.input->time_base, frame->time_base);
    if (duration <= 0 && rate.num > 0 && rate.den > 0)
        duration = av_rescale_q(1, av_inv_q(rate), frame->time_base);
    if (duration <= 0 && self->last_pts != AV_NOPTS_VALUE)
        duration = av_sat_sub64(frame->pts, self->last_pts);
    frame_set_duration(frame, FFMAX(duration, 0));
}

/* Passes on what the graph has made. Sets *ended if it will make no more. */
static int pass_frames(GraphStage *self, int *ended)
{
    AVFrame *frame = self->frame;
    *ended = 0;
    while (!self->stage.next->done) {
        const int result = av_buffersink_get_frame(self->graph.sink, frame);
        *ended = result == AVERROR_EOF;
        if (result < 0)
            return *ended || result == AVERROR(EAGAIN) ? STATUS_OK : fail_to_filter(self, result);

        TRY(boxes_follow(frame, self->graph.sink));
        const AVRational rate = av_buffersink_get_frame_rate(self->graph.sink);
        frame->time_base = av_buffersink_get_time_base(self->graph.sink);
        if (frame->pts == AV_NOPTS_VALUE)
            frame->pts = self->last_pts == AV_NOPTS_VALUE ? 0 : self->last_pts + 1;
        set_duration(self, frame, rate);
        self->last_pts = frame->pts;
        /* libswscale turns RGB into BT.601 unless it is told otherwise, and does not say so. */
        if (is_rgb(self->graph.input->format) && is_yuv(frame->format) &&
            frame->colorspace == AVCOL_SPC_UNSPECIFIED && !strstr(self->running, "matrix"))
            frame->colorspace = AVCOL_SPC_SMPTE170M;
        TRY(stage_send(self->stage.next, frame,
                       rate.num > 0 && rate.den > 0 ? rate : self->stage.rate));
    }
    return STATUS_OK;
}

static int graph_drain(Stage *stage)
{
    GraphStage *self = (GraphStage *)stage;
    if (!self->graph.input)
        return STATUS_OK;
    int ended;
    const int result = av_buffersrc_close(self->graph.source, self->input_end, 0);
    const int status = result < 0 ? fail_to_filter(self, result) : pass_frames(self, &ended);
    graph_close(&self->graph);
    return status;
}

static int rebuild(GraphStage *self, const char *text, const AVFrame *frame)
{
    const StageContext *context = self->stage.context;
    TRY(graph_drain(&self->stage));
    self->running = text;
    if (!text)
        return STATUS_OK;
    GraphSettings settings = {text, context->scaler_flags, self->stage.rate, context->threads, 0};
    if (is_rgb(frame->format) && !strstr(text, "color") && !strstr(text, "matrix"))
        settings.matrix = context->matrix;
    return graph_open(&self->graph, &settings, frame);
}

static int graph_send(Stage *stage, AVFrame *frame)
{
    GraphStage *self = (GraphStage *)stage;
    const char *text = self->choose ? self->choose(frame, self->running) : self->text;
    if (text != self->running || !graph_fits(&self->graph, frame))
        TRY(rebuild(self, text, frame));
    if (!text)
        return stage_pass(stage, frame);

    self->input_end = av_sat_add64(frame->pts, frame_duration(frame));
    TRY(boxes_hold(frame, self->graph.sink));
    const int result = av_buffersrc_add_frame(self->graph.source, frame);
    if (result < 0 && result != AVERROR_EOF)
        return fail_to_filter(self, result);
    int ended;
    TRY(pass_frames(self, &ended));
    return ended ? stage_finish(stage->next) : STATUS_OK;
}

static void graph_stage_close(Stage *stage)
{
    GraphStage *self = (GraphStage *)stage;
    graph_close(&self->graph);
    av_frame_free(&self->frame);
    av_free(self->text);
}

int chosen_graph_stage_create(Stage **stage, const StageContext *context, GraphChoice choose)
{
    static const StageClass class = {graph_send, .drain = graph_drain, .close = graph_stage_close};
    GraphStage *self = stage_new(&class, context, sizeof *self);
    *stage = (Stage *)self;
    if (!self || !(self->frame = av_frame_alloc()))
        return OUT_OF_MEMORY();
    self->choose = choose;
    self->last_pts = AV_NOPTS_VALUE;
    return STATUS_OK;
}

int graph_stage_create(Stage **stage, const StageContext *context, const ChainEntry *entries,
                       int count)
{
    static const char keepers[] = "null,format,scale,zscale,crop,pad,setsar,setdar,setparams,hflip,"
                                  "vflip,transpose,drawbox,drawtext,unsharp,eq,showinfo";
    TRY(chosen_graph_stage_create(stage, context, NULL));
    GraphStage *self = (GraphStage *)*stage;
    self->stage.keeps_frames = 1;
    for (int i = 0; i < count; i++) {
        TRY(check_entry(&entries[i]));
        self->stage.keeps_frames &= av_match_name(entries[i].name, keepers);
    }
    AVBPrint text;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_UNLIMITED);
    chain_print(&text, entries, count);
    const int complete = av_bprint_is_complete(&text);
    if (av_bprint_finalize(&text, &self->text) < 0 || !complete)
        return OUT_OF_MEMORY();
    return graph_check(self->text);
}
