/* A frame's detections as JSON. Every file of detections is made from this, so that a job in
 * segments need store nothing else. */
#pragma once

#include <jansson.h>
#include <libavutil/frame.h>

/* Its key "frame" is 0 until the line is written. The caller owns the reference. */
int detection_line_make(const AVFrame *frame, json_t **line);

/* With no newline; NULL if memory ran out. Free it with free. */
char *detection_line_text(const json_t *line);
