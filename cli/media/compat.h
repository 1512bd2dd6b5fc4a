/* Everything that differs between FFmpeg 5.1 and later versions. */
#pragma once

#include <libavcodec/avcodec.h>
#include <libavfilter/buffersrc.h>
#include <libavformat/avformat.h>
#include <libavutil/bprint.h>

#if LIBAVCODEC_VERSION_MAJOR >= 61
#define HAS_AMBIENT_SIDE_DATA
#endif

/* Of the release that the libraries belong to, such as 8. */
int ffmpeg_major(void);

/* In the frame's time base; 0 if unknown. */
int64_t frame_duration(const AVFrame *frame);
void frame_set_duration(AVFrame *frame, int64_t duration);

/* AV_FIELD_PROGRESSIVE, or AV_FIELD_TT or AV_FIELD_BB by the field shown first. */
enum AVFieldOrder frame_field_order(const AVFrame *frame);
void frame_set_field_order(AVFrame *frame, enum AVFieldOrder order);

/* Crops a decoded frame as its container asks. FFmpeg reads that from 7.1 on. */
int frame_crop_as_stream(AVFrame *frame, const AVStream *stream);

/* Whether the frame is one view of several, as in spatial video. FFmpeg tells from 7.1 on. */
int frame_is_one_of_views(const AVFrame *frame);

/* The stream's disposition, for one layer of it that has been encoded anew. */
int disposition_of_one_layer(const AVStream *stream);

/* Whether the streams are tiles of one picture, as in most HEIC files. Before 7.0, such a file
 * does not open. */
int is_tiled_picture(const AVFormatContext *file);

const uint8_t *stream_side_data(const AVStream *stream, enum AVPacketSideDataType type,
                                size_t *size);
const AVPacketSideData *stream_all_side_data(const AVStream *stream, int *count);
int stream_set_side_data(AVStream *stream, enum AVPacketSideDataType type, const uint8_t *data,
                         size_t size);
/* Codec parameters with their side data. */
int stream_copy_parameters(AVStream *to, const AVStream *from);

/* Lists with FFmpeg's usual last entries; NULL where an encoder takes anything. */
typedef struct EncoderLimits {
    const enum AVPixelFormat *pixel_formats;
    const AVRational *frame_rates;
    const enum AVSampleFormat *sample_formats;
    const int *sample_rates;
    const AVChannelLayout *layouts;
} EncoderLimits;

EncoderLimits encoder_limits(const AVCodec *codec);

/* Lets an encoder that is not yet open write a frame's HDR metadata into its headers (7.0 on). */
int encoder_take_side_data(AVCodecContext *encoder, const AVFrame *frame);

/* avfilter_graph_parse2, which also gives each filter `device`, if that is not NULL. */
int graph_parse(AVFilterGraph *graph, const char *text, AVBufferRef *device, AVFilterInOut **inputs,
                AVFilterInOut **outputs);

void source_set_colours(AVBufferSrcParameters *parameters, const AVFrame *frame);
void sink_get_colours(const AVFilterContext *sink, AVFrame *frame);

/* Whether filters agree on a colour matrix as they do on a pixel format, and rescale the
 * durations of frames. */
int filters_negotiate_colours(void);
int filters_keep_durations(void);

/* Whether the scale filter would copy only half of each row, where it keeps the size. That befalls
 * deep planar RGB that only gains or loses alpha, from 8.0 on. By way of SAFE_RGB it is exact. */
int scaler_halves_rows(enum AVPixelFormat from, enum AVPixelFormat to);
#define SAFE_RGB "rgba64"

/* Appends the scale filter's options that keep chroma where `siting` says. */
void print_scale_siting(AVBPrint *options, enum AVChromaLocation siting, enum AVPixelFormat from,
                        enum AVPixelFormat to);
