/* The steps of a job in segments, and their order. */
#include "segments/long_job.h"

#include <unistd.h>

#include "base/message.h"
#include "base/signals.h"
#include "files/names.h"
#include "segments/identity.h"
#include "segments/records.h"
#include "segments/seams.h"

enum { DEFAULT_SEGMENT_SECONDS = 10 };

/* Finds an output that cannot be written now, and leaves nothing for a kill to strand. */
static int try_file(const char *name)
{
    Destination file = {0};
    const int status = name ? destination_reserve(&file, name) : STATUS_OK;
    destination_close(&file);
    return status;
}

static int prepare(LongJob *self)
{
    Pipeline *pipeline = &self->pipeline;
    TRY(pipeline_prepare(pipeline));
    TRY(long_job_check_outputs(self));
    TRY(seams_check(self->job, &self->likely_lead));
    signals_catch();
    TRY(long_job_open_input(self));
    TRY(identity_describe(self));
    return signals_caught() ? STATUS_FAILED : STATUS_OK;
}

/* ---- The plan ---- */

static int accept_folder(LongJob *self)
{
    Cuts *cuts = &self->manifest.cuts;
    TRY(identity_check(self));
    for (int i = 0; self->manifest.version == 1 && i < cuts->count; i++)
        cuts->segments[i].key_lead = self->likely_lead; /* its plan left at least that */
    return fingerprint_save(&self->fingerprint, &self->folder);
}

/* Asks once, and not again at the join. */
static int may_overwrite(Job *job)
{
    if (!job->outputs[0].file.name)
        return STATUS_OK;
    TRY(check_overwrite(&job->rules, job->outputs[0].file.name));
    if (access(local_path(job->outputs[0].file.name), F_OK) == 0)
        job->rules.overwrite = OVERWRITE_ALWAYS;
    return STATUS_OK;
}

static int read_or_make_plan(LongJob *self, int access)
{
    TRY(may_overwrite(self->job));
    TRY(folder_open(&self->folder, access | FOLDER_CREATE));
    TRY(folder_claim(&self->folder, THE_PLAN));
    TRY(folder_read_manifest(&self->folder, &self->manifest));
    if (self->manifest.identity)
        return accept_folder(self);
    self->is_new = 1;
    self->manifest.version = self->job->finishes_old_folder ? 1 : FOLDER_VERSION;
    self->manifest.identity = json_incref(self->identity);
    for (ReportFormat format = 0; format < REPORT_FORMATS; format++)
        TRY(try_file(report_name(self->job, format)));
    TRY(try_file(self->job->summary));
    TRY(plan_cuts(self));
    TRY(long_job_try_tracks(self));
    TRY(fingerprint_save(&self->fingerprint, &self->folder));
    TRY(folder_write_manifest(&self->folder, &self->manifest));
    return long_job_rewind(self);
}

/* For a step after the plan, which may be repeated when the job is over and its folder has gone. */
static int read_plan(LongJob *self, int *is_over)
{
    const Job *job = self->job;
    const char *output =
        job->outputs[0].file.name ? job->outputs[0].file.name : first_report_name(job);
    if (self->folder.is_open)
        TRY(folder_read_manifest(&self->folder, &self->manifest));
    *is_over = !self->manifest.identity;
    if (!*is_over)
        return accept_folder(self);
    if (access(local_path(output), F_OK) != 0 || folder_has_segments(&self->folder))
        return FAIL("there is no plan in %s; run `vinfer plan` with this command first",
                    self->folder.path);
    notice("nothing to do: %s is there, and no job is planned for it", output);
    return STATUS_OK;
}

/* Marks the segments from `first` to before `end` that are missing or unsound, and counts them. */
static int want_missing(LongJob *self, int first, int end, int *count)
{
    *count = 0;
    for (int i = first; i < end; i++) {
        int is_sound;
        TRY(signals_caught() ? STATUS_FAILED
                             : records_verify(&self->folder, &self->manifest, i, &is_sound));
        self->manifest.cuts.segments[i].is_wanted = !is_sound;
        *count += !is_sound;
    }
    return STATUS_OK;
}

/* ---- The work ---- */

static int compute(LongJob *self)
{
    Pipeline *pipeline = &self->pipeline;
    const Cuts *cuts = &self->manifest.cuts;
    if (self->manifest.version > 1) {
        self->course.decide = decisions_note;
        self->course.opaque = &self->decisions;
        TRY(decisions_load_nearest(&self->decisions, &self->folder, &self->manifest,
                                   cuts_next_wanted(cuts, 0)));
    }
    settings_report_unused(&self->job->inputs[0].file.settings);
    TRY(progress_open(&pipeline->progress, self->job, &pipeline->summary,
                      time_scaled(ticks_to_time(cuts->segments[0].start, cuts->time_base),
                                  self->job->outputs[0].slowdown, 1),
                      AV_NOPTS_VALUE));
    pipeline->progress.counts_input = 1;
    pipeline->progress.max_frames = 0;
    for (int i = 0; i < cuts->count; i++)
        pipeline->progress.max_frames += cuts->segments[i].is_wanted * cuts->segments[i].frames;
    TRY(pipeline_run(pipeline, read_segments, write_segments));
    return signals_caught() ? STATUS_FAILED : STATUS_OK;
}

static int join(LongJob *self)
{
    TRY(join_segments(self));
    folder_remove(&self->folder);
    pipeline_report(&self->pipeline);
    return STATUS_OK;
}

