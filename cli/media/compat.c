#include "media/compat.h"

#include <libavfilter/buffersink.h>
#include <libavfilter/version.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/pixdesc.h>

#define SINCE(library, major, minor) (library##_VERSION_INT >= AV_VERSION_INT(major, minor, 100))

#if SINCE(LIBAVUTIL, 57, 30)
#define DURATION duration
#else
#define DURATION pkt_duration
#endif

int ffmpeg_major(void)
{
    return LIBAVCODEC_VERSION_MAJOR - 54;
}

int64_t frame_duration(const AVFrame *frame)
{
    return frame->DURATION;
}

void frame_set_duration(AVFrame *frame, int64_t duration)
{
    frame->DURATION = duration;
}

enum AVFieldOrder frame_field_order(const AVFrame *frame)
{
#ifdef AV_FRAME_FLAG_INTERLACED
    const int interlaced = frame->flags & AV_FRAME_FLAG_INTERLACED;
    const int top_first = frame->flags & AV_FRAME_FLAG_TOP_FIELD_FIRST;
#else
    const int interlaced = frame->interlaced_frame, top_first = frame->top_field_first;
#endif
    return !interlaced ? AV_FIELD_PROGRESSIVE : top_first ? AV_FIELD_TT : AV_FIELD_BB;
}

void frame_set_field_order(AVFrame *frame, enum AVFieldOrder order)
{
    const int interlaced = order != AV_FIELD_PROGRESSIVE, top_first = order == AV_FIELD_TT;
#ifdef AV_FRAME_FLAG_INTERLACED
    frame->flags &= ~(AV_FRAME_FLAG_INTERLACED | AV_FRAME_FLAG_TOP_FIELD_FIRST);
    frame->flags |=
        interlaced * AV_FRAME_FLAG_INTERLACED | top_first * AV_FRAME_FLAG_TOP_FIELD_FIRST;
#else
    frame->interlaced_frame = interlaced;
    frame->top_field_first = top_first;
#endif
}

int frame_crop_as_stream(av_unused AVFrame *frame, av_unused const AVStream *stream)
{
#if SINCE(LIBAVCODEC, 61, 10)
    size_t size;
    const uint8_t *edges = stream_side_data(stream, AV_PKT_DATA_FRAME_CROPPING, &size);
    if (!edges || size < 16)
        return 0;
    const size_t top = AV_RL32(edges), bottom = AV_RL32(edges + 4);
    const size_t left = AV_RL32(edges + 8), right = AV_RL32(edges + 12);
    if (top + bottom >= (size_t)frame->height || left + right >= (size_t)frame->width)
        return 0;
    frame->crop_top = top;
    frame->crop_bottom = bottom;
    frame->crop_left = left;
    frame->crop_right = right;
    return av_frame_apply_cropping(frame, AV_FRAME_CROP_UNALIGNED);
#else
    return 0;
#endif
}

int frame_is_one_of_views(av_unused const AVFrame *frame)
{
#if SINCE(LIBAVUTIL, 59, 37)
    return av_frame_get_side_data(frame, AV_FRAME_DATA_VIEW_ID) != NULL;
#else
    return 0;
#endif
}

int disposition_of_one_layer(const AVStream *stream)
{
#ifdef AV_DISPOSITION_MULTILAYER
    return stream->disposition & ~AV_DISPOSITION_MULTILAYER;
#else
    return stream->disposition;
#endif
}

int is_tiled_picture(av_unused const AVFormatContext *file)
{
#if SINCE(LIBAVFORMAT, 61, 1)
    for (unsigned i = 0; i < file->nb_stream_groups; i++)
        if (file->stream_groups[i]->type == AV_STREAM_GROUP_PARAMS_TILE_GRID &&
            file->stream_groups[i]->nb_streams > 1)
            return 1;
#endif
    return 0;
}

#if SINCE(LIBAVCODEC, 60, 30)

