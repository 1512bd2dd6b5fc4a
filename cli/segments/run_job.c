#include "segments/run_job.h"

#include "base/message.h"
#include "segments/long_job.h"

void job_look_for_folder(Job *job)
{
    job->finishes_old_folder = job->resume && long_job_folder_version(job) == 1;
}

static int check_can_resume(const Job *job)
{
    if (job_is_simple(job))
        return STATUS_OK;
    return USAGE("-resume cannot work with %s: it takes one input, one -vf chain and one output. "
                 "Run the model so first, and the rest on its result",
                 job->graph.count                  ? "-filter_complex"
                 : job->input_count > 1            ? "a second input"
                 : job->output_count > 1           ? "a second output"
                 : job->outputs[0].file.drop_video ? "-vn"
                                                   : "a second encoded video");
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
    if (job->resume)
        TRY(check_can_resume(job));
    TRY(job_settle(job));
    return job->resume ? long_job_run(job) : pipeline_run_unbroken(job);
}
