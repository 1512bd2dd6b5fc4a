#include <libavfilter/buffersink.h>
#include <libavutil/avstring.h>
#include <libavutil/mem.h>

#include "base/message.h"
#include "graph/check.h"
#include "graph/follow.h"
#include "graph/graph_memory.h"
#include "graph/stage.h"
#include "media/colours.h"
#include "media/compat.h"
#include "media/filter_graph.h"

/* decimate drops a frame of each cycle, counted from its first frame, and numbers what it makes.
 * After a restart it is started at the beginning of a cycle, and its frames are numbered here. */
typedef struct Cadence {
    int64_t first_in, first_out; /* the stream's first timestamps, or AV_NOPTS_VALUE */
    enum { CADENCE_UNBROKEN, CADENCE_LOST, CADENCE_FOUND } state;
    int64_t next_out; /* the number of the next frame to come out, once it is found */
} Cadence;

typedef struct GraphStage {
    Stage stage;
    FilterGraph graph;
    AVFrame *frame;
    char *text; /* its filters, unless it has `choose` */
    GraphChoice choose;
    const char *running; /* the filters of the graph */
    int64_t input_end;   /* of the last frame sent */
    int64_t last_pts;    /* of the last frame received */
    GraphMemory memory;
    Cadence cadence;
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

/* Whether a frame may go into a graph that is one decimate filter. */
static int is_in_step(GraphStage *self, const AVFrame *frame)
{
    Cadence *cadence = &self->cadence;
    const int cycle = self->memory.cycle;
    if (cadence->first_in == AV_NOPTS_VALUE)
        cadence->first_in = frame->pts;
    if (cadence->state != CADENCE_LOST)
        return 1;
    const int64_t number = av_rescale_q(av_sat_sub64(frame->pts, cadence->first_in),
                                        frame->time_base, av_inv_q(self->stage.rate));
    if (number % cycle)
        return 0;
    cadence->state = CADENCE_FOUND;
    cadence->next_out = number / cycle * (cycle - 1);
    return 1;
}

static void keep_cadence(Cadence *cadence, AVFrame *frame, AVRational rate)
{
    if (cadence->first_out == AV_NOPTS_VALUE)
        cadence->first_out = frame->pts;
    if (cadence->state == CADENCE_FOUND)
        frame->pts =
            av_sat_add64(cadence->first_out,
                         av_rescale_q(cadence->next_out++, av_inv_q(rate), frame->time_base));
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
        if (self->memory.cycle)
            keep_cadence(&self->cadence, frame, rate);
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
    TRY(graph_open(&self->graph, &settings, frame));
    graph_memory_measure(&self->memory, self->graph.filters);
    return STATUS_OK;
}

static int graph_send(Stage *stage, AVFrame *frame)
{
    GraphStage *self = (GraphStage *)stage;
    if (self->memory.cycle && !is_in_step(self, frame))
        return STATUS_OK;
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

static void graph_add_lead(const Stage *stage, Lead *lead)
{
    graph_memory_add_lead(&((const GraphStage *)stage)->memory, stage->gets_even_frames, lead);
}

static int graph_restart(Stage *stage)
{
    GraphStage *self = (GraphStage *)stage;
    graph_close(&self->graph);
    self->last_pts = AV_NOPTS_VALUE;
    self->cadence.state = CADENCE_LOST;
    return STATUS_OK;
}

static void graph_stage_close(Stage *stage)
{
    GraphStage *self = (GraphStage *)stage;
    graph_close(&self->graph);
    av_frame_free(&self->frame);
    av_free(self->text);
}

int chosen_graph_stage_create(Stage **stage, const StageContext *context, GraphChoice choose,
                              int lead)
{
    static const StageClass class = {graph_send, .drain = graph_drain, .close = graph_stage_close,
                                     .add_lead = graph_add_lead, .restart = graph_restart};
    GraphStage *self = stage_new(&class, context, sizeof *self);
    *stage = (Stage *)self;
    if (!self || !(self->frame = av_frame_alloc()))
        return OUT_OF_MEMORY();
    self->stage.takes_any_memory = 1;
    self->choose = choose;
    self->memory.frames = lead;
    self->cadence.first_in = self->cadence.first_out = self->last_pts = AV_NOPTS_VALUE;
    return STATUS_OK;
}

int graph_stage_create(Stage **stage, const StageContext *context, const ChainEntry *entries,
                       int count)
{
    static const char keepers[] = "null,format,scale,zscale,crop,pad,setsar,setdar,setparams,hflip,"
                                  "vflip,transpose,drawbox,drawtext,unsharp,eq,showinfo";
    TRY(chosen_graph_stage_create(stage, context, NULL, 0));
    GraphStage *self = (GraphStage *)*stage;
    self->stage.keeps_frames = 1;
    for (int i = 0; i < count; i++) {
        TRY(check_entry(&entries[i]));
        self->stage.keeps_frames &= av_match_name(entries[i].name, keepers);
        if (av_match_name(entries[i].name, "fps,decimate"))
            self->stage.spacing = SPACING_MADE_EVEN;
        else if (!strcmp(entries[i].name, "pullup"))
            self->stage.spacing = SPACING_MADE_UNEVEN;
    }
    TRY(graph_memory_of(&self->memory, entries, count));
    AVBPrint text;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_UNLIMITED);
    chain_print(&text, entries, count);
    const int complete = av_bprint_is_complete(&text);
    if (av_bprint_finalize(&text, &self->text) < 0 || !complete)
        return OUT_OF_MEMORY();
    return graph_check(self->text);
}