const uint8_t *stream_side_data(const AVStream *stream, enum AVPacketSideDataType type,
                                size_t *size)
{
    const AVCodecParameters *codec = stream->codecpar;
    const AVPacketSideData *entry =
        av_packet_side_data_get(codec->coded_side_data, codec->nb_coded_side_data, type);
    *size = entry ? entry->size : 0;
    return entry ? entry->data : NULL;
}

const AVPacketSideData *stream_all_side_data(const AVStream *stream, int *count)
{
    *count = stream->codecpar->nb_coded_side_data;
    return stream->codecpar->coded_side_data;
}

static uint8_t *new_side_data(AVStream *stream, enum AVPacketSideDataType type, size_t size)
{
    AVCodecParameters *codec = stream->codecpar;
    const AVPacketSideData *entry =
        av_packet_side_data_new(&codec->coded_side_data, &codec->nb_coded_side_data, type, size, 0);
    return entry ? entry->data : NULL;
}

int stream_copy_parameters(AVStream *to, const AVStream *from)
{
    return avcodec_parameters_copy(to->codecpar, from->codecpar);
}

#else

const uint8_t *stream_side_data(const AVStream *stream, enum AVPacketSideDataType type,
                                size_t *size)
{
    return av_stream_get_side_data(stream, type, size);
}

const AVPacketSideData *stream_all_side_data(const AVStream *stream, int *count)
{
    *count = stream->nb_side_data;
    return stream->side_data;
}

static uint8_t *new_side_data(AVStream *stream, enum AVPacketSideDataType type, size_t size)
{
    return av_stream_new_side_data(stream, type, size);
}

int stream_copy_parameters(AVStream *to, const AVStream *from)
{
    int result = avcodec_parameters_copy(to->codecpar, from->codecpar);
    for (int i = 0; result >= 0 && i < from->nb_side_data; i++)
        result = stream_set_side_data(to, from->side_data[i].type, from->side_data[i].data,
                                      from->side_data[i].size);
    return result;
}

#endif

int stream_set_side_data(AVStream *stream, enum AVPacketSideDataType type, const uint8_t *data,
                         size_t size)
{
    uint8_t *copy = new_side_data(stream, type, size);
    if (!copy)
        return AVERROR(ENOMEM);
    memcpy(copy, data, size);
    return 0;
}

#if SINCE(LIBAVCODEC, 61, 13)
static const void *supported(const AVCodec *codec, enum AVCodecConfig kind)
{
    const void *list;
    return avcodec_get_supported_config(NULL, codec, kind, 0, &list, NULL) < 0 ? NULL : list;
}
#endif

EncoderLimits encoder_limits(const AVCodec *codec)
{
#if SINCE(LIBAVCODEC, 61, 13)
    return (EncoderLimits){
        supported(codec, AV_CODEC_CONFIG_PIX_FORMAT),
        supported(codec, AV_CODEC_CONFIG_FRAME_RATE),
        supported(codec, AV_CODEC_CONFIG_SAMPLE_FORMAT),
        supported(codec, AV_CODEC_CONFIG_SAMPLE_RATE),
        supported(codec, AV_CODEC_CONFIG_CHANNEL_LAYOUT),
    };
#else
    return (EncoderLimits){codec->pix_fmts, codec->supported_framerates, codec->sample_fmts,
                           codec->supported_samplerates, codec->ch_layouts};
#endif
}

int encoder_take_side_data(av_unused AVCodecContext *encoder, av_unused const AVFrame *frame)
{
    int result = 0;
#if SINCE(LIBAVCODEC, 61, 3)
    for (int i = 0; result >= 0 && i < frame->nb_side_data; i++) {
        const AVFrameSideData *entry = frame->side_data[i];
        if (entry->type == AV_FRAME_DATA_MASTERING_DISPLAY_METADATA ||
            entry->type == AV_FRAME_DATA_CONTENT_LIGHT_LEVEL ||
            entry->type == AV_FRAME_DATA_AMBIENT_VIEWING_ENVIRONMENT)
            result = av_frame_side_data_clone(&encoder->decoded_side_data,
                                              &encoder->nb_decoded_side_data, entry,
                                              AV_FRAME_SIDE_DATA_FLAG_UNIQUE);
    }
#endif
    return result;
}

