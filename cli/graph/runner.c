#include "graph/runner.h"

#include <libavutil/mem.h>
#include <libavutil/parseutils.h>

#include "base/message.h"
#include "graph/follow.h"
#include "graph/graph_memory.h"
#include "media/colours.h"
#include "media/hardware/frames.h"
#include "media/settings.h"

/* Where the next stage of a list goes. */
typedef Stage **Link;

static int add_entries(Link *link, const StageContext *context, const Chain *chain);

static void advance(Link *link)
{
    while (**link)
        *link = &(**link)->next;
}

static int open_stages(Stage *stage, const Stage *end)
{
    for (; stage != end; stage = stage->next)
        if (stage->class->open)
            TRY(stage->class->open(stage));
    return STATUS_OK;
}

typedef struct TapStage {
    Stage stage;
    ChainTap tap;
    void *opaque;
} TapStage;

static int insert_after(Stage *stage, const Chain *chain)
{
    Stage *rest = stage->next;
    stage->next = NULL;
    Link link = &stage->next;
    const int status = add_entries(&link, stage->context, chain);
    advance(&link);
    *link = rest;
    return status == STATUS_OK ? open_stages(stage->next, rest) : status;
}

static int tap_send(Stage *stage, AVFrame *frame)
{
    const TapStage *tap = (TapStage *)stage;
    Chain insert = {0};
    int status = tap->tap(tap->opaque, frame, &insert);
    if (status == STATUS_OK && insert.replaces_next)
        status = network_stage_replace(stage->next, insert.entries);
    else if (status == STATUS_OK && insert.count)
        status = insert_after(stage, &insert);
    chain_free(&insert);
    return status == STATUS_OK ? stage_pass(stage, frame) : status;
}

static int tap_stage_create(Stage **stage, const StageContext *context, const ChainEntry *entry)
{
    static const StageClass class = {.send = tap_send};
    TapStage *tap = stage_new(&class, context, sizeof *tap);
    if (!(*stage = (Stage *)tap))
        return OUT_OF_MEMORY();
    tap->stage.keeps_frames = 1;
    tap->tap = entry->tap;
    tap->opaque = entry->opaque;
    return STATUS_OK;
}

typedef struct SinkStage {
    Stage stage;
    ChainSink sink;
    void *opaque;
} SinkStage;

static int sink_send(Stage *stage, AVFrame *frame)
{
    const SinkStage *end = (SinkStage *)stage;
    return end->sink(end->opaque, frame, stage->rate, &stage->done);
}

static int sink_drain(Stage *stage)
{
    return sink_send(stage, NULL);
}

static int sink_stage_create(Stage **stage, const StageContext *context, const ChainPlan *plan)
{
    static const StageClass class = {.send = sink_send, .drain = sink_drain};
    SinkStage *end = stage_new(&class, context, sizeof *end);
    if (!(*stage = (Stage *)end))
        return OUT_OF_MEMORY();
    end->stage.keeps_frames = 1;
    end->stage.takes_any_memory = 1;
    end->sink = plan->sink;
    end->opaque = plan->opaque;
    return STATUS_OK;
}

static int is_of_libavfilter(const ChainEntry *entry)
{
    return entry->name && !is_vinfer_filter(entry->name);
}

static int add_entries(Link *link, const StageContext *context, const Chain *chain)
{
    if (chain_bypasses(chain)) {
        TRY(mesh_stage_create(*link, context, chain));
        advance(link);
        return STATUS_OK;
    }
    for (int i = 0, count; i < chain->count; i += count, advance(link)) {
        const ChainEntry *entry = &chain->entries[i];
        count = 1;
        if (entry->tap) {
            TRY(tap_stage_create(*link, context, entry));
        } else if (entry->make_stage) {
            TRY(entry->make_stage(*link, context, entry->opaque));
        } else if (is_vinfer_filter(entry->name)) {
            if (context->live_delay)
                TRY(live_gate_stage_create(*link, context));
            advance(link);
            TRY(network_stage_create(*link, context, entry));
        } else {
            while (i + count < chain->count && is_of_libavfilter(entry + count))
                count++;
            count = boxes_limit_graph(chain, i, count);
            if (context->course)
                count = graph_memory_limit(entry, count);
            TRY(graph_stage_create(*link, context, entry, count));
        }
    }
    return STATUS_OK;
}

static int add_filter(Chain *chain, const char *filter, const char *key, const char *value)
{
    TRY(chain_add(chain, filter));
    return chain_set(chain, key, value);
}

/* The filters that -r, -fps_mode cfr, -s and -aspect stand for. */
static int describe_output_options(Chain *chain, OutputConfig *config)
{
    FileOptions *output = &config->file;
    char value[64] = "source_fps";
    const AVRational rate = av_mul_q(output->rate, av_make_q(config->slowdown, 1));
    if (output->rate.num)
        snprintf(value, sizeof value, "%d/%d", rate.num, rate.den);
    if (config->fps_mode == FPS_CONSTANT || (config->fps_mode == FPS_AUTO && output->rate.num))
        TRY(add_filter(chain, "fps", "fps", value));

    snprintf(value, sizeof value, "%dx%d", output->width, output->height);
    if (output->width)
        TRY(add_filter(chain, "scale", "size", value));

    const char *aspect = settings_find(&output->settings, "aspect", &config->place);
    AVRational ratio;
    if (!aspect)
        return STATUS_OK;
    if (av_parse_ratio(&ratio, aspect, 255, 0, NULL) < 0 || ratio.num <= 0 || ratio.den <= 0)
        return USAGE("-aspect: '%s' is not a ratio; write it as 16:9", aspect);
    snprintf(value, sizeof value, "%d/%d", ratio.num, ratio.den);
    TRY(add_filter(chain, "setdar", "dar", value));
    return chain_set(chain, "max", "255");
}

