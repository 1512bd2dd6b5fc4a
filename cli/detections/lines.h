/* -detections: a line of JSON for each frame. */
#pragma once

#include "files/destination.h"
#include "job.h"

typedef struct DetectionLines {
    const char *name;
    Destination file;
    int64_t frames;
} DetectionLines;

/* Writes to the file `name`, or to standard output for "-". `lines` outlives the observer. */
Observer detection_lines_observer(DetectionLines *lines, const char *name);
