#include "segments/stored_video.h"

#include <libavutil/imgutils.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/pixdesc.h>

#include "base/message.h"
#include "media/compat.h"

#define FIELD(member)                             \
    {                                             \
#member, offsetof(AVCodecContext, member) \
    }

/* Each is as large as an int. */
static const struct {
    const char *name;
    size_t offset;
} fields[] = {
    FIELD(width),
    FIELD(height),
    FIELD(framerate.num),
    FIELD(framerate.den),
    FIELD(sample_aspect_ratio.num),
    FIELD(sample_aspect_ratio.den),
    FIELD(codec_tag),
    FIELD(bits_per_coded_sample),
    FIELD(bits_per_raw_sample),
    FIELD(profile),
    FIELD(level),
    FIELD(has_b_frames),
    FIELD(field_order),
    FIELD(color_range),
    FIELD(color_primaries),
    FIELD(color_trc),
    FIELD(colorspace),
    FIELD(chroma_sample_location),
};

enum { TIME_PTS, TIME_DTS, TIME_DURATION, TIME_FLAGS, TIME_NUMBERS };

static int store_fields(RecordWriter *writer, const AVCodecContext *codec, AVRational base)
{
    json_t *root = json_pack(
        "{ss ss sI si si}", "codec", avcodec_get_name(codec->codec_id), "pix_fmt",
        av_get_pix_fmt_name(codec->hw_frames_ctx ? codec->sw_pix_fmt : codec->pix_fmt), "bit_rate",
        (json_int_t)codec->bit_rate, "time_base.num", base.num, "time_base.den", base.den);
    int failed = 0;
    for (int i = 0; i < COUNT(fields); i++) {
        int value;
        memcpy(&value, (const char *)codec + fields[i].offset, sizeof value);
        failed |= json_object_set_new(root, fields[i].name, json_integer(value));
    }
    char *text = failed ? NULL : json_dumps(root, JSON_COMPACT);
    json_decref(root);
    const int status =
        text ? records_add(writer, RECORD_VIDEO, NULL, text, strlen(text)) : OUT_OF_MEMORY();
    free(text);
    return status;
}

/* By name, since FFmpeg renumbers its kinds of side data. */
static int store_side_data(RecordWriter *writer, RecordKind kind, enum AVPacketSideDataType type,
                           const uint8_t *data, size_t size)
{
    const char *name = av_packet_side_data_name(type);
    return data && name ? records_add(writer, kind, name, data, size) : STATUS_OK;
}

int store_description(RecordWriter *writer, const Encoder *encoder, const AVStream *stream)
{
    const AVCodecContext *codec = encoder->codec;
    TRY(store_fields(writer, codec, encoder->clock.stream_base));
    if (codec->extradata_size)
        TRY(records_add(writer, RECORD_HEADERS, NULL, codec->extradata, codec->extradata_size));
    for (int type = 0; type < AV_PKT_DATA_NB; type++) {
        size_t size;
        const uint8_t *data = stream_side_data(stream, type, &size);
        TRY(store_side_data(writer, RECORD_STREAM_SIDE, type, data, size));
    }
    return STATUS_OK;
}

/* The packets of wrapped_avframe, which Y4M takes, hold pointers. */
static int store_wrapped_frame(RecordWriter *writer, const AVFrame *frame)
{
    const int size = av_image_get_buffer_size(frame->format, frame->width, frame->height, 1);
    uint8_t *samples = size > 0 ? av_malloc(size) : NULL;
    if (!samples)
        return OUT_OF_MEMORY();
    av_image_copy_to_buffer(samples, size, (const uint8_t *const *)frame->data, frame->linesize,
                            frame->format, frame->width, frame->height, 1);
    const int status = records_add(writer, RECORD_PACKET, NULL, samples, size);
    av_free(samples);
    return status;
}

