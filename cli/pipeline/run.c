/* An unbroken job from start to end: its outputs, the run, and the files that it leaves. */
#include "base/message.h"
#include "base/signals.h"
#include "pipeline/pipeline.h"

static int open_outputs(Pipeline *pipeline)
{
    Job *job = pipeline->job;
    Input *input = &pipeline->input;
    if (job->outputs[0].file.name) {
        TRY(muxer_open(&pipeline->output.muxer, job->outputs[0].literal_names && input->is_still));
        TRY(output_plan(&pipeline->output, input, &pipeline->selection, job->outputs));
        settings_report_unused(&job->outputs[0].file.settings);
    }
    settings_report_unused(&job->inputs[0].file.settings);
    for (; pipeline->open_observers < job->observer_count; pipeline->open_observers++) {
        const Observer *observer = &job->observers[pipeline->open_observers];
        if (observer->open)
            TRY(observer->open(observer->opaque));
    }
    if (job->summary)
        TRY(destination_open(&pipeline->summary_file, job->summary));

    const TimeWindow kept = window_of(&job->outputs[0].file);
    int64_t end = time_scaled(input_end_time(input), job->outputs[0].slowdown, 1);
    if (kept.end != INT64_MAX)
        end = end == AV_NOPTS_VALUE ? kept.end : FFMIN(end, kept.end);
    return progress_open(
        &pipeline->progress, job, &pipeline->summary,
        FFMAX3(kept.start, time_scaled(input->window.start, job->outputs[0].slowdown, 1), 0), end);
}

static int run(Pipeline *pipeline)
{
    Job *job = pipeline->job;
    TRY(pipeline_prepare(pipeline));
    if (first_report_name(job))
        TRY(job_add_observer(job, detection_reports_observer(&pipeline->reports, job)));
    signals_catch();
    TRY(pipeline_open_input(pipeline));
    TRY(open_outputs(pipeline));
    if (!pipeline->decoder.retimes)
        input_seek(&pipeline->input);
    TRY(pipeline_run(pipeline, read_input, write_frames));
    return pipeline->output.muxer.started ? output_finish(&pipeline->output) : STATUS_OK;
}

void pipeline_report(const Pipeline *pipeline)
{
    const int damage = pipeline->input.damage;
    const int64_t frames = pipeline->summary.frames_out;
    if (signals_caught() && pipeline->job->in_folder)
        return;
    if (pipeline->summary.frames_dropped)
        notice("dropped %lld of %lld frames to keep up with the source",
               (long long)pipeline->summary.frames_dropped, (long long)pipeline->summary.frames_in);
    if (signals_caught())
        notice("stopped by a signal, after %" PRId64 " frames", frames);
    else if (damage)
        warning("%s is damaged or truncated (%d error%s); kept the %" PRId64 " frames that decode",
                pipeline->input.name, damage, damage == 1 ? "" : "s", frames);
    else if (!frames && pipeline->job->outputs[0].max_frames)
        warning("no frames came out; check the input, -ss, -t and the filters");
}

/* The output gets its name last, so that any other failure leaves the old one in place. */
static int close_files(Pipeline *pipeline, int status)
{
    /* In a folder, a part of a file would pass for a finished one when the command is repeated. */
    const int is_empty =
        signals_caught() && (!pipeline->summary.frames_out || pipeline->job->in_folder);
    for (int i = 0; i < pipeline->open_observers; i++) {
        const Observer *observer = &pipeline->job->observers[i];
        const int keep = status == STATUS_OK && !is_empty;
        const int closed = observer->close ? observer->close(observer->opaque, keep) : STATUS_OK;
        status = status == STATUS_OK ? closed : status;
    }
    if (status == STATUS_OK && pipeline->summary_file.io)
        status = summary_write(&pipeline->summary, &pipeline->summary_file);
    if (status == STATUS_OK && pipeline->output.muxer.started && !is_empty)
        status = muxer_commit(&pipeline->output.muxer);
    progress_finish(&pipeline->progress, status == STATUS_OK);
    if (status == STATUS_OK)
        pipeline_report(pipeline);
    destination_close(&pipeline->summary_file);
    output_close(&pipeline->output);
    return status;
}

int pipeline_run_unbroken(Job *job)
{
    Pipeline pipeline = {0};
    int status = pipeline_init(&pipeline, job);
    if (status == STATUS_OK)
        status = run(&pipeline);
    status = close_files(&pipeline, status);
    if (status == STATUS_OK)
        status = input_check_stall(&pipeline.input);
    pipeline_end(&pipeline);
    return status;
}
