/* The parts of a pipeline, made and freed. */
#include <libavutil/avstring.h>
#include <unistd.h>

#include "base/message.h"
#include "base/signals.h"
#include "files/names.h"
#include "graph/entry_options.h"
#include "media/holds_alpha.h"
#include "media/stream_options.h"
#include "pipeline/pipeline.h"

static int open_queue(FrameQueue *queue, Pipeline *pipeline, int may_drop)
{
    TRY(queue_init(queue));
    queue->patience = may_drop && pipeline->job->live ? pipeline->job->live_delay : 0;
    queue->summary = &pipeline->summary;
    return STATUS_OK;
}

int pipeline_init(Pipeline *pipeline, Job *job)
{
    pipeline->job = job;
    summary_init(&pipeline->summary);
    pthread_mutex_init(&pipeline->lock, NULL);
    pthread_cond_init(&pipeline->advanced, NULL);
    if (!(pipeline->sources = av_calloc(job->input_count + 1, sizeof *pipeline->sources)) ||
        !(pipeline->offer.inputs = (Input **)av_calloc(job->input_count + 1, sizeof(Input *))) ||
        !(pipeline->targets = av_calloc(job->output_count, sizeof *pipeline->targets)))
        return OUT_OF_MEMORY();
    for (; pipeline->target_count < job->output_count; pipeline->target_count++)
        pipeline->targets[pipeline->target_count].config = &job->outputs[pipeline->target_count];
    while (pipeline->source_count < job->input_count) {
        Source *source = &pipeline->sources[pipeline->source_count++];
        source->pipeline = pipeline;
        pipeline->offer.inputs[pipeline->offer.input_count++] = &source->input;
        TRY(open_queue(&source->decoded, pipeline, 1));
        source->decoded.holds_input = 1;
    }
    return STATUS_OK;
}

/* ---- Checks ---- */

static int check_times(const FileOptions *file)
{
    if (file->duration == AV_NOPTS_VALUE && file->end != AV_NOPTS_VALUE && file->end <= file->start)
        return USAGE("-to must be later than -ss; for a length, use -t");
    return STATUS_OK;
}

static int check_is_not_of_filter(const ChainEntry *entry, const char *name)
{
    if (!name || !entry->name || !is_vinfer_filter(entry->name))
        return STATUS_OK;
    AVDictionary *options = NULL;
    int status = entry_options(entry, &options);
    for (const AVDictionaryEntry *option = NULL;
         status == STATUS_OK && (option = next_option(options, option));)
        if (option_names_file(option->key) || !strcmp(option->key, "model"))
            status = check_is_not_read(name, option->value, option->key);
    av_dict_free(&options);
    return status;
}

/* The outputs, then the reports. Any may be NULL. */
typedef struct WrittenNames {
    const char *items[MAX_OUTPUTS + 5];
    int count;
} WrittenNames;

static WrittenNames written_names(const Pipeline *pipeline)
{
    const Job *job = pipeline->job;
    WrittenNames names = {0};
    for (int i = 0; i < pipeline->target_count; i++) {
        const AVFormatContext *file = pipeline->targets[i].output.muxer.file;
        const int is_written = file && strcmp(file->oformat->name, "null") != 0;
        names.items[names.count++] = is_written ? job->outputs[i].file.name : NULL;
    }
    const char *const reports[] = {job->summary, job->progress, job->detections, job->csv,
                                   job->mot};
    for (int i = 0; i < COUNT(reports); i++)
        names.items[names.count++] = reports[i];
    return names;
}

static int check_files_of(const Pipeline *pipeline, const Chain *chain)
{
    const WrittenNames names = written_names(pipeline);
    for (int i = 0; i < names.count; i++)
        for (int j = 0; j < chain->count; j++)
            TRY(check_is_not_of_filter(&chain->entries[j], names.items[i]));
    return STATUS_OK;
}

