/* The parts of a pipeline, made and freed. */
#include <libavutil/avstring.h>
#include <unistd.h>

#include "base/message.h"
#include "base/signals.h"
#include "files/names.h"
#include "graph/entry_options.h"
#include "media/holds_alpha.h"
#include "pipeline/pipeline.h"

int pipeline_init(Pipeline *pipeline, Job *job)
{
    pipeline->job = job;
    summary_init(&pipeline->summary);
    int status = queue_init(&pipeline->decoded);
    status |= queue_init(&pipeline->filtered);
    pipeline->decoded.patience = pipeline->filtered.patience = job->live ? job->live_delay : 0;
    pipeline->decoded.summary = pipeline->filtered.summary = &pipeline->summary;
    pipeline->decoded.holds_input = 1;
    return status | queue_init(&pipeline->video_written);
}

/* Beside a model, decoding is the lighter work, and each of its threads holds frames. */
static int decoder_threads(const Job *job)
{
    enum { MOST = 16 };
    int share = job_threads(job);
    for (int i = 0; i < job->chain.count; i++)
        if (is_vinfer_filter(job->chain.entries[i].name))
            share = (job_threads(job) + 2) / 3;
    return FFMIN(share, MOST);
}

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

static int check_files(const Pipeline *pipeline)
{
    const Job *job = pipeline->job;
    const int is_written = job->outputs[0].file.name &&
                           strcmp(pipeline->output.muxer.file->oformat->name, "null") != 0;
    const char *const names[] = {is_written ? job->outputs[0].file.name : NULL,
                                 job->summary,
                                 job->progress,
                                 job->detections,
                                 job->csv,
                                 job->mot};
    for (int i = 0; i < COUNT(names); i++) {
        TRY(check_is_not_input(&job->rules, names[i]));
        for (int j = 0; j < i; j++)
            TRY(check_distinct(names[i], names[j]));
        for (int j = 0; j < job->chain.count; j++)
            TRY(check_is_not_of_filter(&job->chain.entries[j], names[i]));
        /* Reports are replaced without -y, as FFmpeg's are. Segments write theirs again and again.
         */
        if (i && names[i] && job->rules.overwrite == OVERWRITE_NEVER && !pipeline->course)
            TRY(check_overwrite(&job->rules, names[i]));
    }
    return STATUS_OK;
}

int pipeline_prepare(Pipeline *pipeline)
{
    Job *job = pipeline->job;
    TRY(check_times(&job->inputs[0].file));
    TRY(check_times(&job->outputs[0].file));
    FolderItem *in_folder = pipeline->course ? NULL : job->in_folder;
    pipeline->runner.context = (StageContext){
        .threads = job_threads(job),
        .model_threads = job->threads,
        .scaler_flags = job->outputs[0].scaler_flags,
        .course = pipeline->course,
        .has_release_defaults = job->finishes_old_folder,
        .shelf = in_folder ? in_folder->shelf : NULL,
        .loans = in_folder ? &in_folder->loans : NULL,
        .live_delay = job->live ? job->live_delay : 0,
        .summary = &pipeline->summary,
        .ready = wake_filter,
        .opaque = pipeline,
    };
    const ChainPlan plan = {&job->chain, job->deinterlacing, !job->inputs[0].keep_rotation,
                            job->outputs};
    TRY(runner_create(&pipeline->runner, &plan, take_filtered));
    if (job->outputs[0].file.name) {
        TRY(muxer_create(&pipeline->output.muxer, job->outputs));
        TRY(encoder_create(&pipeline->encoder, job->outputs, pipeline->output.muxer.file->oformat,
                           job_threads(job), output_write_video, &pipeline->output));
        if (job->outputs[0].needs_alpha)
            TRY(check_holds_alpha(&pipeline->encoder));
    }
    return check_files(pipeline);
}

static int choose_streams(Pipeline *pipeline)
{
    const AVFormatContext *file = pipeline->input.file;
    TRY(select_streams(&pipeline->selection, &pipeline->input, pipeline->job->outputs));
    for (unsigned i = 0; i < file->nb_streams; i++)
        file->streams[i]->discard = AVDISCARD_ALL;
    pipeline->selection.video->discard = AVDISCARD_DEFAULT;
    return STATUS_OK;
}

int pipeline_open_input(Pipeline *pipeline)
{
    Job *job = pipeline->job;
    TRY(input_open(&pipeline->input, job->inputs));
    TRY(choose_streams(pipeline));
    return decoder_open(&pipeline->decoder, &pipeline->input, pipeline->selection.video,
                        decoder_threads(job));
}

int pipeline_rewind(Pipeline *pipeline)
{
    Job *job = pipeline->job;
    TRY(input_reopen(&pipeline->input));
    TRY(choose_streams(pipeline));
    return decoder_restart(&pipeline->decoder, pipeline->selection.video, decoder_threads(job));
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