/* Locks the folder, if there is one, and finishes off after a run that died at the very end. */
static int enter_alone(LongJob *self, int access, int *is_done)
{
    *is_done = 0;
    TRY(folder_open(&self->folder, FOLDER_ALONE | access));
    if (!self->folder.is_open)
        return STATUS_OK;
    folder_sweep(&self->folder);
    TRY(was_joined(self, is_done));
    if (*is_done)
        folder_remove(&self->folder);
    return STATUS_OK;
}

/* ---- The steps ---- */

static int run_all(LongJob *self)
{
    const Cuts *cuts = &self->manifest.cuts;
    int is_done, missing;
    TRY(enter_alone(self, 0, &is_done));
    if (is_done)
        return STATUS_OK;
    TRY(read_or_make_plan(self, FOLDER_ALONE));
    TRY(want_missing(self, 0, cuts->count, &missing));
    if (missing < cuts->count)
        message(AV_LOG_INFO, "resuming: %d of %d segments are finished", cuts->count - missing,
                cuts->count);
    if (missing) {
        TRY(compute(self));
        TRY(long_job_rewind(self));
    } else {
        TRY(progress_open(&self->pipeline.progress, self->job, &self->pipeline.summary, 0,
                          AV_NOPTS_VALUE));
    }
    return join(self);
}

static int run_plan(LongJob *self)
{
    const Cuts *cuts = &self->manifest.cuts;
    int is_done = 0, missing;
    TRY(folder_open(&self->folder, FOLDER_SHARED | FOLDER_WAIT));
    if (self->folder.is_open)
        TRY(was_joined(self, &is_done));
    if (is_done)
        return STATUS_OK;
    TRY(read_or_make_plan(self, FOLDER_SHARED | FOLDER_WAIT));
    TRY(want_missing(self, 0, cuts->count, &missing));
    message(AV_LOG_INFO, "%d of %d segments are to be computed", missing, cuts->count);
    for (int i = 0; i < cuts->count; i++)
        if (cuts->segments[i].is_wanted)
            printf("%d\n", i);
    return STATUS_OK;
}

static int run_segment(LongJob *self)
{
    const int index = self->job->step.segment;
    int is_over, missing;
    TRY(folder_open(&self->folder, FOLDER_SHARED | FOLDER_WAIT));
    TRY(read_plan(self, &is_over));
    if (is_over)
        return STATUS_OK;
    if (index >= self->manifest.cuts.count)
        return FAIL("there is no segment %d: those of %s are 0 to %d", index, self->folder.path,
                    self->manifest.cuts.count - 1);
    TRY(folder_claim(&self->folder, index));
    TRY(want_missing(self, index, index + 1, &missing));
    return missing ? compute(self) : STATUS_OK;
}

static int run_join(LongJob *self)
{
    const Cuts *cuts = &self->manifest.cuts;
    int is_done, missing;
    TRY(enter_alone(self, FOLDER_WAIT, &is_done));
    if (!is_done)
        TRY(read_plan(self, &is_done));
    if (is_done) {
        if (self->folder.is_open)
            folder_remove(&self->folder);
        return STATUS_OK;
    }
    TRY(want_missing(self, 0, cuts->count, &missing));
    if (missing)
        return FAIL("%s lacks %d of its %d segments, from number %d; run `vinfer segment` for each "
                    "that `vinfer plan` lists",
                    self->folder.path, missing, cuts->count, cuts_next_wanted(cuts, 0));
    return join(self);
}

static int run(LongJob *self)
{
    static int (*const steps[])(LongJob *) = {
        [STEP_ALL] = run_all,
        [STEP_PLAN] = run_plan,
        [STEP_SEGMENT] = run_segment,
        [STEP_JOIN] = run_join,
    };
    const Job *job = self->job;
    TRY(prepare(self));
    TRY(steps[job->step.kind](self));
    if (!job->summary || job->step.kind == STEP_PLAN)
        return STATUS_OK;
    TRY(destination_open(&self->pipeline.summary_file, job->summary));
    return summary_write(&self->pipeline.summary, &self->pipeline.summary_file);
}

int long_job_run(Job *job)
{
    LongJob self = {
        .job = job,
        .segment_length = job->segment_length ? job->segment_length
                                              : DEFAULT_SEGMENT_SECONDS * (int64_t)AV_TIME_BASE,
    };
    int status = pipeline_init(&self.pipeline, job);
    status |= decisions_init(&self.decisions, self.folder.path);
    self.course.cuts = &self.manifest.cuts;
    self.pipeline.course = &self.course;
    if (status == STATUS_OK)
        status = run(&self);
    progress_finish(&self.pipeline.progress, status == STATUS_OK);
    destination_close(&self.pipeline.summary_file);
    if (self.pipeline.targets)
        muxer_close(&self.pipeline.targets->output.muxer);

    /* A job that failed at once is about to be changed, and its folder would refuse that. */
    if (status != STATUS_OK && self.is_new && !signals_caught() &&
        !folder_has_segments(&self.folder))
        folder_remove(&self.folder);
    if (status != STATUS_OK && signals_caught() && self.folder.is_open)
        notice("stopped by a signal; the same command goes on from %s", self.folder.path);
    folder_close(&self.folder);
    pipeline_end(&self.pipeline);
    manifest_free(&self.manifest);
    decisions_free(&self.decisions);
    fingerprint_free(&self.fingerprint);
    json_decref(self.identity);
    return status;
}
