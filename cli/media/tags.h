/* Metadata and chapters. */
#pragma once

#include "media/input.h"
#include "media/settings.h"

/* The file's own tags, and its chapters, which move by `offset` as the packets do. */
int copy_file_tags(AVFormatContext *to, const Input *from, OutputConfig *config, TimeWindow window,
                   int64_t offset);

/* How often an animation plays, unless the user has said. */
void copy_loop_count(AVFormatContext *to, const Input *from, OutputConfig *config);

/* With `is_encoded`, leaves out the tags that measure the old stream. */
int copy_stream_tags(AVStream *to, const AVStream *from, OutputConfig *config,
                     const StreamPlace *place, int is_encoded);
