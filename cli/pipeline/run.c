/* A job from start to end: checks, set-up, the run, and the files that it leaves. */
#include <unistd.h>

#include "files/names.h"
#include "message.h"
#include "pipeline/pipeline.h"
#include "pipeline/signals.h"

static int thread_budget(const Job *job)
{
    return job->threads ? job->threads : vinfer_cpu_count();
}

/* Beside a model, decoding is the lighter work, and each of its threads holds frames. */
static int decoder_threads(const Job *job)
{
    enum { MOST = 16 };
    int share = thread_budget(job);
    for (int i = 0; i < job->chain.count; i++)
        if (is_vinfer_filter(job->chain.entries[i].name))
            share = (thread_budget(job) + 2) / 3;
    return FFMIN(share, MOST);
}

static int check_times(const JobFile *file)
{
    if (file->duration == AV_NOPTS_VALUE && file->end != AV_NOPTS_VALUE && file->end <= file->start)
        return USAGE("-to must be later than -ss; for a length, use -t");
    return STATUS_OK;
}

static int check_files(const Pipeline *pipeline)
{
    const Job *job = pipeline->job;
    const int is_written =
        job->output.name && strcmp(pipeline->output.muxer.file->oformat->name, "null") != 0;
    const char *const names[] = {is_written ? job->output.name : NULL, job->summary, job->progress,
                                 job->detections};
    for (int i = 0; i < COUNT(names); i++) {
        TRY(check_is_not_input(job, names[i]));
        for (int j = 0; j < i; j++)
            TRY(check_distinct(names[i], names[j]));
    }
    return STATUS_OK;
}

/* All that can be found wrong without opening a file. */
static int prepare(Pipeline *pipeline)
{
    Job *job = pipeline->job;
    TRY(check_times(&job->input));
    TRY(check_times(&job->output));
    const char *flags = settings_find(&job->output.settings, "sws_flags", NULL);
    flags = flags ? flags : settings_find(&job->input.settings, "sws_flags", NULL);
    if (flags) {
        av_free(job->chain.scaler_flags);
        if (!(job->chain.scaler_flags = av_strdup(flags)))
            return OUT_OF_MEMORY();
    }
    pipeline->runner.context = (StageContext){
        .threads = thread_budget(job),
        .model_threads = job->threads,
        .scaler_flags = job->chain.scaler_flags,
        .summary = &pipeline->summary,
        .ready = wake_filter,
        .opaque = pipeline,
    };
    if (job->detections)
        TRY(job_add_observer(
            job, detection_lines_observer(&pipeline->detection_lines, job->detections)));
    TRY(runner_create(&pipeline->runner, job, take_filtered));
    if (!job->output.name)
        return STATUS_OK;
    TRY(muxer_create(&pipeline->output.muxer, job));
    return encoder_create(&pipeline->encoder, job, pipeline->output.muxer.file->oformat,
                          thread_budget(job), output_write_video, &pipeline->output);
}

static int open_input(Pipeline *pipeline)
{
    Job *job = pipeline->job;
    Input *input = &pipeline->input;
    TRY(input_open(input, job));
    TRY(select_streams(&pipeline->selection, input, job));
    for (unsigned i = 0; i < input->file->nb_streams; i++)
        input->file->streams[i]->discard = AVDISCARD_ALL;
    pipeline->selection.video->discard = AVDISCARD_DEFAULT;
    return decoder_open(&pipeline->decoder, input, pipeline->selection.video, job,
                        decoder_threads(job));
}

static int open_outputs(Pipeline *pipeline)
{
    Job *job = pipeline->job;
    Input *input = &pipeline->input;
    if (job->output.name) {
        TRY(muxer_open(&pipeline->output.muxer, job->literal_names && input->is_still));
        TRY(output_plan(&pipeline->output, input, &pipeline->selection, job));
        settings_report_unused(&job->output.settings);
    }
    settings_report_unused(&job->input.settings);
    for (; pipeline->open_observers < job->observer_count; pipeline->open_observers++) {
        const Observer *observer = &job->observers[pipeline->open_observers];
        if (observer->open)
            TRY(observer->open(observer->opaque));
    }
    if (job->summary)
        TRY(destination_open(&pipeline->summary_file, job->summary));

    const Window kept = window_of(&job->output);
    int64_t end = input_end_time(input);
    if (kept.end != INT64_MAX)
        end = end == AV_NOPTS_VALUE ? kept.end : FFMIN(end, kept.end);
    return progress_open(&pipeline->progress, job, &pipeline->summary,
                         FFMAX3(kept.start, input->window.start, 0), end);
}

static int run(Pipeline *pipeline)
{
    TRY(prepare(pipeline));
    TRY(check_files(pipeline));
    signals_catch();
    TRY(open_input(pipeline));
    TRY(open_outputs(pipeline));
    if (!pipeline->decoder.retimes)
        input_seek(&pipeline->input);
    TRY(pipeline_run(pipeline));
    return pipeline->output.muxer.started ? output_finish(&pipeline->output) : STATUS_OK;
}

static void report_outcome(const Pipeline *pipeline)
{
    const int damage = pipeline->input.damage;
    const int64_t frames = pipeline->summary.frames_out;
    if (signals_caught())
        notice("stopped by a signal, after %" PRId64 " frames", frames);
    else if (damage)
        warning("%s is damaged or truncated (%d error%s); kept the %" PRId64 " frames that decode",
                pipeline->input.name, damage, damage == 1 ? "" : "s", frames);
    else if (!frames && pipeline->job->max_frames)
        warning("no frames came out; check the input, -ss, -t and the filters");
}

/* The output gets its name last, so that any other failure leaves the old one in place. */
static int close_files(Pipeline *pipeline, int status)
{
    const int is_empty = signals_caught() && !pipeline->summary.frames_out;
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
        report_outcome(pipeline);
    destination_close(&pipeline->summary_file);
    output_close(&pipeline->output);
    return status;
}

int job_run(Job *job)
{
    Pipeline pipeline = {.job = job};
    summary_init(&pipeline.summary);
    int status = queue_init(&pipeline.decoded);
    status |= queue_init(&pipeline.filtered);
    status |= queue_init(&pipeline.video_written);
    if (status == STATUS_OK)
        status = run(&pipeline);
    status = close_files(&pipeline, status);
    if (signals_caught()) {
        fflush(stdout);
        _exit(128 + signals_caught());
    }

    runner_close(&pipeline.runner);
    encoder_close(&pipeline.encoder);
    decoder_close(&pipeline.decoder);
    av_free((void *)pipeline.selection.streams);
    input_close(&pipeline.input);
    queue_free(&pipeline.decoded);
    queue_free(&pipeline.filtered);
    queue_free(&pipeline.video_written);
    summary_free(&pipeline.summary);
    return status;
}
