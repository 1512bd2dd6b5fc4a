/* The input of a job in segments, which is read several times. */
#include <sys/stat.h>

#include "files/names.h"
#include "media/container.h"
#include "message.h"
#include "segments/long_job.h"

static int refuse(const char *name)
{
    return FAIL("%s cannot be read twice, as a job in segments needs; save it to a file first",
                strcmp(name, "-") ? name : "standard input");
}

/* Any stream may be the first to show a jump of the clock, and so move the video's timestamps. */
static void read_as_when_unbroken(LongJob *self)
{
    const Pipeline *pipeline = &self->pipeline;
    if (!self->job->output.name || !(pipeline->input.file->iformat->flags & AVFMT_TS_DISCONT))
        return;
    for (int i = 0; i < pipeline->selection.count; i++) {
        AVStream *stream = pipeline->selection.streams[i];
        if (container_takes_type(pipeline->output.muxer.file->oformat,
                                 stream->codecpar->codec_type))
            stream->discard = AVDISCARD_DEFAULT;
    }
}

int long_job_open_input(LongJob *self)
{
    const char *name = self->job->input.name, *path = local_path(name);
    struct stat facts;
    if (!path || (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode) && !S_ISDIR(facts.st_mode)))
        return refuse(name);
    TRY(pipeline_open_input(&self->pipeline));
    if (self->pipeline.input.is_live)
        return refuse(name);
    read_as_when_unbroken(self);
    return STATUS_OK;
}

int long_job_rewind(LongJob *self)
{
    TRY(pipeline_rewind(&self->pipeline));
    read_as_when_unbroken(self);
    return STATUS_OK;
}
