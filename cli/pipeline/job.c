#include "pipeline/job.h"

#include <libavutil/avstring.h>
#include <libavutil/mem.h>

#include "base/message.h"
#include "media/picture_plan.h"
#include "media/timing.h"

static JobStep preset;

void job_preset_step(JobStep step)
{
    preset = step;
}

void job_init(Job *job)
{
    const FileOptions file = {
        .start = AV_NOPTS_VALUE,
        .duration = AV_NOPTS_VALUE,
        .end = AV_NOPTS_VALUE,
        .pixel_format = AV_PIX_FMT_NONE,
    };
    *job = (Job){.input_count = 1,
                 .output_count = 1,
                 .show_stats = -1,
                 .report_period = 0.5,
                 .live_delay = AV_TIME_BASE / 2};
    for (int i = 0; i < MAX_INPUTS; i++)
        job->inputs[i].file = file;
    for (int i = 0; i < MAX_OUTPUTS; i++)
        job->outputs[i] = (OutputConfig){.file = file, .max_frames = INT64_MAX, .slowdown = 1};
    job->step = preset;
    job->resume = preset.kind != STEP_ALL;
}

void job_free(Job *job)
{
    for (int i = 0; i < MAX_INPUTS; i++)
        av_freep(&job->inputs[i].file.settings.items);
    for (int i = 0; i < MAX_OUTPUTS; i++)
        av_freep(&job->outputs[i].file.settings.items);
    chain_free(&job->chain);
    av_freep(&job->output_path);
    av_freep(&job->picture_plans);
}

int job_add_observer(Job *job, Observer observer)
{
    if (job->observer_count == MAX_OBSERVERS)
        return FAIL("a job can have %d observers", MAX_OBSERVERS);
    job->observers[job->observer_count++] = observer;
    return STATUS_OK;
}

int job_threads(const Job *job)
{
    return job->threads ? job->threads : vinfer_cpu_count();
}

/* How much of an input can reach the output; INT64_MAX for all. */
static int64_t length_in_use(const InputConfig *input, const OutputConfig *output)
{
    enum { LOWEST_RATE = 10 };
    const TimeWindow read = window_of(&input->file), kept = window_of(&output->file);
    const int64_t frames_end =
        av_sat_add64(FFMAX(kept.start, 0),
                     av_rescale(FFMIN(output->max_frames, INT_MAX), AV_TIME_BASE, LOWEST_RATE));
    const int64_t end = FFMIN(kept.end, output->max_frames < INT_MAX ? frames_end : INT64_MAX);
    return FFMIN(read.end, av_sat_add64(FFMAX(read.start, 0), end));
}

static void settle_input(InputConfig *input, const Job *job)
{
    input->pictures = job->picture_plans;
    input->picture_name = job->in_folder ? job->in_folder->name : NULL;
    input->threads = job_threads(job);
    input->copy_timestamps = job->copy_timestamps;
    input->start_at_zero = job->start_at_zero;
    input->keeps_up = job->live;
    input->removes_previews = job->outputs[0].only_filtered_pictures;
    /* A segment holds only video. */
    input->minds_late_streams = job->outputs[0].file.name && job->step.kind != STEP_SEGMENT;
    input->length_in_use = length_in_use(input, job->outputs);
    input->finishes_old_folder = job->finishes_old_folder;
}

static int sets_timestamps(const Chain *chain)
{
    for (int i = 0; i < chain->count; i++)
        if (chain->entries[i].name && !strcmp(chain->entries[i].name, "setpts"))
            return 1;
    return 0;
}

static void settle_output(OutputConfig *output, Job *job)
{
    const char *flags = settings_find(&output->file.settings, "sws_flags", NULL);
    flags = flags ? flags : settings_find(&job->inputs[0].file.settings, "sws_flags", NULL);
    output->pictures = job->picture_plans;
    output->rules = &job->rules;
    output->scaler_flags = flags ? flags : job->chain.scaler_flags;
    output->is_in_segments = job->resume;
    output->is_in_folder = job->in_folder != NULL;
    output->copy_timestamps = job->copy_timestamps;
    output->keeps_up = job->live;
    output->keeps_start = !sets_timestamps(&job->chain);
    output->finishes_old_folder = job->finishes_old_folder;
}

int job_settle(Job *job)
{
    if (job->live && job->in_folder)
        return USAGE("--live drops frames to keep up with a source, so it cannot take a folder");
    if (!(job->picture_plans = av_malloc(sizeof *job->picture_plans)))
        return OUT_OF_MEMORY();
    for (int i = 0; i < job->input_count; i++) {
        settle_input(&job->inputs[i], job);
        job->rules.inputs[job->rules.input_count++] = job->inputs[i].file.name;
    }
    for (int i = 0; i < job->output_count; i++)
        settle_output(&job->outputs[i], job);
    TRY(plan_pictures(job->picture_plans, job->inputs, job->outputs));

    FileOptions *first = &job->outputs[0].file;
    if (job->outputs[0].literal_names && resembles_url(first->name) &&
        !(first->name = job->output_path = av_asprintf("./%s", first->name)))
        return OUT_OF_MEMORY();
    return STATUS_OK;
}
