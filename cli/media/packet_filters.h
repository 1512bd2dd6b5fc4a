/* -bsf: FFmpeg's bitstream filters, between the packets of an output's streams and its muxer. */
#pragma once

#include <libavcodec/bsf.h>
#include <libavformat/avformat.h>

#include "media/settings.h"
#include "media/timing.h"

/* Zeroed, it is closed. */
typedef struct PacketFilters {
    AVBSFContext **of_stream; /* NULL for a stream that has none */
    unsigned count;
} PacketFilters;

/* Finds a wrong name or option in any -bsf, before the streams are known. */
int packet_filters_check(Settings *settings);

/* Call it before the header is written: the filters may change their streams' parameters. */
int packet_filters_open(PacketFilters *filters, AVFormatContext *file, Settings *settings);

/* Takes a packet whose stream_index and time_base are set, and gives `sink` what comes of it. */
int packet_filters_send(PacketFilters *filters, AVPacket *packet, PacketSink sink, void *opaque);

/* Gives `sink` what the filters still hold. */
int packet_filters_finish(PacketFilters *filters, PacketSink sink, void *opaque);

void packet_filters_close(PacketFilters *filters);
