/* A frame's line of detections as rows of text, one for each object. */
#pragma once

#include <jansson.h>
#include <libavformat/avio.h>

/* RFC 4180, in UTF-8. */
void csv_write_heading(AVIOContext *io);
int csv_write_rows(AVIOContext *io, const json_t *line);

/* MOTChallenge's format, in which frames and pixels count from 1. */
int mot_write_rows(AVIOContext *io, const json_t *line);