static int check_files(const Pipeline *pipeline)
{
    const Job *job = pipeline->job;
    const WrittenNames names = written_names(pipeline);
    for (int i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        TRY(check_is_not_input(&job->rules, name));
        for (int j = 0; j < i; j++)
            TRY(check_distinct(name, names.items[j]));
        /* Reports are replaced without -y, as FFmpeg's are. Segments write theirs again and again.
         */
        if (i >= job->output_count && name && job->rules.overwrite == OVERWRITE_NEVER &&
            !pipeline->course)
            TRY(check_overwrite(&job->rules, name));
    }
    return check_files_of(pipeline, &job->graph);
}

/* ---- Renditions ---- */

/* The job's own chain is that of the first video. */
static int choose_chain(Rendition *rendition, const StreamPlace *place, const Chain **chain)
{
    Pipeline *pipeline = rendition->pipeline;
    OutputConfig *config = rendition->config = rendition->target->config;
    *chain = rendition == pipeline->main_rendition ? &pipeline->job->chain : &rendition->own_chain;
    if (config->is_simple)
        return STATUS_OK;
    rendition->own_config = *config;
    config = rendition->config = &rendition->own_config;
    config->place = *place;
    TRY(stream_options_apply(config, place));
    const char *filters = stream_options_filter(config, place);
    if (!filters)
        return STATUS_OK;
    *chain = &rendition->own_chain;
    TRY(chain_parse(&rendition->own_chain, filters));
    if (!config->scaler_flags)
        config->scaler_flags = rendition->own_chain.scaler_flags;
    return STATUS_OK;
}

static int create_video(Rendition *rendition, const RenditionPlan *plan)
{
    const Pipeline *pipeline = rendition->pipeline;
    const Job *job = pipeline->job;
    ChainPlan chain = {
        .turns_upright = plan->input && !plan->input->keep_rotation,
        .counts_input = plan->counts_input,
        .sink = take_filtered,
        .opaque = rendition,
    };
    TRY(choose_chain(rendition, plan->place, &chain.chain));
    OutputConfig *config = chain.output = rendition->config;
    if (plan->input)
        chain.deinterlacing = job->deinterlacing;
    if (chain.chain != &job->chain)
        chain.deinterlacing.at = 0;
    rendition->runner.context = pipeline->context;
    rendition->runner.context.scaler_flags = config->scaler_flags;
    TRY(runner_create(&rendition->runner, &chain));
    TRY(check_files_of(pipeline, chain.chain));
    if (!config->file.name)
        return STATUS_OK;
    TRY(encoder_create(&rendition->encoder, config, rendition->target->output.muxer.file->oformat,
                       job_threads(job), write_encoded, rendition));
    return config->needs_alpha ? check_holds_alpha(&rendition->encoder) : STATUS_OK;
}

int rendition_create(Rendition **made, Pipeline *pipeline, Target *target,
                     const RenditionPlan *plan)
{
    Rendition **link = &pipeline->renditions;
    while (*link)
        link = &(*link)->next;
    Rendition *rendition = *made = *link = av_mallocz(sizeof *rendition);
    if (!rendition)
        return OUT_OF_MEMORY();
    const int is_video = plan->place->type == AVMEDIA_TYPE_VIDEO;
    rendition->pipeline = pipeline;
    rendition->target = target;
    rendition->type = plan->place->type;
    const Rendition *main = pipeline->main_rendition;
    if (!main || (is_video && main->type != AVMEDIA_TYPE_VIDEO))
        pipeline->main_rendition = rendition;
    TRY(open_queue(&rendition->filtered, pipeline, is_video));
    return is_video ? create_video(rendition, plan) : STATUS_OK;
}

static void rendition_free(Rendition *rendition)
{
    runner_close(&rendition->runner);
    encoder_close(&rendition->encoder);
    chain_free(&rendition->own_chain);
    frame_list_clear(&rendition->held);
    queue_free(&rendition->filtered);
    av_free(rendition);
}

/* ---- The whole ---- */

