/* -detections: a line of JSON for each frame. */
#pragma once

#include "files/destination.h"
#include "job.h"

typedef struct DetectionLines {
    const char *name;
    Destination file;
    int64_t frames;
} DetectionLines;

/* A frame's line, with no newline. Free it with free. */
int detection_line_print(const AVFrame *frame, int64_t number, char **line);

/* The same line for another frame number, or NULL if it is not such a line. */
char *detection_line_renumber(const char *line, int64_t number);

/* Writes to the file `name`, or to standard output for "-". `lines` outlives the observer. */
Observer detection_lines_observer(DetectionLines *lines, const char *name);
