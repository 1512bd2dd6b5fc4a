/* Encoded video as records. A container would round timestamps, and lose durations and tags that
 * the final one can hold. */
#pragma once

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>

#include "media/encoder.h"
#include "segments/records.h"

/* `stream` is what encoder_describe made of `encoder`. Comes before the packets. */
int store_description(RecordWriter *writer, const Encoder *encoder, const AVStream *stream);

int store_packet(RecordWriter *writer, const AVCodecContext *codec, const AVPacket *packet);

/* From a RECORD_VIDEO, reads on to the first record past the description. */
int load_description(RecordReader *reader, AVStream *stream);

/* From a RECORD_TIMES: the first reads only that, and the second the whole packet. */
int load_packet_times(RecordReader *reader, AVPacket *packet);
int load_packet(RecordReader *reader, const AVCodecParameters *codec, AVPacket *packet);

/* Whether packets made for `other` decode with the headers of `stream`. */
int streams_can_join(const AVStream *stream, const AVStream *other);
