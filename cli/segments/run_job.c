#include "segments/run_job.h"

#include "base/message.h"
#include "segments/long_job.h"

void job_look_for_folder(Job *job)
{
    job->finishes_old_folder = job->resume && long_job_folder_version(job) == 1;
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
    TRY(job_settle(job));
    return job->resume ? long_job_run(job) : pipeline_run_unbroken(job);
}
