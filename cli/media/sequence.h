/* Numbered pictures with gaps among the numbers. FFmpeg takes a gap for the end, so the files of
 * such a sequence are listed and read here, one frame for each. */
#pragma once

#include <libavcodec/packet.h>

#include "files/listing.h"

/* Zeroed, it is closed. */
typedef struct Sequence {
    Listing listing; /* empty unless there are gaps */
    int64_t next;    /* frame */
    int loops;
} Sequence;

/* Tells of any gap. */
int sequence_open(Sequence *sequence, const char *pattern, int first_number, int loops);

/* Like av_read_frame. Each frame lasts one tick. `name` lives as long as the sequence. */
int sequence_read(Sequence *sequence, AVPacket *packet, const char **name);

void sequence_close(Sequence *sequence);
