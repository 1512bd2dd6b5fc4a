/* The output file. Its streams are added to `file` between muxer_create and muxer_start. */
#pragma once

#include <libavformat/avformat.h>
#include <stdatomic.h>

#include "files/destination.h"
#include "media/config.h"
#include "media/ending.h"
#include "media/packet_filters.h"

/* Zeroed, it is closed. One thread at a time. */
typedef struct Muxer {
    AVFormatContext *file;
    const AVOutputFormat *container; /* what container_inside gives */
    const char *name;
    atomic_int started;
    int64_t offset; /* added to every timestamp, in AV_TIME_BASE units */
    int64_t bytes;  /* of the packets so far */
    int64_t *last_dts;
    const AVStream *video; /* the filtered one; may be set before muxer_start */
    Ending ending;
    PacketFilters filters;

    Destination destination; /* unless the muxer opens its files itself */
    int holds_one_picture;
    /* Files of a numbered sequence that were there already; they too change only at the end. */
    Destination *replaced;
    int replaced_count;
    int (*open_file)(AVFormatContext *, AVIOContext **, const char *, int, AVDictionary **);
    OutputConfig *config;
} Muxer;

/* Finds the format and sets its options. Touches no file. */
int muxer_create(Muxer *muxer, OutputConfig *config);

/* Creates the file, under a hidden name. With `is_literal`, a %d in the name is no pattern. */
int muxer_open(Muxer *muxer, int is_literal);

int muxer_start(Muxer *muxer);

/* Takes a packet whose stream_index and time_base are set, and leaves it empty. */
int muxer_write(Muxer *muxer, AVPacket *packet);

/* Writes the packets that FFmpeg is holding until the other streams catch up. For VP8 and VP9 it
 * would hold any number. */
int muxer_stop_waiting(Muxer *muxer);

/* The first writes the end of the file, and the second gives it its name. */
int muxer_finish(Muxer *muxer);
int muxer_commit(Muxer *muxer);

/* In place of muxer_commit, for files that are to get their names together with others. */
int muxer_list_files(Muxer *muxer, DestinationList *files);

/* Removes what was not committed. */
void muxer_close(Muxer *muxer);
