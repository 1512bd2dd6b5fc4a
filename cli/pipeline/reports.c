#include "pipeline/reports.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/message.h"
#include "detections/tables.h"

const char *report_name(const Job *job, ReportFormat format)
{
    return format == REPORT_JSON ? job->detections : format == REPORT_CSV ? job->csv : job->mot;
}

const char *first_report_name(const Job *job)
{
    return job->detections ? job->detections : job->csv ? job->csv : job->mot;
}

int detection_reports_open(DetectionReports *reports, const Job *job, const char *workshop)
{
    *reports = (DetectionReports){.job = job};
    for (ReportFormat format = 0; format < REPORT_FORMATS; format++) {
        Destination *file = &reports->files[format];
        const char *name = report_name(job, format);
        file->workshop = workshop;
        if (name)
            TRY(workshop ? destination_open(file, name) : destination_open_report(file, name));
        if (name && format == REPORT_CSV && !file->is_continued)
            csv_write_heading(file->io);
    }
    return STATUS_OK;
}

static int json_write_line(AVIOContext *io, const json_t *line)
{
    char *text = detection_line_text(line);
    if (!text)
        return OUT_OF_MEMORY();
    avio_print(io, text, "\n");
    free(text);
    return STATUS_OK;
}

int detection_reports_write(DetectionReports *reports, json_t *line)
{
    static int (*const writers[REPORT_FORMATS])(AVIOContext *, const json_t *) = {
        json_write_line, csv_write_rows, mot_write_rows};
    json_integer_set(json_object_get(line, "frame"), reports->frames++);
    for (ReportFormat format = 0; format < REPORT_FORMATS; format++)
        if (reports->files[format].io)
            TRY(writers[format](reports->files[format].io, line));
    return STATUS_OK;
}

int detection_reports_flush(DetectionReports *reports)
{
    for (ReportFormat format = 0; format < REPORT_FORMATS; format++) {
        AVIOContext *io = reports->files[format].io;
        if (io)
            avio_flush(io);
        if (io && io->error < 0)
            return fail_to_write(report_name(reports->job, format), io->error);
    }
    return STATUS_OK;
}

int detection_reports_commit(DetectionReports *reports)
{
    TRY(detection_reports_flush(reports));
    for (ReportFormat format = 0; format < REPORT_FORMATS; format++)
        if (reports->files[format].io)
            TRY(destination_commit(&reports->files[format]));
    return STATUS_OK;
}

void detection_reports_close(DetectionReports *reports)
{
    for (ReportFormat format = 0; format < REPORT_FORMATS; format++)
        destination_close(&reports->files[format]);
}

static int open_reports(void *opaque)
{
    DetectionReports *reports = opaque;
    const int status = detection_reports_open(reports, reports->job, NULL);
    if (status != STATUS_OK)
        detection_reports_close(reports);
    return status;
}

/* A new file takes its name at once, so that it can be followed and outlives a failure. */
static void publish_if_new(Destination *file)
{
    if (file->unfinished && access(file->target, F_OK) != 0 &&
        rename(file->unfinished, file->target) == 0)
        av_freep(&file->unfinished);
}

static int report_frame(void *opaque, AVFrame *frame)
{
    DetectionReports *reports = opaque;
    json_t *line;
    TRY(detection_line_make(frame, &line));
    int status = detection_reports_write(reports, line);
    json_decref(line);
    if (status == STATUS_OK)
        status = detection_reports_flush(reports);
    for (ReportFormat format = 0; format < REPORT_FORMATS && reports->frames == 1; format++)
        publish_if_new(&reports->files[format]);
    return status;
}

static int close_reports(void *reports, int keep)
{
    const int status = keep ? detection_reports_commit(reports) : STATUS_OK;
    detection_reports_close(reports);
    return status;
}

Observer detection_reports_observer(DetectionReports *reports, const Job *job)
{
    *reports = (DetectionReports){.job = job};
    return (Observer){reports, open_reports, report_frame, close_reports};
}
