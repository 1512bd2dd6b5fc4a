/* What a job in segments can write, found out before the work and not after it. */
#include <libavutil/avstring.h>
#include <sys/stat.h>

#include "base/message.h"
#include "files/names.h"
#include "segments/long_job.h"

static int check_is_file(const char *name, const char *fix)
{
    const char *path = local_path(name);
    struct stat facts;
    if (!path)
        return USAGE(
            "a job in segments keeps a folder beside its output, so it cannot write to %s; %s",
            strcmp(name, "-") ? name : "standard output", fix);
    if (names_descriptor(path) || (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode)))
        return FAIL(
            "a job in segments keeps a folder beside its output, and %s is no regular file; %s",
            name, fix);
    return STATUS_OK;
}

static int check_video(const LongJob *self)
{
    const char *name = self->job->outputs[0].file.name;
    const AVOutputFormat *container = self->pipeline.targets->output.muxer.file->oformat;
    const char *codec = avcodec_get_name(self->pipeline.renditions->encoder.codec->codec_id);
    TRY(check_is_file(name, "name a file, such as out.mkv"));
    if (container->flags & AVFMT_NOFILE || av_match_name(codec, "gif,apng,webp"))
        return USAGE("%s: segments cannot be joined into %s; write a file such as out.mkv, and "
                     "convert that",
                     name, container->flags & AVFMT_NOFILE ? container->name : codec);
    return STATUS_OK;
}

int long_job_check_outputs(LongJob *self)
{
    Job *job = self->job;
    if (first_report_name(job) && job->outputs[0].file.name &&
        !strcmp(self->pipeline.targets->output.muxer.file->oformat->name, "null")) {
        job->outputs[0].file.name = NULL;
        job->inputs[0].minds_late_streams = 0;
    }
    if (job->outputs[0].file.name)
        TRY(check_video(self));
    for (ReportFormat format = 0; format < REPORT_FORMATS; format++)
        if (report_name(job, format))
            TRY(check_is_file(report_name(job, format),
                              format == REPORT_JSON ? "name a file, with --json or -detections"
                                                    : "name a file"));
    return folder_name(
        &self->folder,
        local_path(job->outputs[0].file.name ? job->outputs[0].file.name : first_report_name(job)));
}

int long_job_folder_version(const Job *job)
{
    const int is_discarded =
        job->outputs[0].file.format && !strcmp(job->outputs[0].file.format, "null");
    const char *name = job->outputs[0].file.name && !is_discarded ? job->outputs[0].file.name
                                                                  : first_report_name(job);
    if (!name)
        return 0;
    char *path = av_asprintf("%s.vinfer/manifest.json", local_path(name) ? local_path(name) : name);
    const int version = path ? manifest_version_of(path) : 0;
    av_free(path);
    return version;
}

int long_job_try_tracks(LongJob *self)
{
    if (!self->job->outputs[0].file.name)
        return STATUS_OK;
    Output trial = {0};
    int status = muxer_create(&trial.muxer, self->job->outputs);
    message_hush(1); /* the join will tell */
    if (status == STATUS_OK)
        status = output_plan(&trial, &self->pipeline.offer, &self->pipeline.targets->selection,
                             self->job->outputs);
    message_hush(0);
    output_close(&trial);
    return status;
}

int long_job_try_video(const LongJob *self, Muxer *trial, const Encoder *encoder,
                       const AVFrame *first)
{
    TRY(muxer_create(trial, self->job->outputs));
    AVStream *stream = avformat_new_stream(trial->file, NULL);
    if (!stream)
        return OUT_OF_MEMORY();
    TRY(encoder_describe(encoder, first, stream));
    if (avio_open_dyn_buf(&trial->file->pb) < 0)
        return OUT_OF_MEMORY();
    const int status = muxer_start(trial);
    uint8_t *header;
    avio_close_dyn_buf(trial->file->pb, &header);
    av_free(header);
    trial->file->pb = NULL;
    return status;
}
