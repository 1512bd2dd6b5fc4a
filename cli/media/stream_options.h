/* The options that each video stream of an output can have for itself, as in -s:v:1 640x360. */
#pragma once

#include "media/config.h"

/* Sets the config's fields from those of its `stream_options` that are for a stream, or for NULL
 * from all of them. */
int stream_options_apply(OutputConfig *config, const StreamPlace *place);

/* Likewise the last -vf, or NULL. */
const char *stream_options_filter(const OutputConfig *config, const StreamPlace *place);

/* Sets the field that -r, -s or -pix_fmt stands for; `name` has no dash. */
int file_option_set(FileOptions *file, const char *name, const char *value);

/* Whether the output's options speak of encoding a second video stream. */
int encodes_several_videos(const OutputConfig *config);