static int create_graph(Pipeline *pipeline)
{
    TRY(mesh_create(&pipeline->mesh, &pipeline->job->graph, &pipeline->context, take_from_graph,
                    pipeline));
    const Wiring *wiring = mesh_wiring(pipeline->mesh);
    Offer *offer = &pipeline->offer;
    if (!wiring->output_count)
        return USAGE("-filter_complex has no output; leave its last filter's output open");
    if (!(pipeline->inlets = av_calloc(wiring->input_count + 1, sizeof *pipeline->inlets)) ||
        !(offer->outlets = av_calloc(wiring->output_count, sizeof *offer->outlets)))
        return OUT_OF_MEMORY();
    pipeline->inlet_count = wiring->input_count;
    for (; offer->outlet_count < wiring->output_count; offer->outlet_count++) {
        const GraphWire *wire = &wiring->wires[wiring->input_count + offer->outlet_count];
        offer->outlets[offer->outlet_count] = (GraphOutlet){wire->label, .type = wire->type};
    }
    return STATUS_OK;
}

int pipeline_prepare(Pipeline *pipeline)
{
    Job *job = pipeline->job;
    FolderItem *in_folder = pipeline->course ? NULL : job->in_folder;
    pipeline->context = (StageContext){
        .threads = job_threads(job),
        .model_threads = job->threads,
        .scaler_flags =
            job->graph.scaler_flags ? job->graph.scaler_flags : job->outputs[0].scaler_flags,
        .course = pipeline->course,
        .has_release_defaults = job->finishes_old_folder,
        .shelf = in_folder ? in_folder->shelf : NULL,
        .loans = in_folder ? &in_folder->loans : NULL,
        .live_delay = job->live ? job->live_delay : 0,
        .summary = &pipeline->summary,
        .ready = wake_filter,
        .opaque = pipeline,
    };
    for (int i = 0; i < job->input_count; i++)
        TRY(check_times(&job->inputs[i].file));
    for (int i = 0; i < job->output_count; i++) {
        TRY(check_times(&job->outputs[i].file));
        if (job->outputs[i].file.name)
            TRY(muxer_create(&pipeline->targets[i].output.muxer, &job->outputs[i]));
    }
    if (job->graph.count)
        TRY(create_graph(pipeline));
    if (job_is_simple(job))
        TRY(rendition_create(&(Rendition *){NULL}, pipeline, pipeline->targets,
                             &(RenditionPlan){&job->outputs[0].place, job->inputs, 1}));
    return check_files(pipeline);
}

static void free_parts(Pipeline *pipeline)
{
    for (Rendition *rendition; (rendition = pipeline->renditions);) {
        pipeline->renditions = rendition->next;
        rendition_free(rendition);
    }
    mesh_free(&pipeline->mesh);
    for (int i = 0; i < pipeline->inlet_count; i++)
        inlet_close(&pipeline->inlets[i]);
    for (int i = 0; i < pipeline->target_count; i++) {
        output_close(&pipeline->targets[i].output);
        av_free(pipeline->targets[i].selection.items);
    }
    for (StreamFeed *feed; (feed = pipeline->feeds);) {
        pipeline->feeds = feed->next;
        decoder_close(&feed->decoder);
        stream_decoder_close(&feed->others);
        cue_canvas_close(&feed->canvas);
        av_free(feed);
    }
    for (int i = 0; i < pipeline->source_count; i++) {
        input_close(&pipeline->sources[i].input);
        queue_free(&pipeline->sources[i].decoded);
    }
}

void pipeline_end(Pipeline *pipeline)
{
    const FolderItem *in_folder = pipeline->job->in_folder;
    if (in_folder) {
        in_folder->totals->frames_in += pipeline->summary.frames_in;
        in_folder->totals->frames_out += pipeline->summary.frames_out;
        in_folder->totals->bytes_out += pipeline->summary.bytes_out;
    }
    if (signals_caught()) {
        if (in_folder)
            in_folder->leave(in_folder->opaque);
        fflush(stdout);
        _exit(128 + signals_caught());
    }

    free_parts(pipeline);
    av_free(pipeline->inlets);
    av_free(pipeline->targets);
    av_free(pipeline->sources);
    av_free((void *)pipeline->offer.inputs);
    av_free(pipeline->offer.outlets);
    pthread_cond_destroy(&pipeline->advanced);
    pthread_mutex_destroy(&pipeline->lock);
    summary_free(&pipeline->summary);
}
