#include "pipeline/progress.h"

#include <unistd.h>

#include "base/message.h"
#include "files/names.h"

int progress_open(Progress *progress, const Job *job, const Summary *summary, int64_t start,
                  int64_t end)
{
    const int is_terminal = isatty(STDERR_FILENO);
    *progress = (Progress){
        .summary = summary,
        .in_folder = job->in_folder,
        .is_terminal = is_terminal,
        .shows_stats = job->show_stats < 0 ? is_terminal && av_log_get_level() >= AV_LOG_INFO
                                           : job->show_stats,
        .start = start,
        .end = end,
        .max_frames = job->outputs[0].max_frames,
        .period = job->report_period,
        .next_report = job->report_period,
    };
    if (!job->progress)
        return STATUS_OK;
    char *url = url_of(job->progress, STDOUT_FILENO);
    const int result = url ? avio_open(&progress->file, url, AVIO_FLAG_WRITE) : AVERROR(ENOMEM);
    av_free(url);
    return result < 0 ? fail_to_write(job->progress, result) : STATUS_OK;
}

/* How much of the output there is, in AV_TIME_BASE units. */
static int64_t time_done(const Progress *progress)
{
    return FFMAX(av_sat_sub64(progress->summary->time_out, progress->start), 0);
}

/* From 0 to 1; negative if the length is unknown. */
static double share_done(const Progress *progress)
{
    if (progress->summary->files.count)
        return progress->summary->files.share;
    double share = -1;
    if (progress->end != AV_NOPTS_VALUE && progress->end > progress->start)
        share = (double)time_done(progress) / (double)(progress->end - progress->start);
    const int64_t frames =
        progress->counts_input ? progress->summary->frames_in : progress->summary->frames_out;
    if (progress->max_frames && progress->max_frames != INT64_MAX)
        share = FFMAX(share, (double)frames / (double)progress->max_frames);
    return FFMIN(share, 1);
}

static void print_clock(AVBPrint *text, double seconds)
{
    const int whole = (int)FFMIN(seconds, INT_MAX);
    av_bprintf(text, "%02d:%02d:%02d", whole / 3600, whole / 60 % 60, whole % 60);
}

static void show_stats(Progress *progress, double seconds, int is_last)
{
    static const char bar[] = "####################";
    const int64_t frames = progress->summary->frames_out;
    const double share = is_last ? -1 : share_done(progress);
    AVBPrint text;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_AUTOMATIC);
    if (share >= 0)
        av_bprintf(&text, "[%-20.*s] %3d%% ", (int)(share * 20), bar, (int)(share * 100));
    const FileCounts *files = &progress->summary->files;
    if (files->count) {
        av_bprintf(&text, "files=%d/%d", files->done + files->skipped + files->failed,
                   files->count);
    } else {
        av_bprintf(&text, "frame=%" PRId64 " fps=%.1f time=", frames, (double)frames / seconds);
        print_clock(&text, (double)time_done(progress) / AV_TIME_BASE);
    }
    if (share > 0 || is_last) {
        av_bprintf(&text, is_last ? " elapsed=" : " left=");
        print_clock(&text, is_last ? seconds : seconds / share - seconds);
    }
    if (progress->is_terminal && !is_last)
        message_status_line(text.str);
    else
        fprintf(stderr, "%s\n", text.str);
    progress->was_shown = 1;
}

static void write_block(Progress *progress, double seconds, const char *state)
{
    const int64_t frames = progress->summary->frames_out, time = time_done(progress);
    AVBPrint clock;
    av_bprint_init(&clock, 0, AV_BPRINT_SIZE_AUTOMATIC);
    print_clock(&clock, (double)time / AV_TIME_BASE);
    /* FFmpeg's out_time_ms is in microseconds too. */
    avio_printf(progress->file,
                "frame=%" PRId64 "\nfps=%.2f\ntotal_size=%lld\nout_time_us=%" PRId64
                "\nout_time_ms=%" PRId64 "\nout_time=%s.%06d\nspeed=%.3gx\nprogress=%s\n",
                frames, (double)frames / seconds, (long long)progress->summary->bytes_out, time,
                time, clock.str, (int)(time % AV_TIME_BASE), (double)time / AV_TIME_BASE / seconds,
                state);
    avio_flush(progress->file);
}

int64_t progress_update(Progress *progress)
{
    if (progress->in_folder) {
        progress->in_folder->share = FFMAX(share_done(progress), 0);
        return (int64_t)(progress->period * AV_TIME_BASE);
    }
    if (!progress->shows_stats && !progress->file)
        return -1;
    const double seconds = summary_seconds(progress->summary);
    if (seconds >= progress->next_report) {
        progress->next_report = seconds + progress->period;
        if (progress->shows_stats)
            show_stats(progress, seconds, 0);
        if (progress->file)
            write_block(progress, seconds, "continue");
    }
    return (int64_t)((progress->next_report - seconds) * AV_TIME_BASE);
}

void progress_finish(Progress *progress, int succeeded)
{
    if (!message_subject()) /* else the line is the folder's */
        message_status_line(NULL);
    if (succeeded && progress->summary) {
        const double seconds = summary_seconds(progress->summary);
        if (progress->shows_stats && (progress->was_shown || !progress->is_terminal))
            show_stats(progress, seconds, 1);
        if (progress->file)
            write_block(progress, seconds, "end");
    }
    avio_closep(&progress->file);
}
