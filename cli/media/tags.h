/* Metadata and chapters. */
#pragma once

#include "media/input.h"
#include "media/settings.h"

/* They move by `offset`, as the packets do. */
int copy_chapters(AVFormatContext *to, const Input *from, int slowdown, TimeWindow window,
                  int64_t offset);

/* The file's own tags: those of `from`, which may be NULL, and then the user's. */
int copy_file_tags(AVFormatContext *to, const Input *from, OutputConfig *config);

/* How often an animation plays, unless the user has said. */
void copy_loop_count(AVFormatContext *to, OutputConfig *config);

/* `from` may be NULL. With `is_encoded`, leaves out the tags that measure the old stream. */
int copy_stream_tags(AVStream *to, const AVStream *from, OutputConfig *config,
                     const StreamPlace *place, int is_encoded);
