#include "job.h"

#include <libavutil/mem.h>

#include "message.h"

void job_init(Job *job)
{
    const JobFile file = {
        .start = AV_NOPTS_VALUE,
        .duration = AV_NOPTS_VALUE,
        .end = AV_NOPTS_VALUE,
        .pixel_format = AV_PIX_FMT_NONE,
    };
    *job = (Job){.input = file, .output = file, .max_frames = INT64_MAX, .show_stats = -1};
}

void job_free(Job *job)
{
    av_freep(&job->input.settings.items);
    av_freep(&job->output.settings.items);
    chain_free(&job->chain);
}

int job_add_observer(Job *job, Observer observer)
{
    if (job->observer_count == MAX_OBSERVERS)
        return FAIL("a job can have %d observers", MAX_OBSERVERS);
    job->observers[job->observer_count++] = observer;
    return STATUS_OK;
}