static int add_output_options(Link *link, const StageContext *context, OutputConfig *config)
{
    Chain chain = {0};
    int status = describe_output_options(&chain, config);
    if (status == STATUS_OK)
        status = add_entries(link, context, &chain);
    chain_free(&chain);
    return status;
}

static int insert_gate(Link link, const StageContext *context, TimeWindow window, int64_t count)
{
    Stage *gate;
    TRY(gate_stage_create(&gate, context, window, count));
    gate->next = *link;
    *link = gate;
    return STATUS_OK;
}

/* Before the first stage, each model and the sink. After a tracker only the last, since the frames
 * of its lead must reach the writer. */
static int insert_segment_gates(ChainRunner *runner)
{
    Course *course = runner->context.course;
    int is_even = course->cuts->is_even;
    for (Link link = &runner->first; *link;) {
        Stage *stage = *link, *gate = NULL;
        stage->gets_even_frames = is_even;
        is_even = stage->spacing == SPACING_KEPT ? is_even : stage->spacing == SPACING_MADE_EVEN;
        int status = STATUS_OK;
        if (link == &runner->first || (stage->is_costly && !course->track_lead) || !stage->next)
            status = segment_gate_stage_create(&gate, &runner->context, !stage->next);
        if (gate) {
            gate->next = stage;
            *link = gate;
        }
        TRY(status);
        course->track_lead = FFMAX(course->track_lead, stage->track_lead);
        link = &stage->next;
    }
    course->first = runner->first;
    course->lead = stage_lead(runner->first);
    course->target = cuts_next_wanted(course->cuts, 0);
    return STATUS_OK;
}

static int add_deinterlacer(Link *link, const StageContext *context, int keeps_fields)
{
    const GraphChoice choice = keeps_fields ? choose_field_frames : choose_deinterlacer;
    TRY(chosen_graph_stage_create(*link, context, choice, FIELD_FILTER_LEAD));
    if (keeps_fields) /* the rate doubles wherever the first interlaced frame is */
        (**link)->spacing = SPACING_MADE_UNEVEN;
    advance(link);
    return STATUS_OK;
}

int runner_create(ChainRunner *runner, const ChainPlan *plan)
{
    const StageContext *context = &runner->context;
    Link link = &runner->first;
    const int split = plan->deinterlacing.at;
    if (plan->deinterlacing.is_on && !split)
        TRY(add_deinterlacer(&link, context, plan->deinterlacing.keeps_fields));
    if (plan->turns_upright)
        TRY(chosen_graph_stage_create(link, context, choose_rotation, 0));
    advance(&link);

    runner->chain = link;
    TRY(add_entries(&link, context, &(Chain){.entries = plan->chain->entries, .count = split}));
    if (plan->deinterlacing.is_on && split)
        TRY(add_deinterlacer(&link, context, plan->deinterlacing.keeps_fields));
    TRY(add_entries(
        &link, context,
        &(Chain){.entries = plan->chain->entries + split, .count = plan->chain->count - split}));
    if (plan->output)
        TRY(add_output_options(&link, context, plan->output));
    TRY(sink_stage_create(link, context, plan));
    (*runner->chain)->counts_input = plan->counts_input;
    runner->kept = plan->output ? kept_of_input(plan->output) : ALL_TIME;
    runner->max_frames = context->course || !plan->output ? INT64_MAX : plan->output->max_frames;
    return STATUS_OK;
}

int runner_open(ChainRunner *runner, TimeWindow window)
{
    TRY(open_stages(runner->first, NULL));
    /* The output's limits apply as early as they can, so that no model runs for nothing. Only an
     * open model can tell whether it needs the frames around them. */
    Link limits = runner->chain;
    for (Link link = runner->chain; *link; link = &(*link)->next)
        if (!(*link)->keeps_frames && !(*link)->follows_tracks)
            limits = &(*link)->next;
    TRY(insert_gate(limits, &runner->context, runner->kept, runner->max_frames));
    if (runner->context.course)
        TRY(insert_segment_gates(runner));
    return insert_gate(&runner->first, &runner->context, window, INT64_MAX);
}

int runner_send(ChainRunner *runner, AVFrame *frame, AVRational rate)
{
    if (!runner->started && is_yuv(software_format(frame)))
        runner->context.matrix = frame->colorspace;
    runner->started = 1;
    return stage_send(runner->first, frame, rate);
}

int runner_poll(ChainRunner *runner)
{
    for (Stage *stage = runner->first; stage; stage = stage->next)
        if (!stage->done && stage->class->poll)
            TRY(stage->class->poll(stage));
    return STATUS_OK;
}

int runner_finish(ChainRunner *runner)
{
    return stage_finish(runner->first);
}

void runner_close(ChainRunner *runner)
{
    while (runner->first) {
        Stage *stage = runner->first;
        runner->first = stage->next;
        if (stage->class->close)
            stage->class->close(stage);
        av_free(stage);
    }
}
