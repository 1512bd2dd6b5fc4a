/* The files of detections that a job writes: JSON Lines, CSV and MOTChallenge's text. */
#pragma once

#include "detections/lines.h"
#include "files/destination.h"
#include "pipeline/job.h"

typedef enum ReportFormat { REPORT_JSON, REPORT_CSV, REPORT_MOT, REPORT_FORMATS } ReportFormat;

/* NULL for a file that the job does not write; "-" is standard output. */
const char *report_name(const Job *job, ReportFormat format);
const char *first_report_name(const Job *job);

/* Zeroed, it is closed. */
typedef struct DetectionReports {
    const Job *job;
    Destination files[REPORT_FORMATS];
    int64_t frames;
} DetectionReports;

/* For the join of a job in segments; `workshop` is as in Destination. Close them even on failure.
 */
int detection_reports_open(DetectionReports *reports, const Job *job, const char *workshop);
/* Gives the line the next frame's number. */
int detection_reports_write(DetectionReports *reports, json_t *line);
int detection_reports_flush(DetectionReports *reports);
int detection_reports_commit(DetectionReports *reports);
void detection_reports_close(DetectionReports *reports);

/* For an unbroken job: writes each frame as it comes. `reports` outlives the observer. */
Observer detection_reports_observer(DetectionReports *reports, const Job *job);
