/* Sound and subtitles that start late in a VOB or a transport stream. Such a file has no list of
 * its streams, or one with no details, and FFmpeg looks only at its first seconds. But an output
 * needs all its streams before its first packet. So the file is skimmed beforehand. */
#pragma once

#include <libavformat/avformat.h>

/* Of a stream that was added. Under its real id the demuxer would use it, without the parser that
 * splits its packets. */
enum { LATE_STREAM_ID = -1 };

typedef struct LateStream {
    int id;                  /* the container's */
    AVFormatContext *probed; /* the file, opened where the stream starts */
    const AVStream *stream;  /* in that */
    int index;               /* of the stream that stands for it in the input */
} LateStream;

/* Zeroed, it is empty. */
typedef struct LateStreams {
    LateStream *items;
    int count;
} LateStreams;

/* Skims `file`, which has been probed and is not disturbed, for `length` in AV_TIME_BASE units.
 * Does nothing for other formats, or if the file cannot seek. */
int late_streams_find(LateStreams *late, const AVFormatContext *file, int64_t length);

/* Completes the file's streams, and adds those that it lacks. Repeat it if the file is reopened. */
int late_streams_add(LateStreams *late, AVFormatContext *file);

/* When the demuxer meets a stream that was added, it makes another for it. This gives the index of
 * the added one, or -1. */
int late_streams_index_of(const LateStreams *late, const AVStream *made);

void late_streams_free(LateStreams *late);