static int give_device(AVFilterGraph *graph, AVBufferRef *device)
{
    for (unsigned i = 0; device && i < graph->nb_filters; i++)
        if (!graph->filters[i]->hw_device_ctx &&
            !(graph->filters[i]->hw_device_ctx = av_buffer_ref(device)))
            return AVERROR(ENOMEM);
    return 0;
}

int graph_parse(AVFilterGraph *graph, const char *text, AVBufferRef *device, AVFilterInOut **inputs,
                AVFilterInOut **outputs)
{
#if SINCE(LIBAVFILTER, 9, 3) /* filters may need the device as they start */
    AVFilterGraphSegment *segment = NULL;
    int result = avfilter_graph_segment_parse(graph, text, 0, &segment);
    if (result >= 0)
        result = avfilter_graph_segment_create_filters(segment, 0);
    if (result >= 0)
        result = give_device(graph, device);
    if (result >= 0)
        result = avfilter_graph_segment_apply(segment, 0, inputs, outputs);
    avfilter_graph_segment_free(&segment);
    return result;
#else
    const int result = avfilter_graph_parse2(graph, text, inputs, outputs);
    return result < 0 ? result : give_device(graph, device);
#endif
}

void sink_get_colours(av_unused const AVFilterContext *sink, av_unused AVFrame *frame)
{
#if SINCE(LIBAVFILTER, 9, 16)
    frame->colorspace = av_buffersink_get_colorspace(sink);
    frame->color_range = av_buffersink_get_color_range(sink);
#endif
}

void source_set_colours(av_unused AVBufferSrcParameters *parameters, av_unused const AVFrame *frame)
{
#if SINCE(LIBAVFILTER, 9, 16)
    parameters->color_space = frame->colorspace;
    parameters->color_range = frame->color_range;
#endif
}

int filters_negotiate_colours(void)
{
    return SINCE(LIBAVFILTER, 9, 16);
}

int filters_keep_durations(void)
{
    return SINCE(LIBAVFILTER, 9, 3);
}

int scaler_halves_rows(enum AVPixelFormat from, enum AVPixelFormat to)
{
    const AVPixFmtDescriptor *a = av_pix_fmt_desc_get(from), *b = av_pix_fmt_desc_get(to);
    const uint64_t planar_rgb = AV_PIX_FMT_FLAG_PLANAR | AV_PIX_FMT_FLAG_RGB;
    return SINCE(LIBAVFILTER, 11, 0) && (a->flags & b->flags) == planar_rgb &&
           (a->flags ^ b->flags) == AV_PIX_FMT_FLAG_ALPHA && a->comp[0].depth > 8 &&
           a->comp[0].depth == b->comp[0].depth;
}

void print_scale_siting(AVBPrint *options, enum AVChromaLocation siting,
                        av_unused enum AVPixelFormat from, av_unused enum AVPixelFormat to)
{
#if SINCE(LIBAVFILTER, 10, 4)
    if (siting != AVCHROMA_LOC_UNSPECIFIED)
        av_bprintf(options, ":in_chroma_loc=%d:out_chroma_loc=%d", siting, siting);
#else
    const int on_left = siting == AVCHROMA_LOC_LEFT || siting == AVCHROMA_LOC_TOPLEFT ||
                        siting == AVCHROMA_LOC_BOTTOMLEFT;
    if (on_left && av_pix_fmt_desc_get(from)->log2_chroma_w)
        av_bprintf(options, ":in_h_chr_pos=0");
    if (on_left && av_pix_fmt_desc_get(to)->log2_chroma_w)
        av_bprintf(options, ":out_h_chr_pos=0");
#endif
}
