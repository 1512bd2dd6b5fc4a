#include "job.h"

#include <libavutil/mem.h>

#include "media/picture_plan.h"
#include "message.h"
#include "segments/long_job.h"

static JobStep preset;

void job_preset_step(JobStep step)
{
    preset = step;
}

void job_init(Job *job)
{
    const JobFile file = {
        .start = AV_NOPTS_VALUE,
        .duration = AV_NOPTS_VALUE,
        .end = AV_NOPTS_VALUE,
        .pixel_format = AV_PIX_FMT_NONE,
    };
    *job = (Job){.input = file,
                 .output = file,
                 .max_frames = INT64_MAX,
                 .show_stats = -1,
                 .slowdown = 1,
                 .report_period = 0.5};
    job->step = preset;
    job->resume = preset.kind != STEP_ALL;
}

void job_free(Job *job)
{
    av_freep(&job->input.settings.items);
    av_freep(&job->output.settings.items);
    chain_free(&job->chain);
    av_freep(&job->output_path);
    av_freep(&job->pictures);
}

void job_look_for_folder(Job *job)
{
    job->finishes_old_folder = job->resume && long_job_folder_version(job) == 1;
}

int job_add_observer(Job *job, Observer observer)
{
    if (job->observer_count == MAX_OBSERVERS)
        return FAIL("a job can have %d observers", MAX_OBSERVERS);
    job->observers[job->observer_count++] = observer;
    return STATUS_OK;
}

int job_run(Job *job)
{
    int is_wanted = 1;
    if (job->in_folder)
        TRY(job->in_folder->admit(job->in_folder->opaque, job, &is_wanted));
    if (!is_wanted)
        return STATUS_OK;
    if (job->segment_length && !job->resume)
        warning("-segment_seconds has no effect without -resume");
    if (!job->pictures && !(job->pictures = av_malloc(sizeof *job->pictures)))
        return OUT_OF_MEMORY();
    TRY(plan_pictures(job->pictures, job));
    return job->resume ? long_job_run(job) : pipeline_run_unbroken(job);
}