int store_packet(RecordWriter *writer, const AVCodecContext *codec, const AVPacket *packet)
{
    const int64_t numbers[TIME_NUMBERS] = {packet->pts, packet->dts, packet->duration,
                                           packet->flags};
    TRY(records_add_numbers(writer, RECORD_TIMES, numbers, TIME_NUMBERS));
    for (int i = 0; i < packet->side_data_elems; i++) {
        const AVPacketSideData *side = &packet->side_data[i];
        TRY(store_side_data(writer, RECORD_PACKET_SIDE, side->type, side->data, side->size));
    }
    if (codec->codec_id == AV_CODEC_ID_WRAPPED_AVFRAME)
        return store_wrapped_frame(writer, (const AVFrame *)packet->data);
    return records_add(writer, RECORD_PACKET, NULL, packet->data, packet->size);
}

static int read_fields(AVCodecContext *codec, json_t *root)
{
    const char *name, *format;
    json_int_t bit_rate;
    if (json_unpack(root, "{ss ss sI si si}", "codec", &name, "pix_fmt", &format, "bit_rate",
                    &bit_rate, "time_base.num", &codec->time_base.num, "time_base.den",
                    &codec->time_base.den))
        return 0;
    for (int i = 0; i < COUNT(fields); i++) {
        int value;
        if (json_unpack(root, "{si}", fields[i].name, &value) < 0)
            return 0;
        memcpy((char *)codec + fields[i].offset, &value, sizeof value);
    }
    const AVCodecDescriptor *kind = avcodec_descriptor_get_by_name(name);
    codec->codec_type = AVMEDIA_TYPE_VIDEO;
    codec->codec_id = kind ? kind->id : AV_CODEC_ID_NONE;
    codec->pix_fmt = av_get_pix_fmt(format);
    codec->bit_rate = bit_rate;
    return kind && codec->pix_fmt != AV_PIX_FMT_NONE && codec->time_base.num > 0 &&
           codec->time_base.den > 0;
}

static int load_fields(RecordReader *reader, AVStream *stream)
{
    AVBufferRef *text;
    TRY(records_read(reader, &text));
    json_t *root = json_loadb((const char *)text->data, reader->size, 0, NULL);
    AVCodecContext *codec = avcodec_alloc_context3(NULL);
    int status = STATUS_OK;
    if (codec && !read_fields(codec, root)) {
        status = records_fail(reader);
    } else if (!codec || avcodec_parameters_from_context(stream->codecpar, codec) < 0) {
        status = OUT_OF_MEMORY();
    } else {
        stream->time_base = codec->time_base;
        stream->avg_frame_rate = codec->framerate;
        stream->sample_aspect_ratio = codec->sample_aspect_ratio;
    }
    avcodec_free_context(&codec);
    json_decref(root);
    av_buffer_unref(&text);
    return status;
}

static int load_headers(RecordReader *reader, AVCodecParameters *codec)
{
    AVBufferRef *headers;
    TRY(records_read(reader, &headers));
    av_free(codec->extradata);
    codec->extradata = av_memdup(headers->data, headers->size);
    codec->extradata_size = codec->extradata ? reader->size : 0;
    av_buffer_unref(&headers);
    return codec->extradata ? STATUS_OK : OUT_OF_MEMORY();
}

/* Gives it to the stream or else the packet. A kind that this FFmpeg lacks is left out. */
static int load_side_data(RecordReader *reader, AVStream *stream, AVPacket *packet)
{
    AVBufferRef *record;
    TRY(records_read(reader, &record));
    const char *name = (const char *)record->data;
    const int start = (int)strlen(name) + 1, size = reader->size - start;
    int failed = 0;
    for (int type = 0; size >= 0 && type < AV_PKT_DATA_NB; type++) {
        if (!av_packet_side_data_name(type) || strcmp(av_packet_side_data_name(type), name) != 0)
            continue;
        uint8_t *copy = stream ? NULL : av_packet_new_side_data(packet, type, size);
        if (copy)
            memcpy(copy, record->data + start, size);
        failed = stream ? stream_set_side_data(stream, type, record->data + start, size) : !copy;
    }
    av_buffer_unref(&record);
    return failed ? OUT_OF_MEMORY() : STATUS_OK;
}

