/* The input of a job in segments, which is read several times. */
#include <sys/stat.h>

#include "base/message.h"
#include "files/names.h"
#include "media/container.h"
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
    if (!self->job->outputs[0].file.name ||
        !(pipeline->sources->input.file->iformat->flags & AVFMT_TS_DISCONT))
        return;
    for (int i = 0; i < pipeline->targets->selection.count; i++) {
        AVStream *stream = pipeline->targets->selection.items[i].stream;
        if (container_takes_type(pipeline->targets->output.muxer.file->oformat,
                                 stream->codecpar->codec_type))
            stream->discard = AVDISCARD_DEFAULT;
    }
}

static int reopen(Pipeline *pipeline)
{
    TRY(pipeline_rewind(pipeline));
    read_as_when_unbroken((LongJob *)pipeline);
    return STATUS_OK;
}

int long_job_open_input(LongJob *self)
{
    const char *name = self->job->inputs[0].file.name, *path = local_path(name);
    struct stat facts;
    if (!path || (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode) && !S_ISDIR(facts.st_mode)))
        return refuse(name);
    fingerprint_begin(&self->fingerprint, path);
    TRY(pipeline_open_inputs(&self->pipeline));
    if (self->pipeline.sources->input.is_live)
        return refuse(name);
    read_as_when_unbroken(self);
    /* Reading all of a long input for each of its segments would cost more than the segments do. */
    const Folder *saved = self->job->step.kind == STEP_SEGMENT ? &self->folder : NULL;
    return fingerprint_take(&self->fingerprint, &self->pipeline, saved, reopen);
}

int long_job_rewind(LongJob *self)
{
    /* Before, for the better message, and after, to know that it is this file that was opened. */
    TRY(fingerprint_check_file(&self->fingerprint));
    TRY(reopen(&self->pipeline));
    return fingerprint_check_file(&self->fingerprint);
}

int long_job_check_input(LongJob *self)
{
    if (!self->fingerprint.has_many_files)
        return fingerprint_check_file(&self->fingerprint);
    const int damage = self->pipeline.sources->input.damage;
    TRY(reopen(&self->pipeline));
    TRY(fingerprint_check_many_files(&self->fingerprint, &self->pipeline));
    self->pipeline.sources->input.damage = damage;
    return STATUS_OK;
}
