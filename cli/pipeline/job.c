#include "pipeline/job.h"

#include <libavformat/avio.h>
#include <libavutil/avstring.h>
#include <libavutil/mem.h>
#include <unistd.h>

#include "base/message.h"
#include "media/picture_plan.h"
#include "media/stream_options.h"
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
        job->outputs[i] = (OutputConfig){.file = file,
                                         .max_frames = INT64_MAX,
                                         .slowdown = 1,
                                         .chapters_from = -1,
                                         .place = {AVMEDIA_TYPE_VIDEO, 0, 0}};
    job->step = preset;
    job->resume = preset.kind != STEP_ALL;
}

void job_free(Job *job)
{
    for (int i = 0; i < MAX_INPUTS; i++)
        av_freep(&job->inputs[i].file.settings.items);
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        av_freep(&job->outputs[i].file.settings.items);
        av_freep(&job->outputs[i].stream_options.items);
    }
    chain_free(&job->graph);
    av_dict_free(&job->scripts);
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

int job_read_script(Job *job, const char *name, const char **text)
{
    enum { LONGEST = 16 << 20 };
    AVBPrint read;
    av_bprint_init(&read, 0, AV_BPRINT_SIZE_UNLIMITED);
    AVIOContext *file = NULL;
    char *url = url_of(name, STDIN_FILENO);
    int result = url ? avio_open(&file, url, AVIO_FLAG_READ) : AVERROR(ENOMEM);
    if (result >= 0)
        result = avio_read_to_bprint(file, &read, LONGEST);
    const char *start = read.str;
    av_strstart(start, "\xEF\xBB\xBF", &start);
    const int is_text = read.len < LONGEST && strlen(read.str) == read.len;
    if (result >= 0)
        result =
            av_dict_set(&job->scripts, name, start, AV_DICT_MATCH_CASE | AV_DICT_DONT_OVERWRITE);
    avio_closep(&file);
    av_free(url);
    av_bprint_finalize(&read, NULL);
    if (result < 0)
        return FAIL("cannot read the filters in %s: %s", name, av_err2str(result));
    if (!is_text)
        return USAGE("%s is not filters in UTF-8 text of under %d MB", name, LONGEST >> 20);
    *text = av_dict_get(job->scripts, name, NULL, AV_DICT_MATCH_CASE)->value;
    return STATUS_OK;
}

int job_is_simple(const Job *job)
{
    return job->input_count == 1 && job->output_count == 1 && !job->graph.count &&
           !job->outputs[0].file.drop_video && !encodes_several_videos(job->outputs);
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
    input->picture_name = job->in_folder ? job->in_folder->name : NULL;
    input->threads = job_threads(job);
    input->copy_timestamps = job->copy_timestamps;
    input->start_at_zero = job->start_at_zero;
    input->keeps_up = job->live;
    input->removes_previews = job->outputs[0].only_filtered_pictures;
    /* A segment holds only video. */
    input->minds_late_streams = job->outputs[0].file.name && job->step.kind != STEP_SEGMENT;
    input->length_in_use =
        job_is_simple(job) ? length_in_use(input, job->outputs) : window_of(&input->file).end;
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
    output->is_simple = job_is_simple(job);
    output->rules = &job->rules;
    output->scaler_flags = flags ? flags : job->chain.scaler_flags;
    output->is_in_segments = job->resume;
    output->is_in_folder = job->in_folder != NULL;
    output->copy_timestamps = job->copy_timestamps;
    output->keeps_up = job->live;
    output->keeps_start = !sets_timestamps(&job->chain);
    output->finishes_old_folder = job->finishes_old_folder;
}

/* Each input is planned with the first output, and each output with the input, if there is only one
 * and no graph stands between them. */
static int plan_all_pictures(Job *job)
{
    PicturePlan *plan = job->picture_plans =
        av_calloc(job->input_count + job->output_count, sizeof *plan);
    if (!plan)
        return OUT_OF_MEMORY();
    for (int i = 0; i < job->input_count; i++)
        TRY(plan_pictures(job->inputs[i].pictures = plan++, &job->inputs[i], job->outputs));
    const InputConfig *only = job->input_count == 1 && !job->graph.count ? job->inputs : NULL;
    for (int i = 0; i < job->output_count; i++) {
        if (only && !i)
            job->outputs[i].pictures = only->pictures;
        else
            TRY(plan_pictures(job->outputs[i].pictures = plan++, only, &job->outputs[i]));
    }
    return STATUS_OK;
}

int job_settle(Job *job)
{
    if (job->live && job->in_folder)
        return USAGE("--live drops frames to keep up with a source, so it cannot take a folder");
    for (int i = 0; i < job->input_count; i++) {
        settle_input(&job->inputs[i], job);
        job->rules.inputs[job->rules.input_count++] = job->inputs[i].file.name;
    }
    for (int i = 0; i < job->output_count; i++)
        settle_output(&job->outputs[i], job);
    TRY(plan_all_pictures(job));

    FileOptions *first = &job->outputs[0].file;
    if (job->outputs[0].literal_names && resembles_url(first->name) &&
        !(first->name = job->output_path = av_asprintf("./%s", first->name)))
        return OUT_OF_MEMORY();
    return STATUS_OK;
}