int load_description(RecordReader *reader, AVStream *stream)
{
    TRY(load_fields(reader, stream));
    for (;;) {
        TRY(records_next(reader));
        if (reader->kind == RECORD_HEADERS)
            TRY(load_headers(reader, stream->codecpar));
        else if (reader->kind == RECORD_STREAM_SIDE)
            TRY(load_side_data(reader, stream, NULL));
        else
            return STATUS_OK;
    }
}

int load_packet_times(RecordReader *reader, AVPacket *packet)
{
    int64_t numbers[TIME_NUMBERS];
    TRY(records_read_numbers(reader, numbers, TIME_NUMBERS));
    packet->pts = numbers[TIME_PTS];
    packet->dts = numbers[TIME_DTS];
    packet->duration = numbers[TIME_DURATION];
    packet->flags = (int)numbers[TIME_FLAGS];
    return STATUS_OK;
}

static void free_frame(av_unused void *opaque, uint8_t *data)
{
    AVFrame *frame = (AVFrame *)data;
    av_frame_free(&frame);
}

static int wrap_frame(const RecordReader *reader, const AVCodecParameters *codec, AVPacket *packet)
{
    AVFrame *frame = av_frame_alloc();
    AVBufferRef *wrapper =
        frame ? av_buffer_create((uint8_t *)frame, sizeof *frame, free_frame, NULL, 0) : NULL;
    if (!wrapper) {
        av_frame_free(&frame);
        return OUT_OF_MEMORY();
    }
    frame->buf[0] = packet->buf;
    frame->format = codec->format;
    frame->width = codec->width;
    frame->height = codec->height;
    const int size = av_image_fill_arrays(frame->data, frame->linesize, packet->data, frame->format,
                                          frame->width, frame->height, 1);
    packet->buf = wrapper;
    packet->data = wrapper->data;
    packet->size = sizeof *frame;
    return size == reader->size ? STATUS_OK : records_fail(reader);
}

int load_packet(RecordReader *reader, const AVCodecParameters *codec, AVPacket *packet)
{
    TRY(load_packet_times(reader, packet));
    TRY(records_next(reader));
    while (reader->kind == RECORD_PACKET_SIDE) {
        TRY(load_side_data(reader, NULL, packet));
        TRY(records_next(reader));
    }
    if (reader->kind != RECORD_PACKET)
        return records_fail(reader);
    TRY(records_read(reader, &packet->buf));
    packet->data = packet->buf->data;
    packet->size = reader->size;
    return codec->codec_id == AV_CODEC_ID_WRAPPED_AVFRAME ? wrap_frame(reader, codec, packet)
                                                          : STATUS_OK;
}

/* Encoders end their headers with a note of their version and settings, the thread count among
 * them. Gives the size of the part that other packets depend on. */
static int binding_size(const AVCodecParameters *codec)
{
    enum { START_CODE = 1, H264_SEI = 6, HEVC_SEI = 39, MPEG4_USER_DATA = 0xb2 };
    if (codec->codec_id == AV_CODEC_ID_AV1) /* each key frame brings its own */
        return 0;
    for (int at = 0; at + 4 <= codec->extradata_size; at++) {
        const int unit = codec->extradata[at + 3];
        if (AV_RB24(codec->extradata + at) == START_CODE &&
            ((codec->codec_id == AV_CODEC_ID_H264 && (unit & 0x1f) == H264_SEI) ||
             (codec->codec_id == AV_CODEC_ID_HEVC && unit >> 1 == HEVC_SEI) ||
             (codec->codec_id == AV_CODEC_ID_MPEG4 && unit == MPEG4_USER_DATA)))
            return at;
    }
    return codec->extradata_size;
}

int streams_can_join(const AVStream *stream, const AVStream *other)
{
    const AVCodecParameters *a = stream->codecpar, *b = other->codecpar;
    const int size = binding_size(a);
    return a->codec_id == b->codec_id && a->format == b->format && a->width == b->width &&
           a->height == b->height && !av_cmp_q(stream->time_base, other->time_base) &&
           size == binding_size(b) && (!size || !memcmp(a->extradata, b->extradata, size));
}
