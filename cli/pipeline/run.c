/* An unbroken job from start to end: its outputs, the run, and the files that it leaves. */
#include "base/message.h"
#include "base/signals.h"
#include "pipeline/pipeline.h"

static int open_targets(Pipeline *pipeline)
{
    const int is_of_still = pipeline->source_count == 1 && pipeline->sources->input.is_still;
    for (Target *target = pipeline->targets; target < pipeline->targets + pipeline->target_count;
         target++) {
        const OutputConfig *config = target->config;
        if (config->file.name)
            TRY(muxer_open(&target->output.muxer, config->literal_names && is_of_still));
        TRY(pipeline_plan_target(pipeline, target));
        if (config->file.name)
            settings_report_unused(&config->file.settings);
    }
    for (int i = 0; i < pipeline->target_count; i++)
        if (pipeline->targets[i].config->file.name)
            TRY(output_start_if_ready(&pipeline->targets[i].output));
    return STATUS_OK;
}

/* With several inputs the length is a guess: that of the longest. */
static int open_progress(Pipeline *pipeline)
{
    const Job *job = pipeline->job;
    const int slowdown = job->outputs[0].slowdown;
    const TimeWindow kept = window_of(&job->outputs[0].file);
    int64_t start = FFMAX(kept.start, 0), end = AV_NOPTS_VALUE;
    for (int i = 0; i < pipeline->source_count; i++)
        end = FFMAX(end, time_scaled(input_end_time(&pipeline->sources[i].input), slowdown, 1));
    if (pipeline->source_count)
        start = FFMAX(start, time_scaled(pipeline->sources->input.window.start, slowdown, 1));
    if (kept.end != INT64_MAX)
        end = end == AV_NOPTS_VALUE ? kept.end : FFMIN(end, kept.end);
    return progress_open(&pipeline->progress, job, &pipeline->summary, start, end);
}

static int open_outputs(Pipeline *pipeline)
{
    Job *job = pipeline->job;
    TRY(open_targets(pipeline));
    for (int i = 0; i < job->input_count; i++)
        settings_report_unused(&job->inputs[i].file.settings);
    for (; pipeline->open_observers < job->observer_count; pipeline->open_observers++) {
        const Observer *observer = &job->observers[pipeline->open_observers];
        if (observer->open)
            TRY(observer->open(observer->opaque));
    }
    if (job->summary)
        TRY(destination_open(&pipeline->summary_file, job->summary));
    return open_progress(pipeline);
}

static int run(Pipeline *pipeline)
{
    Job *job = pipeline->job;
    TRY(pipeline_prepare(pipeline));
    if (first_report_name(job))
        TRY(job_add_observer(job, detection_reports_observer(&pipeline->reports, job)));
    signals_catch();
    TRY(pipeline_open_inputs(pipeline));
    TRY(open_outputs(pipeline));
    pipeline_seek(pipeline);
    TRY(pipeline_run(pipeline, read_source, write_rendition));
    for (int i = 0; i < pipeline->target_count; i++)
        if (pipeline->targets[i].output.muxer.started)
            TRY(output_finish(&pipeline->targets[i].output));
    return STATUS_OK;
}

static int makes_video(const Pipeline *pipeline)
{
    return pipeline->main_rendition && pipeline->main_rendition->type == AVMEDIA_TYPE_VIDEO;
}

static int tell_of_damage(const Pipeline *pipeline)
{
    int has_told = 0;
    for (int i = 0; i < pipeline->source_count; i++) {
        const Input *input = &pipeline->sources[i].input;
        const int damage = input->damage;
        if (damage)
            warning("%s is damaged or truncated (%d error%s); kept the %lld frames that decode",
                    input->name, damage, damage == 1 ? "" : "s",
                    (long long)pipeline->summary.frames_out);
        has_told |= damage;
    }
    return has_told;
}

void pipeline_report(const Pipeline *pipeline)
{
    const int64_t frames = pipeline->summary.frames_out;
    if (signals_caught() && pipeline->job->in_folder)
        return;
    if (pipeline->summary.frames_dropped)
        notice("dropped %lld of %lld frames to keep up with the source",
               (long long)pipeline->summary.frames_dropped, (long long)pipeline->summary.frames_in);
    if (signals_caught()) {
        notice("stopped by a signal, after %" PRId64 " frames", frames);
        return;
    }
    if (tell_of_damage(pipeline))
        return;
    for (const Rendition *rendition = pipeline->renditions; rendition;
         rendition = rendition->next) {
        const int is_main = rendition == pipeline->main_rendition;
        if (rendition->type == AVMEDIA_TYPE_VIDEO && rendition->config->max_frames &&
            !(is_main ? frames : rendition->encoder.frames))
            warning("no frames came out%s%s; check the input, -ss, -t and the filters",
                    is_main ? "" : " for ", is_main ? "" : rendition->config->file.name);
    }
}

/* After a signal, whether the outputs are worth keeping. In a folder, a part of a file would pass
 * for a finished one when the command is repeated. */
static int have_begun(const Pipeline *pipeline)
{
    for (int i = 0; i < pipeline->target_count; i++)
        if (pipeline->targets[i].config->file.name && !pipeline->targets[i].output.muxer.started)
            return 0;
    return (pipeline->summary.frames_out || !makes_video(pipeline)) && !pipeline->job->in_folder;
}

static int commit_outputs(Pipeline *pipeline)
{
    DestinationList files = {0};
    int status = STATUS_OK;
    for (int i = 0; status == STATUS_OK && i < pipeline->target_count; i++)
        if (pipeline->targets[i].output.muxer.started)
            status = muxer_list_files(&pipeline->targets[i].output.muxer, &files);
    return destinations_commit(&files, status);
}

/* The outputs get their names last, so that any other failure leaves the old ones in place. */
static int close_files(Pipeline *pipeline, int status)
{
    const int is_empty = signals_caught() && !have_begun(pipeline);
    for (int i = 0; i < pipeline->open_observers; i++) {
        const Observer *observer = &pipeline->job->observers[i];
        const int keep = status == STATUS_OK && !is_empty;
        const int closed = observer->close ? observer->close(observer->opaque, keep) : STATUS_OK;
        status = status == STATUS_OK ? closed : status;
    }
    if (status == STATUS_OK && pipeline->summary_file.io)
        status = summary_write(&pipeline->summary, &pipeline->summary_file);
    if (status == STATUS_OK && !is_empty)
        status = commit_outputs(pipeline);
    progress_finish(&pipeline->progress, status == STATUS_OK);
    if (status == STATUS_OK)
        pipeline_report(pipeline);
    destination_close(&pipeline->summary_file);
    for (int i = 0; i < pipeline->target_count; i++)
        muxer_close(&pipeline->targets[i].output.muxer);
    return status;
}

int pipeline_run_unbroken(Job *job)
{
    Pipeline pipeline = {0};
    int status = pipeline_init(&pipeline, job);
    if (status == STATUS_OK)
        status = run(&pipeline);
    status = close_files(&pipeline, status);
    for (int i = 0; status == STATUS_OK && i < pipeline.source_count; i++)
        status = input_check_stall(&pipeline.sources[i].input);
    pipeline_end(&pipeline);
    return status;
}
