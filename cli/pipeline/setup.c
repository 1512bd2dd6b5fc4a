/* The parts of a pipeline, made and freed. */
#include <libavutil/avstring.h>
#include <unistd.h>

#include "chain/entry_options.h"
#include "files/names.h"
#include "media/holds_alpha.h"
#include "message.h"
#include "pipeline/pipeline.h"
#include "pipeline/signals.h"

int pipeline_init(Pipeline *pipeline, Job *job)
{
    pipeline->job = job;
    summary_init(&pipeline->summary);
    int status = queue_init(&pipeline->decoded);
    status |= queue_init(&pipeline->filtered);
    return status | queue_init(&pipeline->video_written);
}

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

static int check_files(const Pipeline *pipeline)
{
    const Job *job = pipeline->job;
    const int is_written =
        job->output.name && strcmp(pipeline->output.muxer.file->oformat->name, "null") != 0;
    const char *const names[] = {is_written ? job->output.name : NULL,
                                 job->summary,
                                 job->progress,
                                 job->detections,
                                 job->csv,
                                 job->mot};
    for (int i = 0; i < COUNT(names); i++) {
        TRY(check_is_not_input(job, names[i]));
        for (int j = 0; j < i; j++)
            TRY(check_distinct(names[i], names[j]));
        for (int j = 0; j < job->chain.count; j++)
            TRY(check_is_not_of_filter(&job->chain.entries[j], names[i]));
        /* Reports are replaced without -y, as FFmpeg's are. Segments write theirs again and again.
         */
        if (i && names[i] && job->overwrite == OVERWRITE_NEVER && !pipeline->course)
            TRY(check_overwrite(job, names[i]));
    }
    return STATUS_OK;
}

int pipeline_prepare(Pipeline *pipeline)
{
    Job *job = pipeline->job;
    if (job->literal_names && resembles_url(job->output.name) &&
        !(job->output.name = job->output_path = av_asprintf("./%s", job->output.name)))
        return OUT_OF_MEMORY();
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
        .course = pipeline->course,
        .has_release_defaults = job->finishes_old_folder,
        .in_folder = pipeline->course ? NULL : job->in_folder,
        .summary = &pipeline->summary,
        .ready = wake_filter,
        .opaque = pipeline,
    };
    TRY(runner_create(&pipeline->runner, job, take_filtered));
    if (job->output.name) {
        TRY(muxer_create(&pipeline->output.muxer, job));
        TRY(encoder_create(&pipeline->encoder, job, pipeline->output.muxer.file->oformat,
                           thread_budget(job), output_write_video, &pipeline->output));
        if (job->needs_alpha)
            TRY(check_holds_alpha(&pipeline->encoder));
    }
    return check_files(pipeline);
}

static int choose_streams(Pipeline *pipeline)
{
    const AVFormatContext *file = pipeline->input.file;
    TRY(select_streams(&pipeline->selection, &pipeline->input, pipeline->job));
    for (unsigned i = 0; i < file->nb_streams; i++)
        file->streams[i]->discard = AVDISCARD_ALL;
    pipeline->selection.video->discard = AVDISCARD_DEFAULT;
    return STATUS_OK;
}

int pipeline_open_input(Pipeline *pipeline)
{
    Job *job = pipeline->job;
    TRY(input_open(&pipeline->input, job));
    TRY(choose_streams(pipeline));
    return decoder_open(&pipeline->decoder, &pipeline->input, pipeline->selection.video, job,
                        decoder_threads(job));
}

int pipeline_rewind(Pipeline *pipeline)
{
    Job *job = pipeline->job;
    TRY(input_reopen(&pipeline->input, job));
    TRY(choose_streams(pipeline));
    return decoder_restart(&pipeline->decoder, pipeline->selection.video, job,
                           decoder_threads(job));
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

    runner_close(&pipeline->runner);
    encoder_close(&pipeline->encoder);
    decoder_close(&pipeline->decoder);
    av_free((void *)pipeline->selection.streams);
    input_close(&pipeline->input);
    queue_free(&pipeline->decoded);
    queue_free(&pipeline->filtered);
    queue_free(&pipeline->video_written);
    summary_free(&pipeline->summary);
}
