/* -stream_loop: the times of an input that is read several times over.
 *
 * As in FFmpeg, a round lasts from the earliest start of any stream that is read to the latest
 * end, so the streams stay in step however many rounds there are. */
#pragma once

#include <libavformat/avformat.h>

/* A timestamp. The time base is 0 while there is none. */
typedef struct Instant {
    int64_t ticks;
    AVRational base;
} Instant;

/* Starts zeroed. */
typedef struct Looping {
    int64_t rounds_done;
    int has_packets;    /* in this round */
    Instant start, end; /* of a round */
} Looping;

/* Notes a packet whose time_base is set, and moves it to the current round. */
void looping_shift(Looping *looping, AVPacket *packet);

/* Notes a time that a round includes, though no packet may show it. */
void looping_include(Looping *looping, Instant time);

/* Goes back to the file's first packet. Gives an AVERROR if that cannot be done. */
int looping_rewind(AVFormatContext *file);
